#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

namespace rankcast {

/// The SplitMix64 finaliser: a bijection in which each input bit affects each output bit.
/// `Bits` is std::uint64_t, or a vector of them.
template <typename Bits = std::uint64_t>
[[gnu::always_inline]] constexpr Bits mix_bits(std::type_identity_t<Bits> x) {
  x = (x ^ (x >> 30)) * 0xbf58'476d'1ce4'e5b9;
  x = (x ^ (x >> 27)) * 0x94d0'49bb'1331'11eb;
  return x ^ (x >> 31);
}

/// Turns keyed_random(seed, keys...) into keyed_random(seed, keys..., key).
template <typename Bits>
[[gnu::always_inline]] constexpr Bits with_key(Bits random, std::uint64_t key) {
  constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
  return mix_bits<Bits>(random + (golden_ratio + key));
}

/// A random value that depends on its keys alone, so the order of draws cannot affect a result.
template <typename... Keys>
constexpr std::uint64_t keyed_random(std::uint64_t seed, Keys... keys) {
  std::uint64_t state = with_key(seed, 0);
  ((state = with_key(state, static_cast<std::uint64_t>(keys))), ...);
  return state;
}

/// Maps random bits to [0, 1).
constexpr double unit_interval(std::uint64_t bits) {
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

/// A seeded sequence that is the same with every standard library.
class Random {
 public:
  constexpr explicit Random(std::uint64_t seed) : seed_(seed) {}

  constexpr std::uint64_t bits() { return keyed_random(seed_, draws_++); }
  constexpr std::uint64_t below(std::uint64_t bound) { return bits() % bound; }
  /// Both ends are included.
  constexpr std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(below(static_cast<std::uint64_t>(high - low) + 1));
  }
  constexpr bool chance(double probability) { return unit_interval(bits()) < probability; }

  template <typename Sequence>
  constexpr void shuffle(Sequence& items) {
    for (auto size = items.size(); size > 1; --size) {
      std::swap(items[size - 1], items[below(size)]);
    }
  }

 private:
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
};

}  // namespace rankcast
