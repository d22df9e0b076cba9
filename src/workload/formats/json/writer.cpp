#include "workload/formats/json/writer.h"

#include <unordered_map>

#include "base/io/output_file.h"
#include "base/io/paths.h"
#include "workload/formats/json/attributes.h"
#include "workload/formats/json/node_writer.h"
#include "workload/formats/json/spec.h"

namespace rankcast::trace_json {
namespace {

using RankLists = std::vector<std::vector<Rank>>;

/// Keeps the order of first appearance.
template <typename KeyOf>
RankLists partition_ranks(std::span<const Rank> ranks, const KeyOf& key_of) {
  RankLists parts;
  std::map<decltype(key_of(Rank())), std::size_t> positions;
  for (const Rank rank : ranks) {
    const auto [entry, is_new] = positions.try_emplace(key_of(rank), parts.size());
    if (is_new) {
      parts.emplace_back();
    }
    parts[entry->second].push_back(rank);
  }
  return parts;
}

class WorkloadWriter {
 public:
  WorkloadWriter(const Workload& workload, const std::string& path)
      : workload_(workload),
        folder_(folder_of(path)),
        file_(path),
        layout_(workload),
        json_(text_, 4) {}

  void write() {
    const RankLists programs = shared_programs();
    json_.begin_object().key("format").integer(format_version);
    json_.key("workload_name").text(workload_.name);
    json_.key("ngpus").unsigned_integer(workload_.ranks.size()).key("time_unit").text("ns");
    write_figures();
    write_lines("communicators", layout_.communicators());
    write_lines("kernel_lists", number_kernel_lists(programs));
    json_.key("programs").begin_array();
    for (const std::vector<Rank>& ranks : programs) {
      write_program(ranks);
    }
    json_.end_array().end_object();
    file_.write(text_ + '\n');
    file_.commit();
  }

 private:
  [[nodiscard]] const RankTrace& trace_of(Rank rank) const { return workload_.ranks[rank.index()]; }

  template <typename Write>
  static std::string one_line(const Write& write) {
    std::string text;
    JsonWriter json = JsonWriter::on_one_line(text);
    write(json);
    return text;
  }

  void write_lines(std::string_view key, const std::vector<std::string>& lines) {
    if (!lines.empty()) {
      json_.key(key).begin_array();
      std::ranges::for_each(lines, [&](const std::string& line) { json_.raw(line); });
      json_.end_array();
    }
  }

  [[nodiscard]] std::string header_of(Rank rank) const {
    const auto& attributes = trace_of(rank).attributes;
    return attributes ? one_line([&](JsonWriter& json) { write_attributes(json, *attributes); })
                      : "";
  }

  /// Ranks share an entry if they share a program and a header, and can tell their groups apart.
  [[nodiscard]] RankLists shared_programs() const {
    std::vector<Rank> everyone;
    everyone.reserve(workload_.ranks.size());
    for (std::size_t rank = 0; rank < workload_.ranks.size(); ++rank) {
      everyone.emplace_back(rank);
    }
    RankLists programs;
    const auto program_and_header = [&](Rank rank) {
      return std::pair(trace_of(rank).program.get(), header_of(rank));
    };
    for (const std::vector<Rank>& ranks : partition_ranks(everyone, program_and_header)) {
      std::map<std::uint32_t, bool> overlaps;
      for (const Node& node : trace_of(ranks[0]).program->nodes) {
        if (node.kind == NodeKind::collective && !overlaps.contains(node.slot)) {
          overlaps[node.slot] = layout_.overlap(groups_in_slot(workload_, ranks, node.slot));
        }
      }
      std::erase_if(overlaps, [](const auto& entry) { return !entry.second; });
      const auto overlapping_groups = [&](Rank rank) {
        std::vector<GroupId> groups;
        groups.reserve(overlaps.size());
        for (const auto& entry : overlaps) {
          groups.push_back(trace_of(rank).groups[entry.first]);
        }
        return groups;
      };
      std::ranges::move(partition_ranks(ranks, overlapping_groups), std::back_inserter(programs));
    }
    return programs;
  }

  std::vector<std::string> number_kernel_lists(const RankLists& programs) {
    std::vector<std::string> lines;
    std::unordered_map<std::string, std::size_t> numbers;
    for (const std::vector<Rank>& ranks : programs) {
      for (const Node& node : trace_of(ranks[0]).program->nodes) {
        if (node.kernels && !kernel_lists_.contains(node.kernels.get())) {
          std::string line =
              one_line([&](JsonWriter& json) { write_kernels(json, *node.kernels); });
          const auto [entry, is_new] = numbers.try_emplace(line, lines.size());
          if (is_new) {
            lines.push_back(std::move(line));
          }
          kernel_lists_[node.kernels.get()] = entry->second;
        }
      }
    }
    return lines;
  }

  void write_figures() {
    if (!workload_.metadata.empty()) {
      write_attributes(json_.key("metadata"), workload_.metadata);
    }
    if (const Jitter& jitter = workload_.jitter; jitter.amplitude != 0) {
      json_.key("jitter").begin_object().key("amplitude").number(jitter.amplitude);
      json_.key("seed").unsigned_integer(jitter.seed).end_object();
    }
    if (const auto& step = workload_.training) {
      json_.key("training").begin_object();
      json_.key("tokens").integer(step->tokens).key("parameters").integer(step->parameters);
      json_.key("model_flops").number(step->model_flops);
      json_.key("weight_memory").integer(step->weight_memory.count());
      json_.key("gradient_memory").integer(step->gradient_memory.count());
      json_.key("optimizer_memory").integer(step->optimizer_memory.count());
      json_.key("activation_memory").integer(step->activation_memory.count());
      json_.key("other_memory").integer(step->other_memory.count());
      json_.key("reserve_memory").integer(step->reserve_memory.count());
      json_.key("causal_model_flops").number(step->causal_model_flops);
      json_.end_object();
    }
  }

  void write_program(std::span<const Rank> ranks) {
    json_.begin_object().key("Ranks").raw(
        one_line([&](JsonWriter& json) { write_rank_set(json, ranks); }));
    const auto start_of = [&](Rank rank) { return trace_of(rank).start; };
    if (std::ranges::count(ranks, Time(), start_of) != std::ssize(ranks)) {
      json_.key("StartTime").raw(one_line([&](JsonWriter& json) {
        write_by_rank(json, ranks, start_of, [&](Time time) { json.nanoseconds(time); });
      }));
    }
    if (const std::string header = header_of(ranks[0]); !header.empty()) {
      json_.key("Attributes").raw(header);
    }
    json_.key("workload_graph").begin_array();
    NodeWriter nodes(workload_, ranks, layout_, kernel_lists_, folder_);
    for (std::uint32_t i = 0; i < trace_of(ranks[0]).program->nodes.size(); ++i) {
      nodes.write(i, json_);
      file_.write(text_);
      text_.clear();
    }
    json_.end_array().end_object();
  }

  const Workload& workload_;
  std::string folder_;
  OutputFile file_;
  GroupLayout layout_;
  KernelListNumbers kernel_lists_;
  std::string text_;
  JsonWriter json_;
};

}  // namespace
}  // namespace rankcast::trace_json

void rankcast::write_json_workload(const Workload& workload, const std::string& path) {
  trace_json::WorkloadWriter(workload, path).write();
}
