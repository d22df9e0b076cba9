#include "workload/formats/chakra/node_import.h"

#include <fmt/core.h>

#include <limits>

#include "base/error.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "workload/describe.h"
#include "workload/formats/chakra/extensions.h"
#include "workload/formats/chakra/keys.h"
#include "workload/read_options.h"

namespace rankcast::chakra {
namespace {

constexpr std::int64_t least_integer = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t most_integer = std::numeric_limits<std::int64_t>::max();

class NodeImporter {
 public:
  NodeImporter(const EtNode& record, const KeyedValues& values, const ImportContext& context,
               Node& node, ImportedNode& out)
      : record_(record), values_(values), context_(context), out_(out), node_(node) {}

  void run() {
    node_.id = record_.id;
    node_.name = record_.name;
    const bool on_cpu = integer(Key::is_cpu_op).value_or(0) != 0;
    read_time();
    read_kind(on_cpu);
    node_.on_cpu = on_cpu && node_.kind == NodeKind::compute;
    node_.priority = integer(Key::comm_priority, INT32_MIN, INT32_MAX).value_or(0);
    node_.launch_order = integer(Key::launch_order).value_or(0);
    // PyTorch's converter gives host operators stream 0, and once kept a kernel's stream in tid.
    if (!context_.from_pytorch || (!on_cpu && node_.kind != NodeKind::marker)) {
      node_.stream = integer(Key::stream);
      if (const AttributeValue* tid = values_.find(Key::tid);
          !node_.stream && context_.from_pytorch && tid != nullptr) {
        node_.stream = as_integer(*tid);
      }
    }
    if (context_.keep_attributes) {
      keep_the_rest();
    }
  }

 private:
  [[noreturn]] void fail(const std::string& problem, const std::string& remedy) const {
    refuse(context_.path, describe_node(record_.id, record_.name) + " " + problem, remedy);
  }

  [[noreturn]] void fail_value(Key key, const std::string& wanted) const {
    const AttributeValue& value = *values_.find(key);
    std::string shown = "a malformed list";
    if (const auto* text = std::get_if<std::string>(&value)) {
      shown = quote(*text);
    } else if (const auto* real = std::get_if<double>(&value)) {
      shown = fmt::format("{}", *real);
    } else if (const auto whole = as_integer(value)) {
      shown = std::to_string(*whole);
    }
    fail(fmt::format("has {} = {}", key_name(key), shown), "give " + wanted);
  }

  const AttributeValue* take(Key key) {
    taken_ |= KeyedValues::bit_of(key);
    return values_.find(key);
  }

  /// Inlined, since most keys are absent, and a test of one bit tells.
  [[gnu::always_inline]] std::optional<std::int64_t> integer(Key key,
                                                             std::int64_t least = least_integer,
                                                             std::int64_t most = most_integer) {
    const AttributeValue* value = take(key);
    return value != nullptr ? std::optional(within(key, *value, least, most)) : std::nullopt;
  }

  [[nodiscard]] std::int64_t within(Key key, const AttributeValue& value, std::int64_t least,
                                    std::int64_t most) const {
    const auto* exact = std::get_if<std::int64_t>(&value);
    const auto whole = exact != nullptr ? *exact : as_integer(value);
    if (!whole || *whole < least || *whole > most) {
      fail_value(key, least == least_integer
                          ? "a whole number"
                          : fmt::format("a whole number from {} to {}", least, most));
    }
    return *whole;
  }

  [[gnu::always_inline]] std::optional<Bytes> size(Key key, Bytes most) {
    const auto count = integer(key, 0, most.count());
    return count ? std::optional(Bytes(*count)) : std::nullopt;
  }

  template <typename Value>
  std::optional<Value> unpacked(Key key, std::optional<Value> (*unpack)(const AttributeValue&)) {
    const AttributeValue* value = take(key);
    if (value == nullptr) {
      return std::nullopt;
    }
    std::optional<Value> result = unpack(*value);
    if (!result) {
      fail_value(key, "the list that `rankcast convert` wrote");
    }
    return result;
  }

  void read_time() {
    const auto most = [](Time unit) { return time_limit.count() / unit.count(); };
    if (record_.duration_micros > static_cast<std::uint64_t>(most(microseconds(1)))) {
      fail(fmt::format("has duration_micros = {}", record_.duration_micros),
           "give a duration in microseconds, of at most 26 days");
    }
    // Protobuf cannot tell a duration of zero from none.
    if (record_.duration_micros != 0) {
      node_.recorded = microseconds(static_cast<std::int64_t>(record_.duration_micros));
    }
    const AttributeValue* run_time = take(Key::run_time);
    if (const std::int64_t units =
            run_time != nullptr ? within(Key::run_time, *run_time, 0, most(context_.run_time_unit))
                                : 0;
        units > 0) {
      node_.recorded = context_.run_time_unit * units;
      out_.assumption = Assumption::run_time_unit;
    }
    if (const auto exact = integer(Key::exact_time, -1, time_limit.count())) {
      node_.recorded = Time(*exact);
    }
  }

