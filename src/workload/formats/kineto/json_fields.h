#pragma once

#include <simdjson.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rankcast::kineto {

/// A JSON value that may be absent. Versions of the profiler differ in which fields they write and
/// in whether they quote numbers and lists, so the accessors below take any of these.
using Field = simdjson::simdjson_result<simdjson::dom::element>;

/// The result lives as long as `parser`. Refuses a file that is not JSON.
Field load_json(const std::string& path, simdjson::dom::parser& parser);

std::string_view text_of(const Field& field);
std::optional<std::int64_t> integer_of(const Field& field);
/// Empty if the list is absent, or was cut short with "...".
std::vector<std::int64_t> integers_of(const Field& field);
std::vector<Field> items_of(const Field& field);

}  // namespace rankcast::kineto
