#include "workload/formats/json/node_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/huge_pages.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "workload/describe.h"
#include "workload/formats/json/attributes.h"
#include "workload/formats/json/node_values.h"
#include "workload/read_options.h"

namespace rankcast::trace_json {
namespace {

Variations& variations_of(NodeSpec& spec) {
  if (!spec.variations) {
    spec.variations = std::make_unique<Variations>();
  }
  return *spec.variations;
}

template <typename Read>
auto read_list(const JsonValue& value, const Read& read) {
  std::vector<decltype(read(value))> items;
  items.reserve(value.is_list() ? value.length() : 1);
  value.for_one_or_each([&](const JsonValue& item) { items.push_back(read(item)); });
  if (items.empty()) {
    value.expect("at least one value, or leave the key out");
  }
  return items;
}

void require_size_or_time(const JsonValue& value, const NodeSpec& spec,
                          std::string_view size_keys) {
  const auto lacks_any = [](const std::vector<Time>& times) {
    return std::ranges::count(times, no_time) > 0;
  };
  const Variations* variations = spec.variations.get();
  if (!spec.node.bytes && (spec.node.recorded == no_time ||
                           (variations != nullptr && (lacks_any(variations->time_by_rank) ||
                                                      lacks_any(variations->time_by_group))))) {
    refuse(value.place(), describe_node(spec.node) + " has no size, and no time to replay",
           fmt::format("add {}, in bytes, or CommTime", size_keys));
  }
}

}  // namespace

/// Both return the first value, which the node itself holds.
template <typename Value>
Value NodeReader::by_rank(std::vector<Value> values, NodeSpec& spec,
                          std::vector<Value> Variations::* field) {
  const Value first = values.front();
  if (values.size() > 1) {
    if (program_has_all_ranks_ && spec.rank_set == unstated) {
      longest_rank_list_ = std::max(longest_rank_list_, values.size());
    }
    variations_of(spec).*field = std::move(values);
  }
  return first;
}

template <typename Value>
Value NodeReader::by_group(std::vector<Value> values, const JsonValue& list, NodeSpec& spec,
                           std::vector<Value> Variations::* field) {
  if (values.size() != 1 && values.size() != group_count(spec)) {
    refuse(list.place(),
           fmt::format("{} has {} entries in {} for {}", describe_node(spec.node), values.size(),
                       list.key(), counted(static_cast<std::int64_t>(group_count(spec)), "group")),
           "give one entry, or one for each group in CommGroups");
  }
  Value first = values.front();
  if (std::ranges::count(values, first) != std::ssize(values)) {
    variations_of(spec).*field = std::move(values);
  }
  return first;
}

std::size_t NodeReader::group_count(const NodeSpec& spec) const {
  return spec.group_list == unstated ? 1
                                     : tables_.spec().group_lists[spec.group_list].groups.size();
}

void NodeReader::note_unit_of(const JsonValue& times) {
  if (has_bare_times_) {
    return;
  }
  if (times.is_list()) {
    times.for_each_item([&](const JsonValue& item) { note_unit_of(item); });
  } else {
    has_bare_times_ = !times.is_null() && (!times.is_text() || to_number(times.text()));
  }
}

/// Flattened, since such lists are nearly all of a file with many ranks.
[[gnu::flatten]] std::vector<Time> NodeReader::read_times(const JsonValue& value) {
  note_unit_of(value);
  return read_list(value, [&](const JsonValue& item) {
    return item.is_list() || item.is_null() ? read_one_time(item, time_unit_)
                                            : item.time(time_unit_);
  });
}

void NodeReader::read_rank_times(const JsonValue* value, NodeSpec& spec) {
  if (value != nullptr) {
    note_unit_of(*value);
    spec.node.recorded = value->is_list()
                             ? by_rank(read_times(*value), spec, &Variations::time_by_rank)
                             : value->time(time_unit_);
  }
}

void NodeReader::read_kernel_lists(const JsonValue& lists) {
  lists.for_each_item([&](const JsonValue& list) { kernel_lists_.push_back(read_kernels(list)); });
}

void NodeReader::read_graph(const JsonValue& graph, ProgramSpec& program) {
  program_has_all_ranks_ = program.rank_set == unstated;
  // The nodes must not move. One more than fit is room for the one that is refused.
  constexpr std::size_t shortest_node = std::string_view(R"({"ID":0,"NodeType":"Send"})").size();
  const std::size_t count = graph.most_objects_of(shortest_node) + 1;
  reserve_large(program.stated, count);
  reserve_large(program.nodes, count);
  reserve_large(program.dependencies, 2 * count);
  graph.for_each_item([&](const JsonValue& node) { read_node(node, program); });
  split_overlapping_groups(program);
}

void NodeReader::read_node(const JsonValue& value, ProgramSpec& program) {
  entries_.read(value, unknown_keys_);
  NodeSpec& spec = program.nodes.emplace_back(NodeSpec{program.stated.emplace_back()});
  Node& node = spec.node;
  node.id = entries_.require(Field::id).unsigned_integer();
  if (const JsonValue* name = entries_.take(Field::name)) {
    node.name = name->text();
  }
  node.kind = read_node_kind(entries_);
  read_dependencies(spec, program);
  read_ranks(spec);
  if (node.kind == NodeKind::collective) {
    read_collective(value, spec);
  } else if (node.kind == NodeKind::compute || node.kind == NodeKind::marker) {
    read_compute(spec);
  } else {
    const bool is_message = node.kind == NodeKind::send || node.kind == NodeKind::receive;
    if (is_message) {
      read_peer(spec);
    }
    if (const JsonValue* size =
            entries_.take(entries_.has(Field::comm_size) ? Field::comm_size : Field::bytes)) {
      node.bytes = size->size(max_transfer);
    }
    read_rank_times(
        entries_.take(entries_.has(Field::rank_time) ? Field::rank_time : Field::comm_time), spec);
    require_size_or_time(value, spec, is_message ? "CommSize" : "Bytes");
  }
  read_others(spec);
  doubts_.inspect(spec, value);
}

void NodeReader::read_dependencies(NodeSpec& spec, ProgramSpec& program) {
  spec.first_dependency = program.dependencies.size();
  const auto append = [&](Field field, std::uint32_t& count) {
    if (const JsonValue* ids = entries_.take(field)) {
      ids->for_one_or_each([&](const JsonValue& id) {
        program.dependencies.push_back(id.unsigned_integer());
        ++count;
      });
    }
  };
  append(Field::data_deps, spec.data_deps);
  append(Field::ctrl_deps, spec.ctrl_deps);
}

void NodeReader::read_ranks(NodeSpec& spec) {
  const NodeKind kind = spec.node.kind;
  const bool is_message = kind == NodeKind::send || kind == NodeKind::receive;
  const Field own_rank = kind == NodeKind::send ? Field::comm_src : Field::comm_dst;
  if (const JsonValue* ranks =
          entries_.take(is_message && !entries_.has(Field::ranks) ? own_rank : Field::ranks)) {
    spec.rank_set = tables_.rank_set(*ranks);
  }
  if (kind != NodeKind::collective && spec.rank_set != unstated) {
    return;
  }
  const JsonValue* groups = entries_.take(Field::comm_groups);
  const std::uint32_t list = groups != nullptr ? tables_.group_list(*groups) : unstated;
  if (kind == NodeKind::collective) {
    spec.group_list = list;
    if (groups != nullptr && groups->is_list() && groups->length() == 0) {
      doubts_.note(NodeDoubts::Kind::no_groups, *groups);
    }
  } else if (list != unstated) {
    spec.rank_set = tables_.members_of(list);
  }
}

void NodeReader::read_compute(NodeSpec& spec) {
  Node& node = spec.node;
  read_rank_times(entries_.take(Field::compute_time), spec);
  if (node.kind == NodeKind::marker) {
    return;
  }
  if (const JsonValue* flops = entries_.take(Field::flops)) {
    const auto read = [](const JsonValue& item) { return item.number(0, max_flops); };
    node.flops = flops->is_list()
                     ? by_rank(read_list(*flops, read), spec, &Variations::flops_by_rank)
                     : read(*flops);
  }
  if (const JsonValue* bytes = entries_.take(Field::bytes)) {
    node.bytes = bytes->size(max_traffic);
  }
  if (entries_.has(Field::m) || entries_.has(Field::n) || entries_.has(Field::k)) {
    node.gemm = read_gemm(entries_);
  }
  if (const JsonValue* kernels = entries_.take(Field::kernels)) {
    node.kernels = kernels->is_list()
                       ? read_kernels(*kernels)
                       : kernel_lists_[kernels->integer(0, std::ssize(kernel_lists_) - 1)];
  }
}

Collective NodeReader::collective_named(const JsonValue& name) {
  const auto known = collectives_.find(name.text());
  return known != collectives_.end()
             ? known->second
             : collectives_.emplace(name.text(), read_collective_name(name)).first->second;
}

void NodeReader::read_collective(const JsonValue& value, NodeSpec& spec) {
  Node& node = spec.node;
  const JsonValue* name = entries_.take(Field::comm_type);
  node.collective = name != nullptr ? collective_named(*name) : Collective::custom;
  const JsonValue* sizes = entries_.take(Field::comm_size);
  if (node.collective == Collective::barrier) {
    node.bytes = Bytes();  // It moves no data, whatever size it is given.
  } else if (sizes != nullptr) {
    const auto read = [](const JsonValue& item) { return item.size(max_transfer); };
    node.bytes = sizes->is_list()
                     ? by_group(read_list(*sizes, read), *sizes, spec, &Variations::bytes_by_group)
                     : read(*sizes);
  }
  if (const JsonValue* matrices = entries_.take(Field::comm_size_out)) {
    read_pair_sizes(*matrices, spec);
  }
  if (entries_.has(Field::rank_time)) {
    read_rank_times(entries_.take(Field::rank_time), spec);
  } else if (const JsonValue* times = entries_.take(Field::comm_time); times && times->is_list()) {
    node.recorded = by_group(read_times(*times), *times, spec, &Variations::time_by_group);
  } else {
    read_rank_times(times, spec);
  }
  if (const JsonValue* root = entries_.take(Field::root)) {
    node.root = static_cast<std::uint32_t>(root->integer(0, max_ranks - 1));
  }
  read_type_and_operator(entries_, node);
  if (const JsonValue* flags = entries_.take(Field::involved_dim)) {
    node.dimensions = read_dimension_mask(*flags);
  }
  if (const JsonValue* file = entries_.take(Field::plan_file)) {
    node.plan_file = path_in(folder_of(tables_.spec().path), std::string(file->text()));
  }
  if (node.collective == Collective::custom && node.bytes && node.plan_file.empty()) {
    refuse(value.place(), describe_node(node) + " has a size, but names no collective",
           "add a comm_type such as \"AllReduce\", or a PlanFile");
  }
  require_size_or_time(value, spec, "CommSize or CommSizeOut");
}

void NodeReader::read_pair_sizes(const JsonValue& value, NodeSpec& spec) {
  const auto row_or_matrix = value.is_list() ? value.first_item() : std::nullopt;
  const auto size_or_row =
      row_or_matrix && row_or_matrix->is_list() ? row_or_matrix->first_item() : std::nullopt;
  if (!size_or_row) {
    value.expect("a matrix [sender][receiver] for each group, or use CommSize for one size");
  }
  auto matrices =
      size_or_row->is_list() ? read_list(value, read_matrix) : std::vector{read_matrix(value)};
  Bytes largest;
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    largest = std::max(largest, largest_row_sum(*matrices[i]));
    if (i > 0 && *matrices[i] == *matrices[i - 1]) {
      matrices[i] = matrices[i - 1];
    }
  }
  Node& node = spec.node;
  node.pair_sizes = by_group(std::move(matrices), value, spec, &Variations::pairs_by_group);
  node.bytes = node.bytes.value_or(largest);
  node.collective = Collective::alltoall;
}

