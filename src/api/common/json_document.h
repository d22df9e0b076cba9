#pragma once

#include <string>
#include <vector>

#include "base/io/json_writer.h"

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
  std::string finish();

 private:
  std::string text_;
  JsonWriter writer_;
};

}  // namespace rankcast
