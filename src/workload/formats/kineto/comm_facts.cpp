#include "workload/formats/kineto/comm_facts.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace rankcast::kineto {
namespace {

using Role = CommFacts::Role;

/// Far above any tensor; it keeps the products of damaged shapes from overflowing.
constexpr double largest_tensor_bytes = 0x1p50;

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Reads "_allgather_base", "all_to_allv", "ncclKernel_AllReduce_RING_LL" and the like.
CommFacts facts_of_name(std::string_view name) {
  // A name that contains another comes before it.
  static constexpr std::array<std::pair<std::string_view, Collective>, 9> collectives{{
      {"barrier", Collective::barrier},
      {"allreduce", Collective::all_reduce},
      {"allgather", Collective::all_gather},
      {"reducescatter", Collective::reduce_scatter},
      {"alltoall", Collective::alltoall},
      {"broadcast", Collective::broadcast},
      {"reduce", Collective::reduce},
      {"gather", Collective::gather},
      {"scatter", Collective::scatter},
  }};
  const std::string normalized = normalized_name(name);
  CommFacts facts;
  for (const auto& [word, collective] : collectives) {
    if (mentions(normalized, word)) {
      facts.role = Role::collective;
      facts.collective = collective;
      return facts;
    }
  }
  if (normalized.starts_with("send")) {
    facts.role = Role::send;
  } else if (normalized.starts_with("recv")) {
    facts.role = Role::receive;
  } else if (normalized == "wait") {
    facts.role = Role::wait;
  }
  return facts;
}

/// Takes both ATen's names ("Long") and C++'s ("long int", "c10::Half").
std::optional<double> element_bytes(std::string_view type) {
  static constexpr std::array<std::pair<std::string_view, double>, 19> sizes{{
      {"complex<double", 16},
      {"complexdouble", 16},
      {"complex<float", 8},
      {"complexfloat", 8},
      {"float8", 1},
      {"float4", 1},
      {"int8", 1},
      {"bfloat16", 2},
      {"int16", 2},
      {"int64", 8},
      {"half", 2},
      {"short", 2},
      {"double", 8},
      {"long", 8},
      {"float", 4},
      {"int", 4},
      {"char", 1},
      {"byte", 1},
      {"bool", 1},
  }};
  const std::string lower = lower_case(type);
  for (const auto& [word, bytes] : sizes) {
    if (mentions(lower, word)) {
      return bytes;
    }
  }
  return std::nullopt;
}

std::optional<Bytes> plausible_size(double bytes) {
  if (bytes < 0 || bytes > largest_tensor_bytes) {
    return std::nullopt;
  }
  return Bytes(static_cast<std::int64_t>(bytes));
}

/// The total of the tensors that `record_shapes` lists for an operator.
std::optional<Bytes> input_tensor_bytes(const JsonValue& args) {
  const std::vector<JsonValue> shapes = args["Input Dims"].items();
  const std::vector<JsonValue> types = args["Input type"].items();
  if (shapes.empty() || shapes.size() != types.size()) {
    return std::nullopt;
  }
  double total = 0;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    std::optional<double> bytes = element_bytes(types[i].as_text());
    if (!bytes) {
      return std::nullopt;
    }
    for (const std::int64_t extent : integers_of(shapes[i])) {
      *bytes = std::min(*bytes * static_cast<double>(extent), 2 * largest_tensor_bytes);
    }
    total += *bytes;
  }
  return plausible_size(total);
}

std::vector<std::int64_t> named_members(const JsonValue& args) {
  std::vector<std::int64_t> members = integers_of(args["Process Group Ranks"]);
  if (!members.empty()) {
    return members;
  }
  constexpr std::int64_t largest_group = 1 << 22;
  const std::int64_t first = args["Global rank start"].as_integer().value_or(-1);
  const std::int64_t stride = args["Global rank stride"].as_integer().value_or(-1);
  const std::int64_t size = args["Group size"].as_integer().value_or(0);
  if (first >= 0 && stride > 0 && std::max({first, stride, size}) <= largest_group) {
    for (std::int64_t i = 0; i < size; ++i) {
      members.push_back(first + i * stride);
    }
  }
  return members;
}

/// The arguments that PyTorch 2.2 and later add to a kernel and to its `record_param_comms`.
CommFacts read_named_arguments(const JsonValue& args) {
  const std::string_view name = args["Collective name"].as_text();
  CommFacts facts = facts_of_name(name);
  if (name.empty()) {
    return facts;
  }
  if (const std::string_view group = args["Process Group Name"].as_text(); !group.empty()) {
    facts.group = group;
  }
  facts.sequence = args["Seq"].as_integer();
  if (facts.role == Role::wait) {
    return facts;
  }
  facts.members = named_members(args);
  facts.group_size = args["Group size"].as_integer();
  facts.splits = integers_of(args["In split size"]);
  if (facts.is_transfer()) {
    facts.partner = args[facts.role == Role::send ? "Dst Rank" : "Src Rank"].as_integer();
  }
  std::optional<std::int64_t> elements = args["In msg nelems"].as_integer();
  if (facts.role == Role::receive && elements.value_or(0) == 0) {
    elements = args["Out msg nelems"].as_integer();
  }
  if (const auto bytes = element_bytes(args["dtype"].as_text()); bytes && elements) {
    facts.input = plausible_size(*bytes * static_cast<double>(*elements));
  }
  return facts;
}

