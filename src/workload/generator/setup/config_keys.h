#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "base/io/config.h"
#include "workload/generator/setup/checks.h"

namespace rankcast::generator {

/// Reads a model's configuration, by the first of several spellings that has a value.
class ConfigKeys {
 public:
  using Names = std::initializer_list<std::string_view>;

  explicit ConfigKeys(const Config& map) : map_(map) {}

  [[nodiscard]] const Config* find(Names names) const {
    for (const std::string_view name : names) {
      if (const Config* value = map_.find(name); value && value->shape != Config::Shape::null) {
        return value;
      }
    }
    return nullptr;
  }
  [[nodiscard]] std::int64_t size(Names names, std::int64_t otherwise = 0,
                                  std::int64_t most = largest_dimension) const {
    const Config* value = find(names);
    return value != nullptr ? value->integer(0, most) : otherwise;
  }
  [[nodiscard]] std::int64_t required(Names names, std::int64_t most = largest_dimension) const {
    const Config* value = find(names);
    return (value != nullptr ? *value : map_.at(*names.begin())).integer(1, most);
  }
  [[nodiscard]] bool is_on(Names names, bool otherwise) const {
    const Config* value = find(names);
    return value != nullptr ? value->boolean() : otherwise;
  }

 private:
  const Config& map_;
};

}  // namespace rankcast::generator
