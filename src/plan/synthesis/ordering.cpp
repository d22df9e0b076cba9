#include "plan/synthesis/ordering.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "plan/synthesis/traffic.h"

namespace rankcast::synthesis {
namespace {

constexpr std::uint32_t no_leg = 0xffff'ffff;

/// One chunk on one hop.
struct Leg {
  std::uint32_t hop = 0;
  std::uint32_t chunk = 0;
  std::uint32_t first_child = no_leg;
  std::uint32_t next_sibling = no_leg;
  Time urgency;
  bool started = false;
};

class Orderer {
 public:
  Orderer(const HopGraph& graph, Bytes bytes, const OrderingStyle& style)
      : graph_(graph),
        bytes_(bytes),
        style_(style),
        traffic_(graph),
        waiting_(graph.size()),
        ready_(graph.size()),
        feeder_(graph.ranks(), no_leg) {
    for (const Hop& hop : graph.hops()) {
      durations_.push_back(duration_of(hop, bytes));
      intervals_.push_back(interval_of(hop, bytes));
    }
  }

  void add(const ChunkRoute& route) {
    const auto first = static_cast<std::uint32_t>(legs_.size());
    for (const std::uint32_t hop : route.hops) {
      feeder_[graph_[hop].to] = legs_.size();
      legs_.push_back({hop, route.chunk});
    }
    // Backwards, so that a leg's urgency holds its children's longest path when it is reached.
    for (auto leg = static_cast<std::uint32_t>(legs_.size()); leg-- > first;) {
      const Hop& hop = graph_[legs_[leg].hop];
      const Time remaining = legs_[leg].urgency + durations_[legs_[leg].hop];
      legs_[leg].urgency = remaining - route.deferral;
      if (const std::uint32_t parent = feeder_[hop.from]; parent != no_leg && parent >= first) {
        legs_[leg].next_sibling = std::exchange(legs_[parent].first_child, leg);
        legs_[parent].urgency = std::max(legs_[parent].urgency, remaining);
      } else {
        const auto& gpus = graph_.cluster().gpus;
        if (style_.own_chunks_first && gpus[hop.from].node != gpus[hop.to].node) {
          legs_[leg].urgency = time_limit;
        }
        release(leg);
      }
    }
  }

  std::vector<Transfer> run() {
    transfers_.reserve(legs_.size());
    do {
      start_transfers();
    } while (
        traffic_.advance([&](std::uint32_t /*hop*/, std::uint32_t leg) { release_children(leg); },
                         [&](std::uint32_t hop) { ready_.add(hop); }));
    return std::move(transfers_);
  }

  [[nodiscard]] Time finish() const { return traffic_.now(); }

 private:
  /// For a heap whose top is the most urgent leg, and among equals the lowest chunk.
  [[nodiscard]] auto less_urgent() const {
    return [this](std::uint32_t a, std::uint32_t b) {
      return std::tie(legs_[a].urgency, legs_[b].chunk) <
             std::tie(legs_[b].urgency, legs_[a].chunk);
    };
  }

  void release(std::uint32_t leg) {
    std::vector<std::uint32_t>& queue = waiting_[legs_[leg].hop];
    queue.push_back(leg);
    std::ranges::push_heap(queue, less_urgent());
    ready_.add(legs_[leg].hop);
    if (style_.batch > 1) {
      by_chunk_.emplace(legs_[leg].hop, legs_[leg].chunk, leg);
    }
  }

  void release_children(std::uint32_t parent) {
    for (auto leg = legs_[parent].first_child; leg != no_leg; leg = legs_[leg].next_sibling) {
      release(leg);
    }
  }

  void start_transfers() {
    contenders_.clear();
    for (const std::uint32_t hop : ready_.items()) {
      if (!waiting_[hop].empty() && traffic_.has_room(hop)) {
        // Equal contenders go by their offset, which staggers the ranks on a switch.
        const auto offset = (graph_[hop].to + graph_.ranks() - graph_[hop].from) % graph_.ranks();
        contenders_.emplace_back(Time() - legs_[waiting_[hop].front()].urgency, offset, hop);
      }
    }
    ready_.clear();
    std::ranges::sort(contenders_);
    for (const auto& [urgency, offset, hop] : contenders_) {
      if (traffic_.has_room(hop)) {
        start(hop);
      }
    }
  }

  void start(std::uint32_t hop) {
    std::vector<std::uint32_t>& queue = waiting_[hop];
    batch_.assign(1, queue.front());
    if (style_.batch > 1) {
      gather_batch(hop, queue.front());
    }
    const Bytes bytes = bytes_ * std::ssize(batch_);
    const bool single = batch_.size() == 1;
    const Time duration = single ? durations_[hop] : duration_of(graph_[hop], bytes);
    traffic_.occupy(hop, duration - graph_[hop].latency,
                    single ? intervals_[hop] : interval_of(graph_[hop], bytes));
    for (const std::uint32_t leg : batch_) {
      legs_[leg].started = true;
      traffic_.deliver(hop, duration, leg);
    }
    transfers_.push_back(
        {hop, legs_[batch_.front()].chunk, static_cast<std::uint32_t>(batch_.size())});
    while (!queue.empty() && legs_[queue.front()].started) {
      std::ranges::pop_heap(queue, less_urgent());
      queue.pop_back();
    }
  }

  /// Widens the batch to the waiting chunks on either side of the leg's.
  void gather_batch(std::uint32_t hop, std::uint32_t leg) {
    const auto follows = [](const auto& a, const auto& b) {
      return std::get<0>(a) == std::get<0>(b) && std::get<1>(a) + 1 == std::get<1>(b);
    };
    auto first = by_chunk_.find({hop, legs_[leg].chunk, leg});
    auto end = std::next(first);
    std::uint32_t size = 1;
    for (; size < style_.batch && end != by_chunk_.end() && follows(*std::prev(end), *end);
         ++size) {
      ++end;
    }
    for (; size < style_.batch && first != by_chunk_.begin() && follows(*std::prev(first), *first);
         ++size) {
      --first;
    }
    batch_.clear();
    for (; first != end; first = by_chunk_.erase(first)) {
      batch_.push_back(std::get<2>(*first));
    }
  }

  const HopGraph& graph_;
  Bytes bytes_;
  OrderingStyle style_;
  std::vector<Time> durations_;
  std::vector<Time> intervals_;
  Traffic traffic_;
  std::vector<Leg> legs_;
  std::vector<std::vector<std::uint32_t>> waiting_;  ///< By hop, a heap of legs.
  /// The waiting legs as (hop, chunk, leg), kept only for batching.
  std::set<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>> by_chunk_;
  Worklist ready_;
  std::vector<std::uint32_t> feeder_;  ///< By rank: the latest leg that ends there.
  std::vector<std::tuple<Time, std::uint32_t, std::uint32_t>> contenders_;
  std::vector<std::uint32_t> batch_;
  std::vector<Transfer> transfers_;
};

}  // namespace

Timetable order_routes(std::shared_ptr<const HopGraph> graph, std::span<const ChunkRoute> routes,
                       Bytes bytes, const OrderingStyle& style) {
  Orderer orderer(*graph, bytes, style);
  for (const ChunkRoute& route : routes) {
    orderer.add(route);
  }
  std::vector<Transfer> transfers = orderer.run();
  return {std::move(graph), std::move(transfers), orderer.finish()};
}

}  // namespace rankcast::synthesis
