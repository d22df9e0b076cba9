#include "workload/formats/chakra/pytorch.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/io/config.h"
#include "base/text.h"
#include "workload/read_options.h"

namespace rankcast::chakra {
namespace {

/// One all-to-all: each member's node, and what it sends.
struct SplitRow {
  std::uint32_t node = 0;
  const std::vector<Bytes>* sizes = nullptr;
};
using RowsByRank = std::map<Rank, SplitRow>;

/// Keyed by the group and the collective's position in it.
using SplitExchanges = std::map<std::pair<GroupId, std::size_t>, RowsByRank>;

void collect_rows(const RankTrace& trace, Rank rank, const AlltoallSplits& splits,
                  SplitExchanges& exchanges) {
  const Program& program = *trace.program;
  std::map<GroupId, std::size_t> positions;
  for (std::uint32_t i = 0; i < program.nodes.size(); ++i) {
    const Node& node = program.nodes[i];
    if (node.kind != NodeKind::collective) {
      continue;
    }
    const GroupId group = trace.groups[node.slot];
    const std::size_t position = positions[group]++;
    for (const std::uint32_t launch : program.dependencies_of(i)) {
      const auto split = splits.find(program.nodes[launch].id);
      if (node.collective == Collective::alltoall && split != splits.end() &&
          std::reduce(split->second.begin(), split->second.end()) == node.bytes) {
        exchanges[{group, position}][rank] = {i, &split->second};
      }
    }
  }
}

/// Null unless every member states its row, and the sizes differ.
std::shared_ptr<const PairSizes> uneven_matrix(const Group& group, const RowsByRank& rows) {
  PairSizes matrix;
  for (const Rank member : group.members) {
    const auto row = rows.find(member);
    if (row == rows.end() || row->second.sizes->size() != group.members.size()) {
      return nullptr;
    }
    matrix.bytes.insert(matrix.bytes.end(), row->second.sizes->begin(), row->second.sizes->end());
  }
  const bool is_even =
      std::ranges::adjacent_find(matrix.bytes, std::not_equal_to()) == matrix.bytes.end();
  return is_even ? nullptr : std::make_shared<const PairSizes>(std::move(matrix));
}

}  // namespace

std::vector<std::vector<std::string_view>> innermost_lists(std::string_view text) {
  std::vector<std::vector<std::string_view>> lists;
  std::size_t open = std::string_view::npos;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[') {
      open = i + 1;
    } else if (text[i] == ']' && open != std::string_view::npos) {
      lists.push_back(split(text.substr(open, i - open), ','));
      open = std::string_view::npos;
    }
  }
  return lists;
}

bool is_pytorch_header(const Attributes& header) {
  return find_attribute(header, "start_ts") != nullptr && find_attribute(header, "pid") != nullptr;
}

bool defines_process_groups(const EtNode& node) {
  return node.type == EtNodeType::metadata || node.name.starts_with("## process_group:init");
}

bool launches_alltoall(const EtNode& node) { return node.name.starts_with("c10d::alltoall_base_"); }

std::vector<Group> parse_process_groups(std::string_view arguments, const std::string& place) {
  const std::size_t first = arguments.find('{');
  const std::size_t last = arguments.rfind('}');
  if (first == std::string_view::npos || last == std::string_view::npos || last < first ||
      arguments.find("pg_name") == std::string_view::npos) {
    return {};
  }
  std::string json = "[" + std::string(arguments.substr(first, last + 1 - first)) + "]";
  std::erase(json, '\\');  // Some writers print the JSON text with its quotes escaped.
  std::vector<Group> groups;
  const Config list = parse_json(json, place);
  for (const Config& entry : list.items()) {
    Group& group = groups.emplace_back(Group{entry.at("pg_name").text(), {}});
    for (const Config& rank : entry.at("ranks").items()) {
      group.members.emplace_back(rank.integer(0, max_ranks - 1));
    }
  }
  return groups;
}

std::vector<Bytes> parse_alltoall_split(std::string_view arguments) {
  // The lists are the output and input tensors, then the output and input splits. A tensor is
  // [id, storage, offset, elements, bytes per element, device], and a split counts its rows.
  const auto lists = innermost_lists(arguments);
  if (lists.size() != 4 || lists[1].size() < 5) {
    return {};
  }
  const auto count = [](std::string_view text) {
    return std::clamp<std::int64_t>(to_integer(trim(text)).value_or(0), 0, max_transfer.count());
  };
  const Int128 total_bytes = Int128{count(lists[1][3])} * count(lists[1][4]);
  Int128 total_rows = 0;
  for (const std::string_view rows : lists[3]) {
    total_rows += count(rows);
  }
  std::vector<Bytes> sizes;
  if (total_rows > 0 && total_bytes <= max_transfer.count()) {
    for (const std::string_view rows : lists[3]) {
      sizes.emplace_back(static_cast<std::int64_t>(total_bytes * count(rows) / total_rows));
    }
  }
  return sizes;
}

void apply_alltoall_splits(Workload& workload, const std::vector<AlltoallSplits>& splits_by_rank) {
  SplitExchanges exchanges;
  for (std::size_t rank = 0; rank < splits_by_rank.size(); ++rank) {
    if (!splits_by_rank[rank].empty()) {
      collect_rows(workload.ranks[rank], Rank(rank), splits_by_rank[rank], exchanges);
    }
  }
  std::map<Rank, std::shared_ptr<Program>> edited;
  for (const auto& [key, rows] : exchanges) {
    const Group& group = workload.groups[key.first.index()];
    if (const auto matrix = uneven_matrix(group, rows)) {
      const Rank holder = group.members.front();
      std::shared_ptr<Program>& program = edited[holder];
      if (!program) {
        program = std::make_shared<Program>(*workload.ranks[holder.index()].program);
        workload.ranks[holder.index()].program = program;
      }
      program->nodes[rows.at(holder).node].pair_sizes = matrix;
    }
  }
}

}  // namespace rankcast::chakra
