#pragma once

#include <string>
#include <vector>

#include "base/io/json_record.h"

namespace rankcast {

/// A JSON result. It starts with the keys that every command writes.
class JsonDocument {
 public:
  JsonDocument(std::string_view command, const std::vector<std::string>& warnings,
               int indented_depth = 2);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;
  ~JsonDocument() = default;

  /// Inside the top-level object.
  JsonWriter& writer() { return writer_; }
  /// Saves copying a long document as it grows.
  void reserve(std::size_t bytes) { text_.reserve(bytes); }
  std::string finish();

 private:
  std::string text_;
  JsonWriter writer_;
};

/// The JSON of a result whose keys are all declared with RANKCAST_JSON_KEYS.
template <typename Result>
std::string json_of(std::string_view command, const Result& result) {
  JsonDocument document(command, result.warnings);
  write_keys(document.writer(), result);
  return document.finish();
}

}  // namespace rankcast
