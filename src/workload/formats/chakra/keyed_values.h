#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "workload/attribute.h"
#include "workload/formats/chakra/keys.h"

namespace rankcast::chakra {

/// The attributes of one node that a simulation reads. Of several with one key, the last that has
/// a value counts.
class KeyedValues {
 public:
  static constexpr std::uint32_t bit_of(Key key) { return 1U << static_cast<unsigned>(key); }

  /// Keeps the memory.
  void clear() { named_ = valued_ = 0; }

  void assign(const Attributes& attributes) {
    clear();
    for (const Attribute& attribute : attributes) {
      if (const auto key = find_key(attribute.name)) {
        set(*key, attribute);
      }
    }
  }

  void set(Key key, const Attribute& attribute) {
    named_ |= bit_of(key);
    if (attribute.value.index() != 0) {
      set(key, attribute.value, attribute.type == "uint64");
    }
  }

  template <typename Value>
  void set(Key key, Value&& value, bool is_uint64) {
    named_ |= bit_of(key);
    valued_ |= bit_of(key);
    values_[static_cast<std::size_t>(key)] = std::forward<Value>(value);
    is_uint64_[static_cast<std::size_t>(key)] = is_uint64;
  }

  /// With a value or without.
  [[nodiscard]] bool names(Key key) const { return (named_ & bit_of(key)) != 0; }
  /// Null if the node has no value for it.
  [[nodiscard]] const AttributeValue* find(Key key) const {
    return (valued_ & bit_of(key)) != 0 ? &values_[static_cast<std::size_t>(key)] : nullptr;
  }
  [[nodiscard]] bool is_uint64(Key key) const { return is_uint64_[static_cast<std::size_t>(key)]; }

 private:
  std::uint32_t named_ = 0;
  std::uint32_t valued_ = 0;
  std::array<AttributeValue, key_names.size()> values_;
  std::array<bool, key_names.size()> is_uint64_{};
};

}  // namespace rankcast::chakra
