#pragma once

#include <cstdint>
#include <map>

namespace rankcast::engine {

/// Numbers distinct values from 0, in the order in which they are first seen.
template <typename Value>
class Numbering {
 public:
  std::uint32_t operator()(const Value& value) {
    return numbers_.try_emplace(value, size()).first->second;
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(numbers_.size()); }

 private:
  std::map<Value, std::uint32_t> numbers_;
};

}  // namespace rankcast::engine
