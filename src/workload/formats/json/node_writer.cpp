#include "workload/formats/json/node_writer.h"

#include <cmath>

#include "base/io/paths.h"
#include "workload/formats/json/attributes.h"
#include "workload/formats/json/names.h"

namespace rankcast::trace_json {
namespace {

void write_element_type(JsonWriter& json, ElementType type) {
  type.follows_from_size() ? json.integer(type.bits / 8) : json.text(name_of(type.number));
}

void write_gemm(JsonWriter& json, const Gemm& gemm) {
  json.key("M").integer(gemm.m).key("N").integer(gemm.n).key("K").integer(gemm.k);
  json.key("Batch").integer(gemm.batch);
  write_element_type(json.key("InputType"), gemm.input);
  write_element_type(json.key("OutputType"), gemm.output);
}

void write_matrix(JsonWriter& json, const PairSizes& matrix) {
  const auto members = std::llround(std::sqrt(static_cast<double>(matrix.bytes.size())));
  json.begin_array().begin_array();
  for (auto row = matrix.bytes.begin(); row != matrix.bytes.end(); row += members) {
    json.begin_array();
    std::for_each(row, row + members, [&](Bytes bytes) { json.integer(bytes.count()); });
    json.end_array();
  }
  json.end_array().end_array();
}

void write_unless_zero(JsonWriter& json, std::string_view key, std::int64_t value) {
  if (value != 0) {
    json.key(key).integer(value);
  }
}

}  // namespace

void write_kernels(JsonWriter& json, const std::vector<Kernel>& kernels) {
  json.begin_array();
  for (const Kernel& kernel : kernels) {
    json.begin_object().key("Kind").text(kernel_kind_names[static_cast<std::size_t>(kernel.kind)]);
    if (kernel.gemm != Gemm()) {
      write_gemm(json, kernel.gemm);
    }
    if (kernel.flops != 0) {
      json.key("FLOPs").number(kernel.flops);
    }
    write_unless_zero(json, "Bytes", kernel.bytes.count());
    if (kernel.count != 1) {
      json.key("Count").integer(kernel.count);
    }
    if (kernel.recomputed) {
      json.key("Recomputed").boolean(true);
    }
    if (kernel.speed != 1) {
      json.key("Speed").number(kernel.speed);
    }
    json.end_object();
  }
  json.end_array();
}

std::vector<GroupId> groups_in_slot(const Workload& workload, std::span<const Rank> ranks,
                                    std::uint32_t slot) {
  std::vector<GroupId> groups;
  for (const Rank rank : ranks) {
    groups.push_back(workload.ranks[rank.index()].groups[slot]);
  }
  std::ranges::sort(groups);
  groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
  return groups;
}

NodeWriter::NodeWriter(const Workload& workload, std::span<const Rank> ranks,
                       const GroupLayout& layout, const KernelListNumbers& kernel_lists,
                       std::string folder)
    : workload_(workload),
      ranks_(ranks),
      program_(*trace_of(ranks[0]).program),
      layout_(layout),
      kernel_lists_(kernel_lists),
      folder_(std::move(folder)) {
  const auto differs = [&](Rank rank) {
    return trace_of(rank).recorded != trace_of(ranks[0]).recorded ||
           trace_of(rank).flops != trace_of(ranks[0]).flops;
  };
  varying_ranks_ = std::ranges::any_of(ranks, differs) ? ranks : ranks.first(1);
}

void NodeWriter::write(std::uint32_t index, JsonWriter& json) {
  const Node& node = program_.nodes[index];
  json.begin_object().key("ID").unsigned_integer(node.id);
  if (!node.name.empty()) {
    json.key("Name").text(node.name);
  }
  json.key("NodeType").text(node_type_names[static_cast<std::size_t>(node.kind)]);
  if (!program_.dependencies_of(index).empty()) {
    json.key("data_deps").begin_array();
    for (const std::uint32_t other : program_.dependencies_of(index)) {
      json.unsigned_integer(program_.nodes[other].id);
    }
    json.end_array();
  }
  const bool is_message = node.kind == NodeKind::send || node.kind == NodeKind::receive;
  if (node.kind == NodeKind::compute) {
    write_compute(index, json);
  } else if (node.kind == NodeKind::collective) {
    write_collective(node, json);
  } else if (is_message) {
    write_peer(node, json);
  }
  if (node.bytes && node.kind != NodeKind::marker) {
    json.key(is_message || node.kind == NodeKind::collective ? "CommSize" : "Bytes")
        .integer(node.bytes->count());
  }
  write_time(index, json);
  if (node.stream) {
    json.key("Stream").integer(*node.stream);
  }
  write_unless_zero(json, "LaunchOrder", node.launch_order);
  write_unless_zero(json, "Priority", node.priority);
  if (node.attributes) {
    write_attributes(json.key("Attributes"), *node.attributes);
  }
  json.end_object();
}

void NodeWriter::write_time(std::uint32_t index, JsonWriter& json) const {
  const auto time_of = [&](Rank rank) { return trace_of(rank).recorded_of(index); };
  const Time first = time_of(ranks_[0]);
  const bool is_uniform =
      std::ranges::all_of(varying_ranks_, [&](Rank rank) { return time_of(rank) == first; });
  if (is_uniform && first == no_time) {
    return;
  }
  const NodeKind kind = program_.nodes[index].kind;
  json.key(kind == NodeKind::compute || kind == NodeKind::marker ? "ComputeTime"
           : is_uniform                                          ? "CommTime"
                                                                 : "RankTime");
  write_by_rank(json, varying_ranks_, time_of,
                [&](Time time) { time == no_time ? json.null() : json.nanoseconds(time); });
}

void NodeWriter::write_compute(std::uint32_t index, JsonWriter& json) const {
  const Node& node = program_.nodes[index];
  if (node.on_cpu) {
    json.key("Device").text("CPU");
  }
  if (node.gemm) {
    write_gemm(json, *node.gemm);
  }
  if (node.kernels) {
    json.key("Kernels").unsigned_integer(kernel_lists_.at(node.kernels.get()));
  }
  if (node.flops) {
    write_by_rank(
        json.key("FLOPs"), varying_ranks_,
        [&](Rank rank) { return *trace_of(rank).flops_of(index); },
        [&](double flops) { json.number(flops); });
  }
}

void NodeWriter::write_collective(const Node& node, JsonWriter& json) {
  json.key("comm_type").text(name_of(node.collective));
  const auto [groups, is_new] = groups_of_slot_.try_emplace(node.slot);
  if (is_new) {
    groups->second = layout_.reference_to(groups_in_slot(workload_, ranks_, node.slot));
  }
  if (!groups->second.empty()) {
    json.key("CommGroups").raw(groups->second);
  }
  if (node.pair_sizes) {
    write_matrix(json.key("CommSizeOut"), *node.pair_sizes);
  }
  write_unless_zero(json, "Root", node.root);
  if (node.element_type) {
    json.key("DataType").text(name_of(*node.element_type));
  }
  if (node.reduce_operator != ReduceOperator::sum) {
    json.key("ReduceOp")
        .text(reduce_operator_names.at(static_cast<std::size_t>(node.reduce_operator)));
  }
  if (node.dimensions) {
    json.key("involved_dim").begin_array();
    for (std::uint32_t rest = *node.dimensions; rest != 0; rest >>= 1) {
      json.boolean((rest & 1) != 0);
    }
    json.end_array();
  }
  if (!node.plan_file.empty()) {
    json.key("PlanFile").text(path_from(folder_, node.plan_file));
  }
}

void NodeWriter::write_peer(const Node& node, JsonWriter& json) {
  const auto [entry, is_new] = peer_of_slot_.try_emplace(node.slot);
  auto& [key, value] = entry->second;
  if (is_new) {
    const std::int64_t ranks = std::ssize(workload_.ranks);
    const auto peer_of = [&](Rank rank) -> std::int64_t {
      return trace_of(rank).peers[node.slot].index();
    };
    // The shorter way around.
    const auto offset_of = [&](Rank rank) {
      return (peer_of(rank) - rank.index() + ranks + ranks / 2) % ranks - ranks / 2;
    };
    const bool by_offset = ranks_.size() > 1 && std::ranges::count(ranks_, offset_of(ranks_[0]),
                                                                   offset_of) == std::ssize(ranks_);
    key = by_offset ? "PeerOffset" : "Peer";
    JsonWriter part = JsonWriter::on_one_line(value);
    write_by_rank(
        part, ranks_, [&](Rank rank) { return by_offset ? offset_of(rank) : peer_of(rank); },
        [&](std::int64_t number) { part.integer(number); });
  }
  json.key(key).raw(value);
  write_unless_zero(json, "Tag", node.tag);
}

}  // namespace rankcast::trace_json
