#include "workload/formats/chakra/record_cache.h"

#include <utility>

namespace rankcast::chakra {

RecordCache::RecordCache(const ExportContext& context) : context_(context) {
  for (const RankTrace& trace : context.workload.ranks) {
    ++by_program_[trace.program.get()].ranks_left;
  }
}

const std::string& RecordCache::records_of(Rank rank) {
  const Program* program = context_.workload.ranks[rank.index()].program.get();
  Encoded& last = by_program_.at(program);
  spare_.rank = rank;
  spare_.ranks_left = last.ranks_left - 1;
  spare_.bytes.clear();
  spare_.starts.assign(1, 0);
  for (std::uint32_t index = 0; index < program->nodes.size(); ++index) {
    if (last.rank.valid() && exports_alike(context_, last.rank, rank, index)) {
      spare_.bytes.append(last.bytes, last.starts[index],
                          last.starts[index + 1] - last.starts[index]);
    } else {
      export_node(context_, rank, index, node_);
      append_et_node(spare_.bytes, node_);
    }
    spare_.starts.push_back(spare_.bytes.size());
  }
  if (spare_.ranks_left == 0) {
    by_program_.erase(program);
    return spare_.bytes;
  }
  std::swap(last, spare_);
  return last.bytes;
}

}  // namespace rankcast::chakra
