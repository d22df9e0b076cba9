#include "workload/attribute.h"

#include <cmath>

#include "base/text.h"

namespace rankcast {

std::optional<std::int64_t> as_integer(const AttributeValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    return *integer;
  }
  if (const auto* flag = std::get_if<bool>(&value)) {
    return *flag ? 1 : 0;
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return to_integer(*text);
  }
  const auto* real = std::get_if<double>(&value);
  if (real != nullptr && std::abs(*real) < 0x1p63 && std::trunc(*real) == *real) {
    return static_cast<std::int64_t>(*real);
  }
  return std::nullopt;
}

std::optional<double> as_number(const AttributeValue& value) {
  if (const auto* real = std::get_if<double>(&value)) {
    return std::isfinite(*real) ? std::optional(*real) : std::nullopt;
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return to_number(*text);
  }
  const auto integer = as_integer(value);
  return integer ? std::optional(static_cast<double>(*integer)) : std::nullopt;
}

const AttributeValue* find_attribute(const Attributes& attributes, std::string_view name) {
  for (auto attribute = attributes.rbegin(); attribute != attributes.rend(); ++attribute) {
    if (attribute->name == name) {
      return &attribute->value;
    }
  }
  return nullptr;
}

std::optional<std::int64_t> find_integer(const Attributes& attributes, std::string_view name) {
  const AttributeValue* value = find_attribute(attributes, name);
  return value != nullptr ? as_integer(*value) : std::nullopt;
}

std::string_view find_text(const Attributes& attributes, std::string_view name) {
  const auto* text = std::get_if<std::string>(find_attribute(attributes, name));
  return text != nullptr ? std::string_view(*text) : std::string_view();
}

}  // namespace rankcast
