#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/io/config.h"
#include "base/io/config_builder.h"
#include "base/io/input_file.h"
#include "base/text.h"

namespace rankcast {
namespace {

/// nlohmann's events carry no position, so this follows them through text that it has accepted.
class TokenFollower {
 public:
  TokenFollower(std::string_view content, std::string path)
      : content_(content), path_(std::move(path)) {}

  /// Moves past the next token, and returns it as written.
  std::string_view next() {
    skip_separators();
    line_ += std::count(content_.begin() + start_, content_.begin() + end_, '\n');
    if (const auto last = content_.substr(start_, end_ - start_).rfind('\n');
        last != std::string_view::npos) {
      line_start_ = start_ + last + 1;
    }
    start_ = end_++;
    if (content_[start_] == '"') {
      while (content_[end_] != '"') {
        end_ += content_[end_] == '\\' ? 2 : 1;
      }
      ++end_;
    } else if (std::string_view("[]{}").find(content_[start_]) == std::string_view::npos) {
      move_to(content_.find_first_not_of("0123456789+-.Eaeflnrstu", end_));
    }
    return content_.substr(start_, end_ - start_);
  }

  [[nodiscard]] std::string place() const {
    return fmt::format("{}:{}:{}", path_, line_, start_ - line_start_ + 1);
  }

 private:
  void move_to(std::size_t offset) { end_ = std::min(offset, content_.size()); }

  void skip_separators() {
    while (true) {
      move_to(content_.find_first_not_of(" \t\r\n,:\xef\xbb\xbf", end_));
      if (content_[end_] != '/') {
        return;
      }
      move_to(content_[end_ + 1] == '*' ? content_.find("*/", end_ + 2) + 2
                                        : content_.find_first_of("\r\n\0", end_, 3) + 1);
    }
  }

  std::string_view content_;
  std::string path_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::size_t line_ = 1;
  std::size_t line_start_ = 0;
};

/// Keeps nothing, and explains the first syntax error.
class JsonSyntax : public nlohmann::json::json_sax_t {
 public:
  JsonSyntax(std::string_view content, std::string path)
      : content_(content), path_(std::move(path)) {}

  void parse() {
    nlohmann::json::sax_parse(content_, this, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& /*name*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return true; }
  bool start_array(std::size_t /*size*/) override { return true; }
  bool end_object() override { return true; }
  bool end_array() override { return true; }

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
  std::string_view content_;
  std::string path_;
};

class JsonEvents final : public JsonSyntax {
 public:
  JsonEvents(std::string_view content, const std::string& path)
      : JsonSyntax(content, path), tokens_(content, path), builder_(path) {}
  Config take() { return builder_.take(); }

  bool null() override {
    tokens_.next();
    builder_.add({.place = tokens_.place()});
    return true;
  }
  bool boolean(bool /*value*/) override { return add(tokens_.next()); }
  bool number_integer(number_integer_t value) override { return add_parsed(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override {
    return add_parsed(std::to_string(value));
  }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return add(tokens_.next());
  }
  bool string(string_t& value) override { return add_parsed(value); }
  bool key(string_t& name) override {
    tokens_.next();
    builder_.key(name, tokens_.place());
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(Config::Shape::map); }
  bool start_array(std::size_t /*size*/) override { return open(Config::Shape::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

 private:
  bool add(std::string_view text) {
    builder_.add(
        {.shape = Config::Shape::scalar, .place = tokens_.place(), .scalar = std::string(text)});
    return true;
  }
  bool add_parsed(std::string_view text) {
    tokens_.next();
    return add(text);
  }
  bool open(Config::Shape shape) {
    tokens_.next();
    builder_.open(shape, tokens_.place());
    return true;
  }
  bool close() {
    tokens_.next();
    builder_.close();
    return true;
  }

  TokenFollower tokens_;
  ConfigBuilder builder_;
};

}  // namespace

Config parse_json(std::string_view content, const std::string& path) {
  std::string text(content);
  normalise_encoding(text);
  if (trim(text).empty()) {
    refuse(path, "the file is empty", "write a JSON document into it");
  }
  JsonEvents events(text, path);
  events.parse();
  return events.take();
}

void check_json_syntax(std::string_view content, const std::string& path) {
  JsonSyntax(content, path).parse();
}

Config read_json(const std::string& path) {
  return parse_json(read_text_file(path, config_size_limit), path);
}

}  // namespace rankcast
