#pragma once

#include <algorithm>
#include <cstdint>
#include <queue>
#include <tuple>
#include <vector>

#include "plan/messaging.h"
#include "plan/synthesis/hops.h"

namespace rankcast::synthesis {

/// As in MSCCL's Simple protocol, so that a plan is timed alike before and after it is written.
inline constexpr plan::Messaging runtime_messaging = plan::messaging_of(plan::Protocol::simple);

/// A chunk is moved in tiles, and a plan runs once for each, so the search plans one tile.
struct Tiling {
  Tiling(Bytes whole, std::int64_t chunks) {
    const std::int64_t chunk = std::max<std::int64_t>(1, divide_rounding_up(whole.count(), chunks));
    tiles = divide_rounding_up(chunk, runtime_messaging.message_bytes.count());
    bytes = Bytes(divide_rounding_up(chunk, tiles));
  }

  std::int64_t tiles;
  Bytes bytes;
};

/// From the start of a message to its arrival.
inline Time duration_of(const Hop& hop, Bytes bytes) {
  return transfer_time(bytes, hop.bandwidth) + hop.latency;
}

/// From the start of a message to that of the next, with two under way at most.
inline Time interval_of(const Hop& hop, Bytes bytes) {
  return std::max(transfer_time(bytes, hop.bandwidth), duration_of(hop, bytes) / 2);
}

/// A set of small numbers that is emptied at each instant.
class Worklist {
 public:
  explicit Worklist(std::size_t size) : listed_(size) {}

  void add(std::uint32_t item) {
    if (listed_[item] == 0) {
      listed_[item] = 1;
      items_.push_back(item);
    }
  }
  std::vector<std::uint32_t>& items() { return items_; }
  void clear() {
    for (const std::uint32_t item : items_) {
      listed_[item] = 0;
    }
    items_.clear();
  }

 private:
  std::vector<std::uint8_t> listed_;
  std::vector<std::uint32_t> items_;
};

/// The messages under way in a search. Each has its hop to itself, at the hop's full bandwidth.
class Traffic {
 public:
  enum class Change : std::uint8_t { links_free, hop_free, arrival };
  struct Event {
    Time time;
    Change change;
    std::uint32_t hop;
    std::uint32_t cargo;

    bool operator<(const Event& other) const {
      return std::tie(other.time, other.hop, other.change) < std::tie(time, hop, change);
    }
  };

  explicit Traffic(const HopGraph& graph)
      : graph_(graph),
        busy_(graph.size()),
        used_(graph.cluster().links.size()),
        freed_(used_.size()) {}

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] bool idle(std::uint32_t hop) const { return busy_[hop] == 0; }
  [[nodiscard]] bool has_room(std::uint32_t hop) const {
    return idle(hop) && std::ranges::all_of(graph_[hop].shared, [&](LinkId link) {
             return used_[link.index()] + graph_[hop].bandwidth <= graph_.capacity(link);
           });
  }

  void occupy(std::uint32_t hop, Time on_links, Time interval) {
    busy_[hop] = 1;
    events_.push({now_ + interval, Change::hop_free, hop, 0});
    if (!graph_[hop].shared.empty()) {
      use_links(hop, 1);
      events_.push({now_ + on_links, Change::links_free, hop, 0});
    }
  }
  void deliver(std::uint32_t hop, Time duration, std::uint32_t cargo) {
    events_.push({now_ + duration, Change::arrival, hop, cargo});
  }

  /// Moves to the next instant. Calls `arrive(hop, cargo)` for its arrivals, and `wake(hop)` for
  /// the hops that may now have room. False if nothing is under way.
  template <typename Arrive, typename Wake>
  bool advance(const Arrive& arrive, const Wake& wake) {
    if (events_.empty()) {
      return false;
    }
    for (now_ = events_.top().time; !events_.empty() && events_.top().time == now_; events_.pop()) {
      const Event& event = events_.top();
      if (event.change == Change::arrival) {
        arrive(event.hop, event.cargo);
      } else if (event.change == Change::hop_free) {
        busy_[event.hop] = 0;
        wake(event.hop);
      } else {
        use_links(event.hop, -1);
        std::ranges::for_each(graph_[event.hop].shared,
                              [&](LinkId link) { freed_.add(link.index()); });
      }
    }
    for (const std::uint32_t link : freed_.items()) {
      std::ranges::for_each(graph_.users(LinkId(link)), wake);
    }
    freed_.clear();
    return true;
  }

 private:
  void use_links(std::uint32_t hop, int change) {
    for (const LinkId link : graph_[hop].shared) {
      used_[link.index()] += graph_[hop].bandwidth * change;
    }
  }

  const HopGraph& graph_;
  std::vector<std::uint8_t> busy_;
  std::vector<Rate> used_;
  Worklist freed_;
  std::priority_queue<Event> events_;
  Time now_;
};

}  // namespace rankcast::synthesis