void NodeReader::read_peer(NodeSpec& spec) {
  PeerRule rule;
  const Field chakra_name = spec.node.kind == NodeKind::send ? Field::comm_dst : Field::comm_src;
  if (const JsonValue* offset = entries_.take(Field::peer_offset)) {
    rule.offset = offset->integer(-std::int64_t{max_ranks}, max_ranks);
  } else {
    rule.listed =
        read_list(entries_.require(entries_.has(chakra_name) ? chakra_name : Field::peer),
                  [](const JsonValue& peer) { return Rank(peer.integer(0, max_ranks - 1)); });
    rule.rank_set = rule.listed.size() > 1 ? spec.rank_set : unstated;
  }
  spec.peer_rule = tables_.peer_rule(std::move(rule));
  if (const JsonValue* tag = entries_.take(Field::tag)) {
    spec.node.tag = tag->integer();
  }
}

void NodeReader::read_others(NodeSpec& spec) {
  Node& node = spec.node;
  if (const JsonValue* stream = entries_.take(Field::stream)) {
    node.stream = stream->integer();
  }
  if (const JsonValue* order = entries_.take(Field::launch_order)) {
    node.launch_order = order->integer();
  }
  if (const JsonValue* priority = entries_.take(Field::priority)) {
    node.priority = static_cast<std::int32_t>(priority->integer(INT32_MIN, INT32_MAX));
  }
  Attributes kept;
  if (const JsonValue* device = entries_.take(Field::device)) {
    const std::string name = lower_case(device->text());
    const bool is_compute = node.kind == NodeKind::compute;
    node.on_cpu = is_compute && (name == "cpu" || name == "host");
    if (is_compute && !node.on_cpu && name != "gpu" && name != "npu") {
      device->expect(R"("GPU" or "CPU" for a compute node)");
    }
    if (keep_attributes_ && !is_compute) {
      kept.push_back(read_attribute(*device));
    }
  }
  // Compute nodes of AMD's traces carry a comm_type, and an uneven exchange's is only a label.
  const JsonValue* label = entries_.take(Field::comm_type);
  if (keep_attributes_ && label != nullptr &&
      (node.kind == NodeKind::compute ||
       (node.pair_sizes && read_collective_name(*label) != Collective::alltoall))) {
    kept.push_back({"original_comm_type", read_attribute(*label).value});
  }
  if (const JsonValue* attributes = entries_.take(Field::attributes);
      keep_attributes_ && attributes != nullptr) {
    read_attributes(*attributes, kept);
  }
  entries_.for_each_left([&](const JsonValue& entry) {
    unknown_keys_.note_unused(entry);
    if (keep_attributes_) {
      kept.push_back(read_attribute(entry));
    }
  });
  if (!kept.empty()) {
    node.attributes = std::make_shared<const Attributes>(std::move(kept));
  }
}

