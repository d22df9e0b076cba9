#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/fast/communicators.h"
#include "engine/fast/memory_servers.h"
#include "engine/fast/messages.h"
#include "engine/fast/overlap_clocks.h"

namespace rankcast::engine {

/// Walks the ranks' graphs: releases nodes, runs the queues, and hands each node to its kind's
/// part.
class RankScheduler {
 public:
  RankScheduler(Context& context, Communicators& communicators, Messages& messages,
                MemoryServers& memory, OverlapClocks& overlap);

  void start_rank_program(RankProgramId rank_program);
  /// Frees the queues of the finished nodes and releases their successors, until none is left.
  void release_finished();
  /// Free queues take their next node. Returns whether any did.
  bool choose();

  /// A GPU node has reached its nominal end, and may be extended for its overlap.
  void end_slowed_compute(std::uint32_t compute);

  /// Loads what a node's end will touch. Thousands of ranks that drift apart outgrow the cache.
  /// It is always inlined, since g++ drops a call to a function that only prefetches.
  [[gnu::always_inline]] void prefetch(const Event& event) const {
    const bool slowed = event.kind == EventKind::slowed_compute_end;
    // The rank program's own number stands in for its rank, as it does in a batch run.
    if ((slowed || event.kind == EventKind::node_end) && event.subject < queues_.size()) {
      __builtin_prefetch(&context_.states[event.subject]);
      __builtin_prefetch(&queues_[event.subject]);
      if (slowed) {
        __builtin_prefetch(&slowed_[event.detail]);
        overlap_.prefetch(Rank(event.subject));
      }
    }
  }

 private:
  struct Ready {
    std::int32_t priority = 0;
    NodeRef ref;
  };
  /// Most lines hold at most one node, so the first is kept in place.
  struct Line {
    Ready first;
    std::uint32_t others = none;  ///< A heap in `heaps_`, kept once the line has needed one.
  };
  struct alignas(64) RankQueues {
    std::array<Line, 3> lines;
    std::array<bool, 3> busy{};
    bool must_choose = false;
  };
  struct SlowedCompute {
    NodeRef ref;
    CollectiveOverlap overlap_at_start;
  };

  static bool goes_later(const Ready& a, const Ready& b);

  void make_ready(NodeRef ref);
  void join_line(Line& line, Ready ready);
  NodeRef take_first(Line& line);
  void ask_to_choose(Rank rank);
  void begin(NodeRef ref);
  void begin_compute(NodeRef ref);
  void run_for(NodeRef ref, Time duration);

  Context& context_;
  Communicators& communicators_;
  Messages& messages_;
  MemoryServers& memory_;
  OverlapClocks& overlap_;
  std::vector<RankQueues> queues_;
  std::vector<std::vector<Ready>> heaps_;
  std::vector<Rank> choosing_;
  std::vector<NodeRef> releasing_;
  Pool<SlowedCompute> slowed_;
};

}  // namespace rankcast::engine
