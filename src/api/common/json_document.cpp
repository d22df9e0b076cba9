#include "api/common/json_document.h"

#include "rankcast/version.h"

namespace rankcast {

JsonDocument::JsonDocument(std::string_view command, const std::vector<std::string>& warnings,
                           int indented_depth)
    : writer_(text_, indented_depth) {
  writer_.begin_object().key("format").integer(1);
  writer_.key("command").text(command).key("version").text(version());
  writer_.key("warnings").begin_array();
  for (const std::string& warning : warnings) {
    writer_.text(warning);
  }
  writer_.end_array();
}

std::string JsonDocument::finish() {
  writer_.end_object();
  text_ += '\n';
  return std::move(text_);
}

}  // namespace rankcast
