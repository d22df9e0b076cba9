#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "base/error.h"
#include "base/io/config.h"
#include "base/io/config_builder.h"
#include "base/io/input_file.h"
#include "base/text.h"

namespace rankcast {
namespace {

/// Aliases of aliases grow exponentially, so the memory of all their copies is bounded.
constexpr std::size_t alias_memory_limit = std::size_t{128} << 20;

std::string yaml_place(const std::string& path, const YAML::Mark& mark) {
  return fmt::format("{}:{}:{}", path, std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1);
}

/// Text that is copied from a web page has no-break spaces, which YAML takes for letters.
std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  std::string plain;
  for (auto at = text.find(no_break_space); at != std::string_view::npos;
       at = text.find(no_break_space)) {
    plain.append(text.substr(0, at)).append(" ");
    text.remove_prefix(at + no_break_space.size());
  }
  return plain.append(text);
}

class YamlEvents final : public YAML::EventHandler {
 public:
  explicit YamlEvents(const std::string& path) : path_(path), builder_(path) {}
  Config take() { return builder_.take(); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    remember(anchor, builder_.add({.place = yaml_place(path_, mark)}));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    Config value{.shape = Config::Shape::scalar, .place = yaml_place(path_, mark), .scalar = text};
    remember(anchor, value);
    add(std::move(value));
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const std::string place = yaml_place(path_, mark);
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) {
      refuse(place, "an alias refers to the value that holds it", "write the value out");
    }
    builder_.check_depth(charge(found->second, place), place);
    add(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Config::Shape::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Config::Shape::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  void add(Config value) {
    if (builder_.expects_key() && value.shape == Config::Shape::scalar) {
      builder_.key(std::move(value.scalar), std::move(value.place));
    } else {
      builder_.add(std::move(value));
    }
  }

  void open(Config::Shape shape, const YAML::Mark& mark, YAML::anchor_t anchor) {
    builder_.open(shape, yaml_place(path_, mark));
    open_anchors_.push_back(anchor);
  }

  void close() {
    remember(open_anchors_.back(), builder_.close());
    open_anchors_.pop_back();
  }

  void remember(YAML::anchor_t anchor, const Config& value) {
    if (anchor != YAML::NullAnchor) {
      charge(value, value.place);
      anchored_[anchor] = value;
    }
  }

  /// Counts a copy of `value` against the limit, and returns its depth.
  std::size_t charge(const Config& value, const std::string& place) {
    copied_ += sizeof(Config) + value.place.size() + value.key.size() + value.scalar.size();
    if (copied_ > alias_memory_limit) {
      refuse(place, fmt::format("aliases expand to more than {} MiB", alias_memory_limit >> 20),
             "use fewer aliases inside aliased values");
    }
    std::size_t depth = 0;
    for (const Config& child : value.children) {
      depth = std::max(depth, 1 + charge(child, place));
    }
    return depth;
  }

  std::string path_;
  ConfigBuilder builder_;
  std::vector<YAML::anchor_t> open_anchors_;
  std::map<YAML::anchor_t, Config> anchored_;
  std::size_t copied_ = 0;
};

}  // namespace

Config parse_yaml(std::string_view content, const std::string& path) {
  std::string text(content);
  normalise_encoding(text, path);
  std::istringstream stream(with_plain_spaces(text));
  Config result{.place = path + ":1:1"};
  try {
    YAML::Parser parser(stream);
    // On a stray comma yaml-cpp reports empty documents without end.
    for (int documents = 0;; ++documents) {
      YamlEvents events(path);
      if (!parser.HandleNextDocument(events)) {
        return result;
      }
      Config document = events.take();
      const bool empty = document.shape == Config::Shape::null;
      if ((!empty && result.shape != Config::Shape::null) || documents > 8) {
        refuse(document.place, "the file goes on after its first YAML document",
               "keep one document, and check the indentation and commas here");
      }
      if (!empty) {
        result = std::move(document);
      }
    }
  } catch (const YAML::Exception& error) {
    refuse(yaml_place(path, error.mark), "invalid YAML: " + error.msg,
           "check the brackets, quotes and indentation here; indent with spaces, not tabs");
  }
}

Config read_yaml(const std::string& path) {
  return parse_yaml(read_text_file(path, config_size_limit), path);
}

}  // namespace rankcast
