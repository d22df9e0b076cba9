#include <fmt/core.h>

#include "base/error.h"
#include "base/io/config.h"
#include "base/io/config_builder.h"
#include "base/io/input_file.h"
#include "base/io/json_value.h"
#include "base/text.h"

namespace rankcast {
namespace {

/// Walks valid JSON with simdjson's On Demand interface, which tells where each token lies.
class JsonWalker {
 public:
  JsonWalker(std::string_view text, const std::string& path)
      : path_(path), seen_(text.data()), line_start_(text.data()), builder_(path) {}

  template <typename Value>
  void add(Value& value) {
    using Type = simdjson::ondemand::json_type;
    const std::string_view token = value.raw_json_token();
    const Type type = value.type();
    std::string place = place_of(std::to_address(token.begin()));
    if (type == Type::object) {
      builder_.open(Config::Shape::map, std::move(place));
      for (simdjson::ondemand::field field : value.get_object()) {
        std::string key_place = place_of(field.key().raw() - 1);
        builder_.key(std::string(field.unescaped_key().value()), std::move(key_place));
        add(field.value());
      }
      builder_.close();
    } else if (type == Type::array) {
      builder_.open(Config::Shape::list, std::move(place));
      for (simdjson::ondemand::value item : value.get_array()) {
        add(item);
      }
      builder_.close();
    } else if (type == Type::null) {
      builder_.add({.place = std::move(place)});
    } else {
      const std::string_view text = type == Type::string ? value.get_string().value() : trim(token);
      builder_.add(
          {.shape = Config::Shape::scalar, .place = std::move(place), .scalar = std::string(text)});
    }
  }

  Config take() { return builder_.take(); }

 private:
  /// Tokens come in the order of the text.
  std::string place_of(const char* token) {
    for (; seen_ < token; ++seen_) {
      if (*seen_ == '\n') {
        ++line_;
        line_start_ = seen_ + 1;
      }
    }
    return fmt::format("{}:{}:{}", path_, line_, token - line_start_ + 1);
  }

  const std::string& path_;
  const char* seen_;
  const char* line_start_;
  std::size_t line_ = 1;
  ConfigBuilder builder_;
};

}  // namespace

Config parse_json(std::string_view content, const std::string& path) {
  std::string text(content);
  normalise_encoding(text, path);
  if (trim(text).empty()) {
    refuse(path, "the file is empty", "write a JSON document into it");
  }
  simdjson::dom::parser validator;
  parse_document(validator, text, path);
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document = parser.iterate(text.data(), text.size(), text.capacity());
  JsonWalker walker(text, path);
  walker.add(document);
  return walker.take();
}

Config read_json(const std::string& path) {
  return parse_json(read_text_file(path, config_size_limit), path);
}

}  // namespace rankcast
