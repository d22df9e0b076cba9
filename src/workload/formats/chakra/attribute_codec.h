#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "workload/attribute.h"
#include "workload/formats/chakra/keyed_values.h"

namespace rankcast::chakra {

/// Type i is field 3 + 2i of an AttributeProto as one value, and field 4 + 2i as a list.
inline constexpr std::array<std::string_view, 15> attribute_types{
    "double",  "float",   "int32",    "int64",    "uint32", "uint64", "sint32", "sint64",
    "fixed32", "fixed64", "sfixed32", "sfixed64", "bool",   "string", "bytes"};

/// What Attribute::type holds for this entry of attribute_types.
std::string_view stored_type(std::string_view type);

// These take and give an AttributeProto message. Malformed bytes throw protozero::exception.
Attribute decode_attribute(std::string_view message);
/// Skips an attribute that has no Key.
void decode_keyed_value(std::string_view message, KeyedValues& values);
void encode_attribute(const Attribute& attribute, std::string& message);

}  // namespace rankcast::chakra
