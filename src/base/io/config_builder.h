#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/io/config.h"

namespace rankcast {

inline constexpr std::size_t config_size_limit = std::size_t{256} << 20;
inline constexpr std::size_t config_depth_limit = 64;

/// normalized_name, except that one letter keeps its case: ASTRA-sim has both "g" and "G".
std::string comparable_key(std::string_view key);

/// Assembles a Config from a parser's events. An entry of a map takes the place of its key.
class ConfigBuilder {
 public:
  explicit ConfigBuilder(const std::string& path);

  [[nodiscard]] bool expects_key() const;
  void key(std::string name, std::string place);
  /// Adds a finished value, and returns it where it then lies.
  const Config& add(Config value);
  void open(Config::Shape shape, std::string place);
  /// Returns the list or map that has ended.
  const Config& close();
  /// Refuses a value at `place` that has this many levels, if that is too deep here.
  void check_depth(std::size_t levels, const std::string& place) const;

  Config take() { return std::move(root_); }

 private:
  struct Level {
    Config value;
    std::optional<Config> next_entry;  ///< A key that awaits its value.
    std::unordered_map<std::string, std::string>
        places;  ///< Of the keys so far, by normalized name.
  };

  void name(Config& value) const;
  static void apply_merge_key(Level& level);

  std::vector<Level> levels_;
  Config root_;
};

}  // namespace rankcast