/// A node runs once in each of its groups. Where they overlap, each gets a copy with a new id, and
/// the node itself waits for the copies.
void NodeReader::split_overlapping_groups(ProgramSpec& program) {
  const auto overlaps = [&](const NodeSpec& spec) {
    return spec.group_list != unstated &&
           tables_.spec().group_lists[spec.group_list].position_of.repeated();
  };
  if (std::ranges::none_of(program.nodes, overlaps)) {
    return;
  }
  std::uint64_t last_id = program.dependencies.empty() ? 0 : std::ranges::max(program.dependencies);
  for (const NodeSpec& spec : program.nodes) {
    last_id = std::max(last_id, spec.node.id);
  }
  std::vector<NodeSpec> copies;
  for (NodeSpec& spec : program.nodes) {
    if (!overlaps(spec)) {
      continue;
    }
    if (spec.rank_set != unstated || (spec.variations && spec.variations->by_rank())) {
      refuse(tables_.spec().path,
             describe_node(spec.node) + " has Ranks or RankTime, and CommGroups that overlap",
             "write one node for each group");
    }
    const std::vector<GroupId> groups = tables_.spec().group_lists[spec.group_list].groups;
    const std::size_t first_copy = program.dependencies.size();
    for (std::uint32_t i = 0; i < groups.size(); ++i) {
      copies.push_back({program.derived.emplace_back(spec.in_group(i)), spec.first_dependency,
                        spec.data_deps, spec.ctrl_deps, unstated, tables_.group_list({groups[i]})});
      copies.back().node.id = ++last_id;
      program.dependencies.push_back(last_id);
    }
    spec.node = {.id = spec.node.id, .name = spec.node.name, .kind = NodeKind::marker};
    spec.first_dependency = first_copy;
    spec.data_deps = static_cast<std::uint32_t>(groups.size());
    spec.ctrl_deps = 0;
    spec.group_list = unstated;
    spec.variations.reset();
  }
  std::ranges::move(copies, std::back_inserter(program.nodes));
}

}  // namespace rankcast::trace_json