  [[nodiscard]] bool states_amount(Key key) const {
    const AttributeValue* value = values_.find(key);
    return value != nullptr && as_number(*value) > 0;
  }

  void read_kind(bool on_cpu) {
    switch (record_.type) {
      case EtNodeType::invalid:
        if (node_.recorded > Time() || states_amount(Key::num_ops) ||
            states_amount(Key::comm_size)) {
          out_.assumption = Assumption::no_type;
        }
        [[fallthrough]];
      case EtNodeType::metadata:
        node_.kind = NodeKind::marker;
        return;
      case EtNodeType::compute:
        read_compute();
        return;
      case EtNodeType::memory_load:
      case EtNodeType::memory_store:
        node_.kind = record_.type == EtNodeType::memory_load ? NodeKind::memory_load
                                                             : NodeKind::memory_store;
        read_payload(Key::tensor_size);
        return;
      case EtNodeType::send:
      case EtNodeType::receive:
      case EtNodeType::collective:
        if (on_cpu) {
          out_.assumption = Assumption::launch_only;
        } else if (record_.type == EtNodeType::collective) {
          read_collective();
        } else {
          read_message(record_.type == EtNodeType::send);
        }
        return;
    }
    fail(fmt::format("has the unknown type {}", static_cast<int>(record_.type)),
         "use Chakra's node types 0 to 7");
  }

  void read_compute() {
    if (integer(Key::marker).value_or(0) != 0) {
      node_.kind = NodeKind::marker;
    }
    node_.bytes = size(Key::tensor_size, max_traffic);
    if (const auto exact = integer(Key::exact_bytes, -1, max_traffic.count())) {
      node_.bytes = *exact >= 0 ? std::optional(Bytes(*exact)) : std::nullopt;
    }
    for (const Key key : {Key::num_ops, Key::exact_flops}) {
      if (const AttributeValue* value = take(key)) {
        double flops = as_number(*value).value_or(-2);
        if (flops < 0 && values_.is_uint64(key)) {
          flops += 0x1p64;
        }
        if (flops > max_flops || flops < (key == Key::num_ops ? 0 : -1)) {
          fail_value(key, fmt::format("a number from 0 to {}", max_flops));
        }
        node_.flops = flops >= 0 ? std::optional(flops) : std::nullopt;
      }
    }
    node_.gemm = unpacked(Key::gemm, unpack_gemm);
    if (auto kernels = unpacked(Key::kernels, unpack_kernels)) {
      node_.kernels = std::make_shared<const std::vector<Kernel>>(std::move(*kernels));
    }
  }

  /// A node with a time and no size is replayed.
  void read_payload(Key key) {
    node_.bytes = size(key, max_transfer);
    if (!node_.bytes && node_.recorded == no_time) {
      fail(fmt::format("has no {}, and no duration to replay", key_name(key)),
           fmt::format("add the attribute {}, in bytes", key_name(key)));
    }
  }

  void read_message(bool is_send) {
    const Key peer_key = is_send ? Key::comm_dst : Key::comm_src;
    const auto peer = integer(peer_key, 0, max_ranks - 1);
    if (!peer && node_.recorded != no_time) {
      out_.assumption = Assumption::no_peer;
      return;
    }
    if (!peer) {
      fail(fmt::format("has no {}, and no duration to replay", key_name(peer_key)),
           fmt::format("add the attribute {}, with the other rank", key_name(peer_key)));
    }
    const Key own_key = is_send ? Key::comm_src : Key::comm_dst;
    const auto own = integer(own_key);
    if (own && *own != context_.rank.index()) {
      fail_value(own_key,
                 fmt::format("the rank of this file, {}, or leave it out", context_.rank.index()));
    }
    out_.names_own_rank = own.has_value();
    out_.peer = Rank(*peer);
    node_.kind = is_send ? NodeKind::send : NodeKind::receive;
    node_.tag = integer(Key::comm_tag).value_or(0);
    const bool has_only_tensor_size =
        take(Key::comm_size) == nullptr && take(Key::tensor_size) != nullptr;
    read_payload(has_only_tensor_size ? Key::tensor_size : Key::comm_size);
  }

