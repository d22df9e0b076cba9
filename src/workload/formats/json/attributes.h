#pragma once

#include <string_view>

#include "base/io/json_writer.h"
#include "workload/attribute.h"

namespace rankcast {
class JsonValue;
}

namespace rankcast::trace_json {

// An attribute is a plain JSON value, or {"uint64": 7} where its protobuf type is not the usual
// one. Any other JSON is kept as text, with the type "json".

Attribute read_attribute(const JsonValue& entry);
/// `type` is one of chakra::attribute_types. The value may be a list.
Attribute read_typed_attribute(std::string_view name, std::string_view type,
                               const JsonValue& value);
/// Appends the entries of an object.
void read_attributes(const JsonValue& object, Attributes& attributes);

void write_attributes(JsonWriter& json, const Attributes& attributes);

}  // namespace rankcast::trace_json
