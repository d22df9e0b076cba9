#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace rankcast::chakra {

/// Finds the enumerator that has a name, mostly with one comparison. Every key of a trace is
/// looked up.
template <typename Enum, std::size_t count>
class NameTable {
 public:
  /// By enumerator. None is empty.
  constexpr explicit NameTable(const std::array<std::string_view, count>& names) : names_(names) {
    static_assert(count < slot_count / 2);
    for (std::size_t i = 0; i < count; ++i) {
      std::uint8_t slot = first_slot(names[i]);
      while (slots_[slot] != 0) {
        ++slot;
      }
      slots_[slot] = static_cast<std::uint8_t>(i + 1);
    }
  }

  [[nodiscard]] constexpr std::optional<Enum> find(std::string_view name) const {
    if (name.empty()) {
      return std::nullopt;
    }
    for (std::uint8_t slot = first_slot(name); slots_[slot] != 0; ++slot) {
      if (names_[slots_[slot] - 1] == name) {
        return static_cast<Enum>(slots_[slot] - 1);
      }
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t slot_count = 256;  ///< So that a slot's number wraps around.

  static constexpr std::uint8_t first_slot(std::string_view name) {
    const auto letter = [&](std::size_t i) -> std::size_t {
      return static_cast<unsigned char>(name[i]);
    };
    return static_cast<std::uint8_t>(name.size() * 33 + letter(0) * 9 +
                                     letter(name.size() / 2) * 5 + letter(name.size() - 1));
  }

  std::array<std::string_view, count> names_;
  std::array<std::uint8_t, slot_count> slots_{};  ///< One more than a name's position, or zero.
};

}  // namespace rankcast::chakra