  std::optional<Collective> collective_type() {
    constexpr std::int64_t invalid_in_amd_traces = 99;
    const bool is_own = take(Key::collective) != nullptr;
    const AttributeValue* standard = take(Key::comm_type);
    const AttributeValue* value = is_own ? take(Key::collective) : standard;
    const auto number = value != nullptr ? as_integer(*value) : invalid_in_amd_traces;
    if (number == invalid_in_amd_traces) {
      return std::nullopt;
    }
    if (number >= 0 && number < std::ssize(comm_types)) {
      return comm_types[static_cast<std::size_t>(*number)];
    }
    if (const auto* name = std::get_if<std::string>(value)) {
      if (const auto named = normalized_name(*name) == "reducescatterblock"
                                 ? Collective::reduce_scatter
                                 : parse_collective(*name)) {
        return named;
      }
    }
    fail_value(is_own ? Key::collective : Key::comm_type,
               "one of Chakra's collective types, from 0 (ALL_REDUCE) to 9 (BARRIER)");
  }

  void read_collective() {
    node_.kind = NodeKind::collective;
    read_group();
    read_dimensions();
    node_.root = integer(Key::comm_root, 0, max_ranks - 1).value_or(0);
    if (const auto type = integer(Key::element_type, 0, std::ssize(number_type_names) - 1)) {
      node_.element_type = static_cast<NumberType>(*type);
    }
    node_.reduce_operator = static_cast<ReduceOperator>(
        integer(Key::reduce_operator, 0, static_cast<int>(ReduceOperator::average)).value_or(0));
    if (const auto* file = std::get_if<std::string>(take(Key::plan_file)); file && !file->empty()) {
      node_.plan_file = path_in(folder_of(context_.path), *file);
    }
    if (auto sizes = unpacked(Key::pair_sizes, unpack_pair_sizes)) {
      node_.pair_sizes = std::make_shared<const PairSizes>(std::move(*sizes));
    }
    node_.collective = collective_type().value_or(Collective::custom);
    if (node_.collective == Collective::barrier) {
      take(Key::comm_size);
      node_.bytes = Bytes();
    } else if (node_.collective != Collective::custom || !node_.plan_file.empty()) {
      read_payload(Key::comm_size);
    } else if (node_.recorded == no_time) {
      fail("has no comm_type or custom_comm_plan_file, and no duration to replay",
           "add the attribute comm_type, such as 0 for ALL_REDUCE");
    }
  }

  void read_group() {
    for (const Key key : {Key::comm_group, Key::pg_name}) {
      if (const auto* name = std::get_if<std::string>(take(key))) {
        out_.group = *name;
      } else if (const auto number = integer(key)) {
        out_.group = std::to_string(*number);
      }
    }
  }

  void read_dimensions() {
    const AttributeValue* value = take(Key::involved_dim);
    if (value == nullptr) {
      return;
    }
    const auto select = [&](const auto* flags) {
      if (flags == nullptr || flags->size() > 32) {
        return false;
      }
      for (std::size_t i = 0; i < flags->size(); ++i) {
        node_.dimensions = node_.dimensions.value_or(0) | ((*flags)[i] != 0 ? 1U << i : 0);
      }
      return true;
    };
    if (!select(std::get_if<std::vector<bool>>(value)) &&
        !select(std::get_if<std::vector<std::int64_t>>(value))) {
      fail_value(Key::involved_dim, "a list with one bool for each dimension");
    }
  }

  void keep_the_rest() {
    Attributes rest;
    for (const Attribute& attribute : record_.attributes) {
      const auto key = find_key(attribute.name);
      if (!key || (taken_ & KeyedValues::bit_of(*key)) == 0) {
        rest.push_back(attribute);
      }
    }
    if (record_.start_time_micros != 0) {
      rest.push_back({"start_time_micros", static_cast<std::int64_t>(record_.start_time_micros)});
    }
    if (context_.from_pytorch && !record_.ctrl_deps.empty()) {
      rest.push_back({"original_ctrl_deps", std::vector<std::int64_t>(record_.ctrl_deps.begin(),
                                                                      record_.ctrl_deps.end())});
    }
    const bool is_local = node_.kind == NodeKind::compute || node_.kind == NodeKind::marker;
    if (is_local && record_.type != EtNodeType::compute) {
      rest.push_back({"original_type", static_cast<std::int64_t>(record_.type)});
    }
    if (!rest.empty()) {
      node_.attributes = std::make_shared<const Attributes>(std::move(rest));
    }
  }

  const EtNode& record_;
  const KeyedValues& values_;
  const ImportContext& context_;
  ImportedNode& out_;
  Node& node_;
  std::uint32_t taken_ = 0;  ///< Bit k is set once key k has been interpreted.
};

}  // namespace

ImportedNode import_node(const EtNode& record, const KeyedValues& values,
                         const ImportContext& context, Node& node) {
  ImportedNode out;
  NodeImporter(record, values, context, node, out).run();
  return out;
}

}  // namespace rankcast::chakra
