#include "base/io/json_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/io/input_file.h"
#include "base/io/json_writer.h"
#include "base/text.h"

namespace rankcast {
namespace {

class JsonReprinter final : public nlohmann::json::json_sax_t {
 public:
  JsonReprinter(std::string_view content, const std::string& path, std::string& out)
      : content_(content), path_(path), json_(out, 0) {}

  bool null() override { return go_on(json_.null()); }
  bool boolean(bool value) override { return go_on(json_.boolean(value)); }
  bool number_integer(number_integer_t value) override { return go_on(json_.integer(value)); }
  bool number_unsigned(number_unsigned_t value) override {
    return go_on(json_.unsigned_integer(value));
  }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    return go_on(json_.number(value));
  }
  bool string(string_t& value) override { return go_on(json_.text(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& name) override { return go_on(json_.key(name)); }
  bool start_object(std::size_t /*size*/) override { return go_on(json_.begin_object()); }
  bool start_array(std::size_t /*size*/) override { return go_on(json_.begin_array()); }
  bool end_object() override { return go_on(json_.end_object()); }
  bool end_array() override { return go_on(json_.end_array()); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::size_t offset = std::min(position - 1, content_.size());
    const std::string place = place_in_text(path_, content_, offset);
    if (offset < content_.size() && (content_[offset] == '}' || content_[offset] == ']') &&
        trim(content_.substr(0, offset)).ends_with(',')) {
      refuse(place, "invalid JSON: a comma comes before " + quote(content_.substr(offset, 1)),
             "remove the comma after the last entry");
    }
    std::string_view reason = error.what();
    const auto dash = reason.find(" - ");
    reason.remove_prefix(dash != std::string_view::npos ? dash + 3 : reason.find(' ') + 1);
    refuse(place,
           fmt::format("invalid JSON: {:.120}", reason.substr(0, reason.find("; last read"))),
           "check the commas, brackets and double quotes here");
  }

 private:
  static bool go_on(const JsonWriter& /*written*/) { return true; }

  std::string_view content_;
  const std::string& path_;
  JsonWriter json_;
};

}  // namespace

std::string reprinted_json(std::string_view content, const std::string& path) {
  // nlohmann would take it for the end of the text.
  if (const std::size_t zero = content.find('\0'); zero != std::string_view::npos) {
    refuse(place_in_text(path, content, zero), "invalid JSON: a zero byte",
           "copy the file again, or save it as UTF-8");
  }
  std::string out;
  JsonReprinter reprinter(content, path, out);
  nlohmann::json::sax_parse(content, &reprinter);
  return out;
}

}  // namespace rankcast
