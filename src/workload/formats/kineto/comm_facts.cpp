#include "workload/formats/kineto/comm_facts.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "workload/read_options.h"
#include "workload/workload.h"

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

/// The sizes of the arguments that `record_shapes` lists for an operator. Empty for other types.
std::vector<std::optional<double>> argument_bytes(const JsonValue& args) {
  std::vector<std::optional<double>> sizes;
  for (const JsonValue& shape : args["Input Dims"].items()) {
    std::optional<double> bytes = element_bytes(args["Input type"].item(sizes.size()).as_text());
    for (const std::int64_t extent : bytes ? integers_of(shape) : std::vector<std::int64_t>()) {
      *bytes = std::min(*bytes * static_cast<double>(extent), 2 * largest_tensor_bytes);
    }
    sizes.push_back(bytes);
  }
  return sizes;
}

std::optional<Bytes> input_tensor_bytes(const JsonValue& args) {
  std::optional<double> total;
  for (const std::optional<double>& bytes : argument_bytes(args)) {
    if (!bytes) {
      return std::nullopt;
    }
    total = total.value_or(0) + *bytes;
  }
  return total ? plausible_size(*total) : std::nullopt;
}

/// Such operators take the input first, though an all-gather may take its output before it.
std::optional<Bytes> own_kernel_input(const JsonValue& args, Collective collective) {
  std::optional<double> input;
  for (const std::optional<double>& bytes : argument_bytes(args)) {
    if (bytes > 0 && (!input || (collective == Collective::all_gather && bytes < input))) {
      input = bytes;
    }
  }
  return input ? plausible_size(*input) : std::nullopt;
}

std::optional<Gemm> product_of(std::string_view name, const JsonValue& args,
                               std::optional<NumberType> type) {
  const bool adds =
      name == "aten::addmm" || name == "aten::baddbmm" || name == "aten::_addmm_activation";
  if (!adds && name != "aten::mm" && name != "aten::bmm" && name != "aten::_scaled_mm") {
    return std::nullopt;
  }
  const std::size_t first = adds ? 1 : 0;
  const std::vector<std::int64_t> left = integers_of(args["Input Dims"].item(first));
  const std::vector<std::int64_t> right = integers_of(args["Input Dims"].item(first + 1));
  const double bytes = element_bytes(args["Input type"].item(first).as_text()).value_or(2);
  if (left.size() < 2 || left.size() != right.size() ||
      std::min(std::ranges::min(left), right.back()) < 1 ||
      std::max(std::ranges::max(left), right.back()) > max_gemm_side) {
    return std::nullopt;
  }
  const ElementType element = ElementType::of_bytes(static_cast<std::int64_t>(bytes));
  return Gemm{.m = left[left.size() - 2],
              .n = right.back(),
              .k = left.back(),
              .batch = left.size() > 2 ? left.front() : 1,
              .input = type ? ElementType(*type) : element,
              .output = bytes > 1 ? element : ElementType()};
}

/// A list that was cut short is continued if its visible part has one stride.
std::vector<std::int64_t> listed_members(const JsonValue& args) {
  std::vector<std::int64_t> members =
      integers_of(args["Process Group Ranks"], args["Group size"].as_integer().value_or(0));
  if (std::ranges::count(members, hidden_entry) == 0) {
    return members;
  }
  if (members.size() < 3 || members[0] < 0 || members[1] <= members[0] || members[1] > max_ranks) {
    return {};
  }
  for (std::size_t i = 2; i < members.size(); ++i) {
    const std::int64_t next = members[i - 1] + members[1] - members[0];
    if (members[i] != hidden_entry && members[i] != next) {
      return {};
    }
    members[i] = next;
  }
  return members;
}

std::vector<std::int64_t> named_members(const JsonValue& args) {
  std::vector<std::int64_t> members = listed_members(args);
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
  facts.description = args["Process Group Description"].as_text();
  facts.splits = integers_of(args["In split size"], facts.group_size.value_or(0));
  facts.output_splits = integers_of(args["Out split size"], facts.group_size.value_or(0));
  if (facts.is_transfer()) {
    facts.peer_rank = args[facts.role == Role::send ? "Dst Rank" : "Src Rank"].as_integer();
  }
  const auto size_of = [&](std::string_view key) {
    const auto bytes = element_bytes(args["dtype"].as_text());
    const auto elements = args[key].as_integer();
    return bytes && elements ? plausible_size(*bytes * static_cast<double>(*elements))
                             : std::nullopt;
  };
  facts.input = size_of("In msg nelems");
  facts.output = size_of("Out msg nelems");
  if (facts.role == Role::receive && facts.input.value_or(Bytes()) == Bytes()) {
    facts.input = facts.output;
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
  keep_known(output, other.output);
  keep_known(peer_rank, other.peer_rank);
  keep_known(group, other.group);
  keep_known(group_size, other.group_size);
  keep_known(partner, other.partner);
  keep_known(sequence, other.sequence);
  if (splits.empty()) {
    splits = other.splits;
  }
  if (output_splits.empty()) {
    output_splits = other.output_splits;
  }
  if (description.empty()) {
    description = other.description;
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

std::optional<CommFacts> read_comm_kernel(std::string_view name, const KernelTraits& traits,
                                          const JsonValue& args) {
  const bool is_described = !args["Collective name"].as_text().empty();
  if (traits.is_listed ? !traits.communicates() : !is_described) {
    return std::nullopt;
  }
  CommFacts facts = read_named_arguments(args);
  if (is_described || traits.kind == KernelClass::library) {
    const std::string_view function = name.substr(0, name.find('('));
    facts.complete_from(facts_of_name(function));
    return facts;
  }
  facts.source = traits.kind;
  facts.role = Role::collective;
  facts.collective = traits.collective;
  return facts;
}

void complete_from_shapes(GpuOperation& kernel, const KernelTraits& traits,
                          const JsonValue& launcher) {
  const JsonValue args = launcher["args"];
  if (kernel.calls.empty()) {
    kernel.gemm = product_of(launcher["name"].as_text(), args, traits.type);
  } else if (traits.collective != Collective::alltoall) {
    // An exchange of tokens moves what their routes say, which no shape shows.
    kernel.calls.front().input = own_kernel_input(args, traits.collective);
  }
}

Parallelism parallelism_of_operator(std::string_view name) {
  if (name.starts_with("aten::")) {
    return Parallelism::unknown;
  }
  const auto mentions_any = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return mentions(name, word); });
  };
  if (mentions_any({"AccumulateGrad", "FSDP::", "FullyShardedDataParallel._"})) {
    return Parallelism::data;
  }
  return mentions_any({"ParallelRegion", "LinearWithGradAccumulation", "VocabParallel",
                       "vllm::all_", "sglang::"})
             ? Parallelism::model
             : Parallelism::unknown;
}

}  // namespace rankcast::kineto
