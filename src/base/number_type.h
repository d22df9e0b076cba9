#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rankcast {

/// Stored files hold these by position, so new ones go at the end.
enum class NumberType : std::uint8_t { fp4, fp8, int8, fp16, bf16, tf32, fp32, int32, fp64, int64 };

inline constexpr std::array<std::string_view, 10> number_type_names{
    "fp4", "fp8", "int8", "fp16", "bf16", "tf32", "fp32", "int32", "fp64", "int64"};

constexpr std::string_view name_of(NumberType type) {
  return number_type_names[static_cast<std::size_t>(type)];
}

/// As stored in memory.
constexpr int bits_of(NumberType type) {
  constexpr std::array<int, number_type_names.size()> bits{4, 8, 8, 16, 16, 32, 32, 32, 64, 64};
  return bits[static_cast<std::size_t>(type)];
}

/// The elements of a matrix. A trace may state only their size, which can be that of no type.
struct ElementType {
  constexpr ElementType() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a number type is the usual element.
  constexpr ElementType(NumberType type)
      : number(type), bits(static_cast<std::uint16_t>(bits_of(type))) {}

  /// Computes as the narrowest floating-point type that holds it. Zero computes in 16 bits.
  static constexpr ElementType of_bytes(std::int64_t bytes) {
    ElementType element = bytes == 1   ? NumberType::fp8
                          : bytes <= 2 ? NumberType::bf16
                          : bytes <= 4 ? NumberType::fp32
                                       : NumberType::fp64;
    element.bits = static_cast<std::uint16_t>(8 * bytes);
    return element;
  }
  static constexpr std::int64_t most_bytes = 1024;

  [[nodiscard]] constexpr double bytes() const { return bits / 8.0; }
  /// Whether its size in bytes says all that there is to say.
  [[nodiscard]] constexpr bool follows_from_size() const { return *this == of_bytes(bits / 8); }

  friend constexpr bool operator==(ElementType, ElementType) = default;

  NumberType number = NumberType::bf16;
  std::uint16_t bits = 16;
};

enum class ReduceOperator : std::uint8_t { sum, product, max, min, average };

}  // namespace rankcast
