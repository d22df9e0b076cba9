#include "workload/formats/json/node_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "workload/formats/json/names.h"
#include "workload/read_options.h"

namespace rankcast::trace_json {
namespace {

std::size_t position_among(const JsonValue& value, std::span<const std::string_view> names) {
  auto found = std::ranges::find(names, value.text());
  found = found != names.end()
              ? found
              : std::ranges::find(names, normalized_name(value.text()), normalized_name);
  if (found == names.end()) {
    refuse(value.place(), fmt::format("unknown {} {}", value.key(), quote(value.text())),
           suggest_name(value.text(), names));
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::optional<NodeKind> message_kind(const JsonValue& value) {
  // The test of the length spares most nodes the folding.
  const std::size_t length = value.is_text() ? value.text().size() : 0;
  const std::string name = length == 4 || length == 7 ? lower_case(value.text()) : "";
  if (name == "send") {
    return NodeKind::send;
  }
  return name == "recv" || name == "receive" ? std::optional(NodeKind::receive) : std::nullopt;
}

ElementType element_type(const JsonValue* value) {
  if (value == nullptr) {
    return {};
  }
  if (!value->is_text() || to_integer(value->text())) {
    return ElementType::of_bytes(value->integer(0, ElementType::most_bytes));
  }
  return static_cast<NumberType>(position_among(*value, number_type_names));
}

/// `find` gives the value of a key, or null.
template <typename Find>
Gemm gemm_from_keys(const Find& find) {
  const auto side = [&](Field field, std::int64_t otherwise) {
    const JsonValue* value = find(field);
    return value != nullptr ? value->integer(0, max_gemm_side) : otherwise;
  };
  return {side(Field::m, 0),
          side(Field::n, 0),
          side(Field::k, 0),
          side(Field::batch, 1),
          element_type(find(Field::input_type)),
          element_type(find(Field::output_type))};
}

Kernel read_kernel(const JsonValue& value) {
  static constexpr std::array<std::string_view, 6> gemm_keys{"M",     "N",         "K",
                                                             "Batch", "InputType", "OutputType"};
  value.allow_keys({"Kind", "M", "N", "K", "Batch", "InputType", "OutputType", "FLOPs", "Bytes",
                    "Count", "Recomputed", "Speed"});
  Kernel kernel{.kind =
                    static_cast<Kernel::Kind>(position_among(value.at("Kind"), kernel_kind_names))};
  std::optional<JsonValue> entry;
  kernel.gemm = gemm_from_keys([&](Field field) {
    entry =
        value.find(gemm_keys[static_cast<std::size_t>(field) - static_cast<std::size_t>(Field::m)]);
    return entry ? &*entry : nullptr;
  });
  if (const auto flops = value.find("FLOPs")) {
    kernel.flops = flops->number(0, max_flops);
  }
  if (const auto bytes = value.find("Bytes")) {
    kernel.bytes = bytes->size(max_traffic);
  }
  if (const auto count = value.find("Count")) {
    kernel.count = static_cast<std::int32_t>(count->integer(0, INT32_MAX));
  }
  if (const auto recomputed = value.find("Recomputed")) {
    kernel.recomputed = recomputed->boolean();
  }
  if (const auto speed = value.find("Speed")) {
    kernel.speed = speed->number(min_kernel_speed, max_kernel_speed);
  }
  return kernel;
}

}  // namespace

NodeKind read_node_kind(NodeEntries& entries) {
  const JsonValue& type = entries.require(Field::node_type);
  if (type.text() == node_type_names[0]) {
    return NodeKind::compute;
  }
  const auto message = message_kind(type);
  const auto kind =
      message ? *message : static_cast<NodeKind>(position_among(type, node_type_names));
  const JsonValue* name = kind == NodeKind::collective ? entries.take(Field::comm_type) : nullptr;
  return name != nullptr ? message_kind(*name).value_or(kind) : kind;
}

Collective read_collective_name(const JsonValue& value) {
  const std::string_view name = value.text();
  std::optional<Collective> collective = parse_collective(name);
  if (!collective && (name.ends_with('V') || name.ends_with('v'))) {
    collective = parse_collective(name.substr(0, name.size() - 1));
  }
  if (collective) {
    return *collective;
  }
  std::vector<std::string_view> names;
  for (int kind = 0; kind <= static_cast<int>(Collective::custom); ++kind) {
    names.push_back(name_of(static_cast<Collective>(kind)));
  }
  return static_cast<Collective>(position_among(value, names));
}

void read_type_and_operator(NodeEntries& entries, Node& node) {
  if (const JsonValue* type = entries.take(Field::data_type)) {
    node.element_type = static_cast<NumberType>(position_among(*type, number_type_names));
  }
  if (const JsonValue* name = entries.take(Field::reduce_op)) {
    node.reduce_operator =
        static_cast<ReduceOperator>(position_among(*name, reduce_operator_names));
  }
}

Gemm read_gemm(NodeEntries& entries) {
  for (const Field side : {Field::m, Field::n, Field::k}) {
    entries.require(side);
  }
  return gemm_from_keys([&](Field field) { return entries.take(field); });
}

std::shared_ptr<const std::vector<Kernel>> read_kernels(const JsonValue& list) {
  std::vector<Kernel> kernels;
  list.for_each_item([&](const JsonValue& item) { kernels.push_back(read_kernel(item)); });
  return std::make_shared<const std::vector<Kernel>>(std::move(kernels));
}

std::shared_ptr<const PairSizes> read_matrix(const JsonValue& rows) {
  PairSizes matrix;
  const std::size_t members = rows.length();
  rows.for_each_item([&](const JsonValue& row) {
    if (!row.is_list() || row.length() != members) {
      row.expect(fmt::format("a square matrix: a list of {} in each row, one for each receiver",
                             counted(static_cast<std::int64_t>(members), "size")));
    }
    row.for_each_item(
        [&](const JsonValue& size) { matrix.bytes.push_back(size.size(max_transfer)); });
  });
  return std::make_shared<const PairSizes>(std::move(matrix));
}

Bytes largest_row_sum(const PairSizes& matrix) {
  const auto members = std::llround(std::sqrt(static_cast<double>(matrix.bytes.size())));
  Bytes largest;
  for (auto row = matrix.bytes.begin(); row != matrix.bytes.end(); row += members) {
    largest = std::max(largest, std::reduce(row, row + members));
  }
  return std::min(largest, max_transfer);
}

std::uint32_t read_dimension_mask(const JsonValue& flags) {
  if (flags.length() > 32) {
    flags.expect("at most 32 dimensions");
  }
  std::uint32_t mask = 0;
  std::uint32_t dimension = 0;
  flags.for_each_item(
      [&](const JsonValue& flag) { mask |= (flag.boolean() ? 1U : 0U) << dimension++; });
  return mask;
}

[[gnu::noinline]] Time read_one_time(const JsonValue& value, Time unit) {
  if (!value.is_list()) {
    return value.is_null() ? no_time : value.time(unit);
  }
  if (value.length() != 1) {
    value.expect("one time for each rank or group, as in [10, 12] or [[10], [12]]");
  }
  const JsonValue item = *value.first_item();
  return item.is_null() ? no_time : item.time(unit);
}

}  // namespace rankcast::trace_json
