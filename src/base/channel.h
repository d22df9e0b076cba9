#pragma once

#include <cstdint>

namespace rankcast {

// A connection's channel can also pin it to one of the switched paths between its ends, which are
// numbered from 1. With route 0 the router chooses.

inline constexpr std::uint32_t channels_per_route = 1U << 16;

constexpr std::uint32_t pinned_channel(std::uint32_t channel, std::uint32_t route) {
  return route * channels_per_route + channel;
}
constexpr std::uint32_t plain_channel(std::uint32_t channel) {
  return channel % channels_per_route;
}
constexpr std::uint32_t pinned_route(std::uint32_t channel) { return channel / channels_per_route; }

}  // namespace rankcast
