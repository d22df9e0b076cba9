#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/io/json_value.h"

namespace rankcast::kineto {

/// A file that PyTorch wrote, which need not be strict JSON.
class ProfilerJson {
 public:
  explicit ProfilerJson(const std::string& path);

  [[nodiscard]] JsonValue root() const { return {root_, source_}; }

 private:
  std::string text_;
  JsonSource source_;
  simdjson::dom::parser parser_;
  simdjson::dom::element root_;
};

/// A list of counts, in quotes or not. Empty if it is absent, or was cut short with "...".
std::vector<std::int64_t> integers_of(const JsonValue& list);
/// The same, but a list that was cut short is filled up to `length` with hidden_entry.
std::vector<std::int64_t> integers_of(const JsonValue& list, std::int64_t length);

}  // namespace rankcast::kineto
