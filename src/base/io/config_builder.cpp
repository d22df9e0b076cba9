#include "base/io/config_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace rankcast {

std::string comparable_key(std::string_view key) {
  return key.size() == 1 ? std::string(key) : normalized_name(key);
}

ConfigBuilder::ConfigBuilder(const std::string& path) : root_{.place = path + ":1:1"} {}

bool ConfigBuilder::expects_key() const {
  return !levels_.empty() && levels_.back().value.shape == Config::Shape::map &&
         !levels_.back().next_entry;
}

void ConfigBuilder::key(std::string name, std::string place) {
  const auto [earlier, is_new] = levels_.back().places.emplace(comparable_key(name), place);
  if (!is_new) {
    refuse(place, "the key " + quote(name) + " occurs twice, first at " + earlier->second,
           "remove one of them");
  }
  levels_.back().next_entry = Config{.place = std::move(place), .key = std::move(name)};
}

void ConfigBuilder::name(Config& value) const {
  if (expects_key()) {
    refuse(value.place, "a key is empty, a list or a map", "write a name before the colon");
  }
  if (levels_.empty()) {
    return;
  }
  const Level& level = levels_.back();
  value.key = level.next_entry ? level.next_entry->key : level.value.key;
  if (level.next_entry) {
    value.place = level.next_entry->place;
  }
}

const Config& ConfigBuilder::add(Config value) {
  name(value);
  if (levels_.empty()) {
    return root_ = std::move(value);
  }
  levels_.back().next_entry.reset();
  return levels_.back().value.children.emplace_back(std::move(value));
}

void ConfigBuilder::check_depth(std::size_t levels, const std::string& place) const {
  if (levels_.size() + levels > config_depth_limit) {
    refuse(place, fmt::format("values are nested more than {} deep", config_depth_limit),
           "check the brackets and indentation above this place");
  }
}

void ConfigBuilder::open(Config::Shape shape, std::string place) {
  check_depth(1, place);
  Config value{.shape = shape, .place = std::move(place)};
  name(value);
  levels_.push_back({.value = std::move(value)});
}

/// YAML's `<<: *defaults` supplies the keys that the map lacks.
void ConfigBuilder::apply_merge_key(Level& level) {
  std::vector<Config>& entries = level.value.children;
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [](const Config& entry) { return entry.key == "<<"; });
  if (level.value.shape != Config::Shape::map || found == entries.end()) {
    return;
  }
  const Config merged = std::move(*found);
  entries.erase(found);
  const bool several = merged.shape == Config::Shape::list;
  for (const Config& source : several ? std::span(merged.children) : std::span(&merged, 1)) {
    for (const Config& entry : source.entries()) {
      if (level.places.emplace(comparable_key(entry.key), entry.place).second) {
        entries.push_back(entry);
      }
    }
  }
}

const Config& ConfigBuilder::close() {
  Level level = std::move(levels_.back());
  levels_.pop_back();
  apply_merge_key(level);
  return add(std::move(level.value));
}

}  // namespace rankcast
