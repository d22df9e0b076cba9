#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace rankcast {

/// Unsigned values are kept as the int64 with the same bits; Attribute::type tells them apart.
using AttributeValue =
    std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<bool>,
                 std::vector<std::int64_t>, std::vector<double>, std::vector<std::string>>;

/// A named value that the simulation does not interpret.
struct Attribute {
  std::string name;
  AttributeValue value;
  /// A protobuf scalar type such as "uint64". Empty for bool, int64, double and string.
  std::string type;

  friend bool operator==(const Attribute&, const Attribute&) = default;
};

using Attributes = std::vector<Attribute>;

/// Accepts a bool, a whole real number or a decimal text as well.
std::optional<std::int64_t> as_integer(const AttributeValue& value);
std::optional<double> as_number(const AttributeValue& value);

/// The last attribute with this name, or null.
const AttributeValue* find_attribute(const Attributes& attributes, std::string_view name);
std::optional<std::int64_t> find_integer(const Attributes& attributes, std::string_view name);
/// Empty if the attribute is absent or is not a text.
std::string_view find_text(const Attributes& attributes, std::string_view name);

}  // namespace rankcast
