#include "engine/network/packet/arrival_sorter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

namespace rankcast::packet {
namespace {

constexpr std::size_t few = 6;
constexpr int index_bits = 7;
constexpr std::size_t most_ranked = std::size_t{1} << index_bits;

/// By how many bits a time within the window must be shifted to fit into `bits`.
int shift_to_fit(Time start, Time end, int bits) {
  const auto width =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>((end - start).count())));
  return std::max(0, width - bits);
}

}  // namespace

void ArrivalSorter::place_few(std::span<const Packet> packets) {
  std::array<Time, few> times{};
  for (std::size_t i = 0; i < few; ++i) {
    const Time time = packets[std::min(i, packets.size() - 1)].time;
    times[i] = i < packets.size() ? time : Time::max();
  }
  std::array<std::size_t, few> places{};
#pragma GCC unroll 6
  for (std::size_t i = 1; i < few; ++i) {
#pragma GCC unroll 6
    for (std::size_t j = 0; j < i; ++j) {
      const auto overtakes = static_cast<std::size_t>(times[i] < times[j]);
      places[j] += overtakes;
      places[i] += 1 - overtakes;
    }
  }
  for (std::size_t i = 0; i < packets.size(); ++i) {
    sorted_[places[i]] = packets[i];
  }
}

/// A packet's place is the number of smaller keys, which vector instructions count.
void ArrivalSorter::place_by_rank(std::span<const Packet> packets, Time start, Time end) {
  using Lanes = std::int32_t __attribute__((vector_size(16)));
  constexpr std::size_t block = 16;
  // NOLINTNEXTLINE(*-member-init): only what is written is used.
  std::array<std::int32_t, most_ranked + block> keys;
  const int shift = shift_to_fit(start, end, 31 - index_bits);
  const std::size_t count = packets.size();
  for (std::size_t i = 0; i < count; ++i) {
    const auto coarse = static_cast<std::size_t>((packets[i].time - start).count() >> shift);
    keys[i] = static_cast<std::int32_t>(coarse << index_bits | i);
  }
  std::fill_n(keys.begin() + static_cast<std::ptrdiff_t>(count), block, 0);
  for (std::size_t first = 0; first < count; first += block) {
    Lanes a, b, c, d;  // NOLINT(readability-isolate-declaration)
    std::memcpy(&a, &keys[first], sizeof a);
    std::memcpy(&b, &keys[first + 4], sizeof b);
    std::memcpy(&c, &keys[first + 8], sizeof c);
    std::memcpy(&d, &keys[first + 12], sizeof d);
    struct {
      Lanes a, b, c, d;
    } below{};
    for (std::size_t other = 0; other < count; ++other) {
      // A true comparison is -1.
      below.a -= a > keys[other];
      below.b -= b > keys[other];
      below.c -= c > keys[other];
      below.d -= d > keys[other];
    }
    const auto ranks = std::bit_cast<std::array<std::uint32_t, block>>(below);
    for (std::size_t i = first; i < std::min(count, first + block); ++i) {
      sorted_[ranks[i - first]] = packets[i];
    }
  }
}

void ArrivalSorter::place_by_bucket(std::span<const Packet> packets, Time start, Time end) {
  const int bits = static_cast<int>(std::bit_width(packets.size())) + 1;
  const int shift = shift_to_fit(start, end, bits);
  const auto bucket_of = [&](const Packet& packet) {
    return static_cast<std::size_t>((packet.time - start).count() >> shift);
  };
  bucket_starts_.assign(static_cast<std::size_t>((end - start).count() >> shift) + 2, 0);
  for (const Packet& packet : packets) {
    ++bucket_starts_[bucket_of(packet) + 1];
  }
  std::partial_sum(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
  for (const Packet& packet : packets) {
    sorted_[bucket_starts_[bucket_of(packet)]++] = packet;
  }
}

std::span<const Packet> ArrivalSorter::sort(std::span<const Packet> packets, Time start, Time end) {
  const auto precedes = [](const Packet& a, const Packet& b) { return arrives_before(a, b); };
  // An early exit would be mispredicted.
  bool is_in_order = true;
  for (std::size_t i = 1; i < packets.size(); ++i) {
    is_in_order &= packets[i - 1].time < packets[i].time;
  }
  if (is_in_order) {
    return packets;
  }
  const std::size_t count = packets.size();
  sorted_.resize(std::max(sorted_.size(), count));
  if (count <= few) {
    place_few(packets);
  } else if (count <= most_ranked) {
    place_by_rank(packets, start, end);
  } else {
    place_by_bucket(packets, start, end);
  }
  const std::span<Packet> sorted(sorted_.data(), count);
  std::size_t moves = 0;
  for (std::size_t i = 1; i < count; ++i) {
    if (!precedes(sorted[i], sorted[i - 1])) [[likely]] {
      continue;
    }
    const Packet early = sorted[i];
    std::size_t place = i;
    for (; place > 0 && precedes(early, sorted[place - 1]); --place, ++moves) {
      sorted[place] = sorted[place - 1];
    }
    sorted[place] = early;
    if (moves > 16 * count) {  // Many packets tie, as in a large incast.
      std::stable_sort(sorted.begin(), sorted.end(), precedes);
      break;
    }
  }
  return sorted;
}

}  // namespace rankcast::packet
