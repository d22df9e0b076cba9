#include "compat/nccl/server/data/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <type_traits>

namespace rankcast::live {
namespace {

template <typename Number>
struct Native {
  using Stored = Number;
  using Value = Number;

  static Value decode(Stored stored) { return stored; }
  static Stored encode(Value value) { return value; }
};

/// A floating type narrower than float. `largest` is the bit pattern of its largest finite value.
/// The 8-bit types saturate there, as CUDA's conversions do.
template <typename Bits, int mantissa, std::uint32_t largest>
struct Narrow {
  using Stored = Bits;
  using Value = float;

  static constexpr std::uint32_t sign = 1U << (8 * sizeof(Bits) - 1);
  static constexpr std::uint32_t bias = (sign >> mantissa) / 2 - 1;
  static constexpr int dropped = 23 - mantissa;
  static constexpr std::uint32_t rebias = (127 - bias) << mantissa;
  static constexpr int subnormal_exponent = 1 - static_cast<int>(bias) - mantissa;

  static Value decode(Stored stored) {
    const std::uint32_t size = stored & (sign - 1);
    float value = std::bit_cast<float>((size + rebias) << dropped);
    if (size > largest) {
      value = size % (1U << mantissa) == 0 ? std::numeric_limits<float>::infinity()
                                           : std::numeric_limits<float>::quiet_NaN();
    } else if (size < 1U << mantissa) {
      value = size == 0 ? 0 : std::ldexp(static_cast<float>(size), subnormal_exponent);
    }
    return (stored & sign) != 0 ? -value : value;
  }

  static Stored encode(Value value) {
    if (std::isnan(value)) {
      return sign - 1;
    }
    const auto bits = std::bit_cast<std::uint32_t>(std::abs(value));
    std::uint32_t size = 0;
    if (bits >> 23 > 127 - bias) {
      const std::uint32_t rounding = (1U << (dropped - 1)) - 1 + (bits >> dropped & 1);
      size =
          std::min(((bits + rounding) >> dropped) - rebias, largest + (sizeof(Bits) > 1 ? 1 : 0));
    } else if (bits != 0) {
      size = std::lrint(std::ldexp(std::abs(value), -subnormal_exponent));
    }
    return size | (std::signbit(value) ? sign : 0);
  }
};

template <typename Visit>
void with_format(wire::Type type, const Visit& visit) {
  using enum wire::Type;
  switch (type) {
    case i8:
      return visit(Native<std::int8_t>());
    case u8:
      return visit(Native<std::uint8_t>());
    case i32:
      return visit(Native<std::int32_t>());
    case u32:
      return visit(Native<std::uint32_t>());
    case i64:
      return visit(Native<std::int64_t>());
    case u64:
      return visit(Native<std::uint64_t>());
    case f16:
      return visit(Narrow<std::uint16_t, 10, 0x7bff>());
    case f32:
      return visit(Native<float>());
    case f64:
      return visit(Native<double>());
    case bf16:
      return visit(Narrow<std::uint16_t, 7, 0x7f7f>());
    case e4m3:
      return visit(Narrow<std::uint8_t, 3, 0x7e>());
    case e5m2:
      return visit(Narrow<std::uint8_t, 2, 0x7b>());
  }
}

/// Buffers need not be aligned.
template <typename Format>
typename Format::Value element_at(const void* values, std::size_t index) {
  typename Format::Stored stored{};
  std::memcpy(&stored, static_cast<const std::byte*>(values) + index * sizeof stored,
              sizeof stored);
  return Format::decode(stored);
}

template <typename Format, typename Change>
void change_each(std::byte* values, std::size_t elements, const Change& change) {
  for (std::size_t i = 0; i < elements; ++i) {
    const auto stored = Format::encode(change(element_at<Format>(values, i), i));
    std::memcpy(values + i * sizeof stored, &stored, sizeof stored);
  }
}

template <typename Value, typename Operator>
Value wrapping(Value a, Value b, Operator apply) {
  if constexpr (std::is_integral_v<Value>) {
    return static_cast<Value>(apply(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)));
  } else {
    return apply(a, b);
  }
}

}  // namespace

void combine(wire::Type type, wire::Reduction reduction, std::byte* sum, const std::byte* term,
             std::size_t elements) {
  with_format(type, [&]<typename Format>(Format) {
    using Value = typename Format::Value;
    const auto with = [&](auto apply) {
      change_each<Format>(sum, elements, [term, apply](Value a, std::size_t i) {
        return apply(a, element_at<Format>(term, i));
      });
    };
    // Of a number and a NaN, the maximum and the minimum are the number.
    if (reduction == wire::Reduction::max) {
      with([](Value a, Value b) { return b > a || std::isnan(a) ? b : a; });
    } else if (reduction == wire::Reduction::min) {
      with([](Value a, Value b) { return b < a || std::isnan(a) ? b : a; });
    } else if (reduction == wire::Reduction::product) {
      with([](Value a, Value b) { return wrapping(a, b, std::multiplies()); });
    } else {
      with([](Value a, Value b) { return wrapping(a, b, std::plus()); });
    }
  });
}

void multiply(wire::Type type, std::byte* values, std::uint64_t factor, std::size_t elements) {
  with_format(type, [&]<typename Format>(Format) {
    const auto by = element_at<Format>(&factor, 0);
    change_each<Format>(values, elements, [by](auto value, std::size_t) {
      return wrapping(value, by, std::multiplies());
    });
  });
}

void divide(wire::Type type, std::byte* values, std::uint32_t divisor, std::size_t elements) {
  with_format(type, [&]<typename Format>(Format) {
    change_each<Format>(values, elements, [divisor](auto value, std::size_t) {
      return static_cast<typename Format::Value>(value / std::int64_t{divisor});
    });
  });
}

std::uint64_t reciprocal(wire::Type type, std::uint32_t n) {
  std::uint64_t bits = 0;
  with_format(type, [&]<typename Format>(Format) {
    const auto stored = Format::encode(static_cast<typename Format::Value>(1.0 / n));
    std::memcpy(&bits, &stored, sizeof stored);
  });
  return bits;
}

}  // namespace rankcast::live