CommFacts read_parameters_operator(const JsonValue& args) {
  CommFacts facts = read_named_arguments(args);
  const std::string_view first_type = args["Input type"].item(0).as_text();
  const bool starts_with_tensors = !first_type.empty() && first_type != "Scalar";
  facts.complete_from(read_comm_parameters(args["Concrete Inputs"].items(), starts_with_tensors));
  return facts;
}

CommFacts read_c10d_operator(std::string_view name, const JsonValue& args) {
  CommFacts facts = facts_of_name(name);
  const JsonValue inputs = args["Concrete Inputs"];
  if (facts.is_transfer() || facts.collective == Collective::broadcast) {
    facts.partner = inputs.item(2).as_integer();
  } else if (facts.role == Role::collective && has_root(facts.collective)) {
    facts.partner = inputs.item(3).as_integer();
  }
  return facts;
}

/// "all_reduce", or "send 0->1" and "recv 1<-0", which end in the peer.
CommFacts read_backend_operator(std::string_view name, const JsonValue& args) {
  CommFacts facts = facts_of_name(name);
  facts.input = input_tensor_bytes(args);
  if (const auto arrow = name.find_last_of("->"); facts.is_transfer() && arrow < name.size()) {
    facts.partner = to_integer(name.substr(arrow + 1));
  }
  return facts;
}

template <typename Value>
void keep_known(std::optional<Value>& value, const std::optional<Value>& other) {
  if (!value) {
    value = other;
  }
}

}  // namespace

void CommFacts::complete_from(const CommFacts& other) {
  if (role == Role::unknown) {
    role = other.role;
    collective = other.collective;
  }
  keep_known(input, other.input);
  keep_known(group, other.group);
  keep_known(group_size, other.group_size);
  keep_known(partner, other.partner);
  keep_known(sequence, other.sequence);
  if (splits.empty()) {
    splits = other.splits;
  }
  if (members.empty()) {
    members = other.members;
  }
}

CommFacts read_comm_parameters(std::span<const JsonValue> values, bool starts_with_tensors) {
  enum Position : std::size_t { sequence, group, rank, name, in_splits, out_splits, rest };
  values = values.subspan(starts_with_tensors && !values.empty() ? 1 : 0);
  if (values.size() < rest) {
    return {};
  }
  CommFacts facts = facts_of_name(values[name].as_text());
  facts.sequence = values[sequence].as_integer();
  keep_known(facts.sequence, values[sequence].item(0).as_integer());
  if (const std::string_view group_name = values[group].item(0).as_text(); !group_name.empty()) {
    facts.group = group_name;
  }
  facts.splits = integers_of(values[in_splits]);
  if (facts.is_transfer()) {
    facts.partner = values[rank].as_integer();
  }
  if (values.size() > rest && starts_with_tensors) {
    facts.group_size = values.back().as_integer();
  }
  return facts;
}

std::optional<CommOperator> read_comm_operator(std::string_view name, const JsonValue& args) {
  using Layer = CommOperator::Layer;
  if (name == "record_param_comms") {
    return CommOperator{.layer = Layer::parameters, .facts = read_parameters_operator(args)};
  }
  if (constexpr std::string_view prefix = "c10d::"; name.starts_with(prefix)) {
    return CommOperator{.layer = Layer::c10d,
                        .facts = read_c10d_operator(name.substr(prefix.size()), args)};
  }
  if (constexpr std::string_view prefix = "nccl:"; name.starts_with(prefix)) {
    return CommOperator{.layer = Layer::backend,
                        .facts = read_backend_operator(name.substr(prefix.size()), args)};
  }
  return std::nullopt;
}

std::optional<CommFacts> read_comm_kernel(std::string_view name, const JsonValue& args) {
  const std::string_view function = name.substr(0, name.find('('));
  const std::string_view bare = function.substr(function.starts_with("void ") ? 5 : 0);
  const bool of_library =
      bare.starts_with("nccl") || bare.starts_with("rccl") || bare.starts_with("msccl");
  if (!of_library) {
    return std::nullopt;
  }
  CommFacts facts = read_named_arguments(args);
  facts.complete_from(facts_of_name(bare));
  return facts;
}

}  // namespace rankcast::kineto
