#include "workload/formats/chakra/importer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "workload/describe.h"
#include "workload/formats/chakra/extensions.h"
#include "workload/formats/chakra/keys.h"

namespace rankcast::chakra {

Importer::Importer(GroupTable groups, ReadOptions options, Rank first_rank, Warnings& warnings)
    : groups_(std::move(groups)),
      user_groups_(groups_.groups().size()),
      options_(std::move(options)),
      warnings_(warnings),
      context_{.rank = first_rank,
               .keep_attributes = options_.keep_attributes,
               .run_time_unit = options_.time_unit.value_or(nanoseconds(1))} {}

void Importer::add_et_file(std::string& content, const std::string& path) {
  content.reserve(
      sizeof(std::string));  // A text inside the string object would not survive the swap.
  EtReader reader(content, path);
  const std::vector<std::string_view> previous = std::exchange(previous_records_, {});
  begin_rank(path, reader.header());
  workload_.format =
      reader.has_first_schema() ? "Chakra protobuf, schema 0.0.1" : "Chakra protobuf";
  const std::vector<std::string_view>& records = reader.records();
  std::vector<std::size_t> unrepeatable;
  constexpr std::size_t smallest_usual_record = 16;
  builder_.reserve(std::min(records.size(), content.size() / smallest_usual_record));
  for (std::size_t i = 0; i < records.size(); ++i) {
    // The first node tells whether the file is PyTorch's.
    const bool may_repeat = i > 0 && i < previous.size() && !previous[i].empty() &&
                            !context_.from_pytorch && !reader.has_first_schema();
    if (!may_repeat || previous[i] != records[i] || !builder_.repeat()) {
      if (options_.keep_attributes) {
        reader.decode(i, record_);
        values_.assign(record_.attributes);
      } else {
        reader.decode_for_simulation(i, record_, values_);
        if (wants_tensors_of(record_)) {
          reader.decode(i, record_);
        }
      }
      if (add_decoded(record_)) {
        unrepeatable.push_back(i);
      }
    }
  }
  if (!context_.from_pytorch && !reader.has_first_schema()) {
    std::swap(content, previous_content_);
    previous_records_ = std::move(reader).take_records();
    for (const std::size_t i : unrepeatable) {
      previous_records_[i] = {};
    }
  }
  end_rank();
}

void Importer::begin_rank(const std::string& path, const Attributes& header) {
  previous_records_.clear();
  context_.path = path;
  is_own_file_ = find_attribute(header, format_attribute) != nullptr;
  context_.from_pytorch = !is_own_file_ && is_pytorch_header(header);
  counts_elements_ = !is_own_file_ && find_text(header, "schema") == "symbolic_tensor_network";
  is_first_node_ = true;
  header_ = {.source = path};
  Attributes others = unpack_header(header, header_, workload_);
  if (options_.keep_attributes && !others.empty()) {
    header_.attributes = std::make_shared<const Attributes>(std::move(others));
  }
  splits_.emplace_back();
}

void Importer::add_process_groups(const EtNode& record) {
  const std::string_view text = find_text(record.attributes, io_attribute_names[0]);
  if (text == process_groups_text_) {
    return;
  }
  process_groups_text_ = text;
  const std::string place = context_.path + ": " + describe_node(record.id, record.name);
  for (Group& group : parse_process_groups(text, place)) {
    if (groups_.id_of(group.name).index() >= user_groups_) {
      groups_.define(group.name, std::move(group.members), place);
    }
  }
}

void Importer::add(const EtNode& record) {
  values_.assign(record.attributes);
  add_decoded(record);
}

bool Importer::wants_tensors_of(const EtNode& record) const {
  if (options_.as_written || is_own_file_ ||
      !(context_.from_pytorch || values_.names(Key::rf_id))) {
    return false;
  }
  const AttributeValue* on_cpu = values_.find(Key::is_cpu_op);
  return TensorWaits::needs_arguments(record.name,
                                      on_cpu != nullptr && as_integer(*on_cpu).value_or(0) != 0);
}

/// Chakra's converter knows NCCL's kernels by the names of one version, and no others.
bool Importer::is_mistyped_communication(const EtNode& record) {
  if (record.type != EtNodeType::compute || options_.as_written || is_own_file_ ||
      !(context_.from_pytorch || values_.names(Key::comm_type) ||
        record.name.starts_with("nccl"))) {
    return false;
  }
  const auto stated = [&](Key key) {
    return values_.find(key) != nullptr && as_number(*values_.find(key)) > 0;
  };
  if (stated(Key::is_cpu_op) || stated(Key::marker) ||
      (record.duration_micros == 0 && !(values_.find(Key::comm_type) && stated(Key::comm_size)))) {
    return false;
  }
  if (!classifier_) {
    classifier_.emplace(options_.kernel_patterns, options_.kernels_file);
  }
  return classifier_->traits_of(record.name).communicates();
}

ImportedNode Importer::interpret(const EtNode& record, Node& node) {
  std::optional<EtNode> retyped;
  if (is_mistyped_communication(record)) {
    retyped.emplace(record).type = EtNodeType::collective;
  }
  ImportedNode imported = import_node(retyped ? *retyped : record, values_, context_, node);
  if (imported.assumption == Assumption::no_peer && !options_.as_written) {
    node.kind = NodeKind::collective;
    node.collective = Collective::custom;
  } else if (!retyped) {
    return imported;
  }
  has_mistyped_ = true;
  if (!node.bytes) {
    // Nothing tells which nodes of other ranks it ran with.
    imported.group =
        fmt::format("rank {} stream {}", context_.rank.index(), node.stream.value_or(0));
    imported.names_own_rank = true;
    groups_.define(imported.group, {context_.rank}, context_.path);
  }
  return imported;
}

bool Importer::add_decoded(const EtNode& record) {
  if (std::exchange(is_first_node_, false) && !is_own_file_ && values_.names(Key::rf_id)) {
    context_.from_pytorch = true;
  }
  if (!is_own_file_ && defines_process_groups(record)) {
    add_process_groups(record);
  }
  if (context_.from_pytorch && launches_alltoall(record)) {
    splits_.back()[record.id] =
        parse_alltoall_split(find_text(record.attributes, io_attribute_names[0]));
  }
  Node& node = builder_.next_node();
  const ImportedNode imported = interpret(record, node);
  if (context_.from_pytorch && wants_tensors_of(record)) {
    tensors_.add(record);
  }
  if (counts_elements_ && node.bytes && (options_.element_bytes || !options_.as_written)) {
    const double bytes =
        static_cast<double>(node.bytes->count()) * options_.element_bytes.value_or(2);
    node.bytes = Bytes(std::llround(std::min(bytes, static_cast<double>(max_traffic.count()))));
  }
  if (imported.assumption != Assumption::none && !first_assumed_.contains(imported.assumption)) {
    first_assumed_[imported.assumption] = context_.path + ": " + describe_node(node);
  }
  NodeLinks links{.data_deps = record.data_deps, .peer = imported.peer};
  // PyTorch's control dependency is the calling operator, which ends after its children.
  if (!context_.from_pytorch) {
    links.ctrl_deps = record.ctrl_deps;
  }
  if (node.kind == NodeKind::collective) {
    links.group = groups_.id_of(imported.group);
  }
  has_communication_ = has_communication_ || links.group.valid() || links.peer.valid();
  builder_.add(node, links);
  return imported.names_own_rank;
}

void Importer::infer_waits(RankTrace& trace) {
  if (const TensorWaits tensors = std::exchange(tensors_, {}); tensors.has_tensors()) {
    trace.program = std::make_shared<const Program>(tensors.added_to(*trace.program));
    has_inferred_waits_ = true;
  }
}

void Importer::end_rank() {
  RankTrace& trace = workload_.ranks.emplace_back(builder_.finish(context_.path));
  infer_waits(trace);
  trace.start = header_.start;
  trace.attributes = header_.attributes;
  has_pytorch_ = has_pytorch_ || context_.from_pytorch;
  context_.rank = Rank(context_.rank.index() + 1);
}

void Importer::report() {
  builder_.report(warnings_);
  const auto warn = [&](Assumption assumption, const std::string& text) {
    if (const auto first = first_assumed_.find(assumption); first != first_assumed_.end()) {
      warnings_.add(fmt::format("{} (first in {})", text, first->second));
    }
  };
  warn(Assumption::no_peer,
       "sends and receives without a peer take their recorded time, and wait for no other rank");
  warn(Assumption::no_type,
       "nodes with no type, or of INVALID_NODE, take no time, though some have a duration, num_ops "
       "or comm_size");
  if (!has_communication_) {
    warn(Assumption::launch_only,
         "all communication nodes are marked is_cpu_op, which makes them launches, so no transfer "
         "is simulated");
  } else if (!has_pytorch_) {
    warn(Assumption::launch_only,
         "communication nodes marked is_cpu_op are launches: they take their recorded time and "
         "move no data");
  }
  if (!options_.time_unit) {
    warn(Assumption::run_time_unit,
         "simulated_run_time has no stated unit and is read as nanoseconds; see --time-unit");
  }
  if (has_inferred_waits_) {
    warnings_.add(
        "the waits that a trace converted from PyTorch lacks were inferred from its tensors; it "
        "also "
        "lacks the host's time between operators, which the profiler's Kineto files keep");
  } else if (has_pytorch_) {
    warnings_.add(
        "a trace converted from PyTorch holds no waits between streams or of the host on the GPU, "
        "so communication may look more hidden than it is; the profiler's Kineto files keep them");
  }
  if (counts_elements_ && has_communication_ && !options_.element_bytes) {
    warnings_.add(fmt::format(
        "symbolic_tensor_graph writes sizes in elements, which are taken for {} each; see "
        "--element-bytes",
        options_.as_written ? "1 byte, as in ASTRA-sim," : "2 bytes"));
  }
}

Workload Importer::finish() {
  report();
  if (has_pytorch_) {
    workload_.format += ", from PyTorch";
  }
  workload_.format += has_inferred_waits_ || has_mistyped_ ? with_inferences : "";
  workload_.format += counts_elements_ ? counted_in_elements : "";
  if (workload_.ranks.size() == 1 && options_.ranks > 1) {
    workload_.groups = groups_.groups();
    for (const GroupId id : workload_.ranks.front().groups) {
      const Group& group = workload_.groups[id.index()];
      if (!group.name.empty() && group.name != "0" && !groups_.is_defined(group.name)) {
        warnings_.add(describe_group(group) +
                      " is not defined, so it is taken to be all ranks; see --groups");
      }
    }
  } else {
    groups_.move_into(workload_);
    apply_alltoall_splits(workload_, splits_);
  }
  return std::move(workload_);
}

}  // namespace rankcast::chakra
