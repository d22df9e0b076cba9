#include "results/analysis/path_tracker.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "engine/contract/swept_run.h"
#include "results/analysis/prefetch.h"
#include "results/analysis/run_view.h"

namespace rankcast {
namespace {

/// An index into the pool of chains. Chain 0 is the empty one.
using ChainId = std::uint32_t;

/// A path from time zero. Its GPU compute is whatever `spent` leaves of its length, so a compute
/// node hands its chain on unchanged, and most events allocate nothing.
struct Chain {
  std::array<Time, 5> spent;  ///< By PathPart.
  PathSegment last;
  ChainId previous = 0;

  [[nodiscard]] Time communication() const {
    return spent[static_cast<std::size_t>(PathPart::collective)] +
           spent[static_cast<std::size_t>(PathPart::p2p)];
  }
};

constexpr std::uint64_t no_running_node = ~std::uint64_t{0};

/// A node that has started, and the chain that ends at `start`.
struct RunningNode {
  std::uint64_t key = no_running_node;
  Time start;
  ChainId chain = 0;
  GroupId group;
};

/// One cache line. It holds the newest running node of each sort; older ones move to a table.
struct alignas(64) RankChain {
  Time latest;
  ChainId chain = 0;
  std::array<RunningNode, 2> running;  ///< Compute, and anything else.
};

PathPart part_of(NodeKind kind, bool on_cpu) {
  switch (kind) {
    case NodeKind::collective:
      return PathPart::collective;
    case NodeKind::send:
    case NodeKind::receive:
      return PathPart::p2p;
    case NodeKind::memory_load:
    case NodeKind::memory_store:
      return PathPart::memory;
    default:
      return on_cpu ? PathPart::cpu : PathPart::compute;
  }
}

}  // namespace

class PathTracker::State {
 public:
  State(std::size_t ranks, PathOptions options)
      : options_(options), ranks_(ranks), chains_(1), keep_segments_(options.most_segments > 0) {}

  void observe(std::span<const NodeEvent> events) {
    if (chains_.size() > collect_at_) {
      collect_garbage();
    }
    prefetch_ranks(events, ranks_);
    for (const NodeEvent& event : events) {
      RankChain& rank = ranks_[event.rank.index()];
      if (event.phase == NodePhase::finished) {
        finish(rank, event);
      } else if (event.phase == NodePhase::started) {
        start(rank, event);
      } else if (event.time != rank.latest) {
        idle_until(rank, event);
      }
    }
  }

  /// The cause is the last member to arrive or, if all were there, the one that has just been
  /// freed.
  void start_collective(const CollectiveStart& event) {
    const bool just_reached = std::ranges::find(event.reached, event.time) != event.reached.end();
    std::optional<ChainId> cause;
    for (std::size_t member = 0; member < event.members.size(); ++member) {
      const RankChain& rank = ranks_[event.members[member].index()];
      const bool candidate =
          rank.latest == event.time && (!just_reached || event.reached[member] == event.time);
      if (candidate && (!cause || wins(rank.chain, *cause))) {
        cause = rank.chain;
      }
    }
    for (std::size_t member = 0; member < event.members.size(); ++member) {
      if (RunningNode* node = find(event.members[member], event.nodes[member])) {
        node->group = event.group;
        if (cause) {
          node->start = event.time;
          node->chain = *cause;
        }
      }
    }
  }

  void deliver(const MessageEvent& event) {
    if (!event.receive.rank_program.valid()) {
      return;
    }
    const RunningNode* send = find(event.from, event.send);
    RunningNode* receive = find(event.to, event.receive);
    if (send != nullptr && receive != nullptr) {
      receive->start = send->start;
      receive->chain = send->chain;
    }
  }

  /// A swept run has no events, so the chains are found backwards from its end.
  void trace(SweptRun& run) {
    for (const RankNode last : run.last_nodes()) {
      const ChainId chain = trace_back(run, last);
      RankChain& rank = ranks_[last.rank.index()];
      if (rank.latest != run.finish() || wins(chain, rank.chain)) {
        rank.latest = run.finish();
        rank.chain = chain;
      }
    }
  }

  [[nodiscard]] TrackedPath path() const {
    Time finish;
    ChainId last = 0;
    for (const RankChain& rank : ranks_) {
      if (rank.latest > finish || (rank.latest == finish && wins(rank.chain, last))) {
        finish = rank.latest;
        last = rank.chain;
      }
    }
    const auto& spent = chains_[last].spent;
    TrackedPath path;
    std::ranges::copy(spent, path.split.begin());
    path.split.back() = finish - std::accumulate(spent.begin(), spent.end(), Time());
    if (keep_segments_) {
      path.segments.emplace();
      for (ChainId chain = last; chain != 0; chain = chains_[chain].previous) {
        path.segments->push_back(chains_[chain].last);
      }
      std::ranges::reverse(*path.segments);
    }
    return path;
  }

 private:
  static std::uint64_t traced_key(RankNode node) {
    return key_of({RankProgramId(node.rank.index()), node.index});
  }

  ChainId trace_back(SweptRun& run, RankNode last) {
    std::vector<RankNode> stack{last};
    std::vector<RankNode> causes;
    while (!stack.empty()) {
      const RankNode node = stack.back();
      const std::size_t depth = stack.size();
      const Time start = run.causes_of(node, causes);
      std::optional<ChainId> best;
      for (const RankNode cause : causes) {
        const auto known = traced_.find(traced_key(cause));
        if (known == traced_.end()) {
          stack.push_back(cause);
        } else if (!best || wins(known->second, *best)) {
          best = known->second;
        }
      }
      if (stack.size() == depth) {
        traced_.emplace(traced_key(node), extend_by(run.node(node), node.rank, start, best));
        stack.pop_back();
      }
    }
    return traced_.at(traced_key(last));
  }

  ChainId extend_by(const SweptNode& node, Rank rank, Time start, std::optional<ChainId> cause) {
    if (!cause) {
      cause = start == Time() ? 0 : extend(0, {.end = start, .rank = rank});
    }
    const PathPart part = part_of(node.node->kind, node.node->on_cpu);
    if (node.end == start || node.node->kind == NodeKind::marker ||
        (part == PathPart::compute && !keeps_compute())) {
      return *cause;
    }
    return extend(*cause, {start, node.end, node.node, rank, node.group, part});
  }

  void idle_until(RankChain& rank, const NodeEvent& event) {
    rank.chain = extend(rank.chain, {.start = rank.latest, .end = event.time, .rank = event.rank});
    rank.latest = event.time;
  }

  /// A node that waits starts for a cause on another rank, which a later event names. Until then
  /// it counts as having run since the rank's latest event.
  void start(RankChain& rank, const NodeEvent& event) {
    RunningNode node{.key = key_of(event), .start = rank.latest, .chain = rank.chain};
    if (event.time != rank.latest) {
      if (part_of(event.kind, event.on_cpu) == PathPart::memory && served_ == event.time) {
        node.start = served_;
        node.chain = served_chain_;
      } else if (event.kind == NodeKind::compute || event.kind == NodeKind::send ||
                 event.kind == NodeKind::marker) {
        idle_until(rank, event);
        node.start = rank.latest;
        node.chain = rank.chain;
      }
    }
    if (event.kind == NodeKind::marker) {
      return;
    }
    RunningNode& slot = rank.running[event.kind == NodeKind::compute ? 0 : 1];
    if (slot.key != no_running_node) {
      older_.emplace(slot.key, slot);
    }
    slot = node;
  }

  void finish(RankChain& rank, const NodeEvent& event) {
    if (event.kind == NodeKind::marker) {
      return;
    }
    const RunningNode node = take(rank, event);
    const PathPart part = part_of(event.kind, event.on_cpu);
    ChainId chain = node.chain;
    if (event.time != node.start && (part != PathPart::compute || keeps_compute())) {
      chain = extend(chain, {node.start, event.time, event.node, event.rank, node.group, part});
    }
    if (event.time != rank.latest || wins(chain, rank.chain)) {
      rank.latest = event.time;
      rank.chain = chain;
    }
    if (part == PathPart::memory && (event.time != served_ || wins(chain, served_chain_))) {
      served_ = event.time;
      served_chain_ = chain;
    }
  }

  RunningNode take(RankChain& rank, const NodeEvent& event) {
    RunningNode& slot = rank.running[event.kind == NodeKind::compute ? 0 : 1];
    if (slot.key == key_of(event)) {
      slot.key = no_running_node;
      return slot;
    }
    const RunningNode node = older_.at(key_of(event));
    older_.erase(node.key);
    return node;
  }

  /// Null if the node, which is not a compute node, is not running.
  RunningNode* find(Rank rank, NodeRef node) {
    RunningNode& slot = ranks_[rank.index()].running[1];
    if (slot.key == key_of(node)) {
      return &slot;
    }
    const auto older = older_.find(key_of(node));
    return older == older_.end() ? nullptr : &older.value();
  }

  [[nodiscard]] bool keeps_compute() const { return options_.keep_compute && keep_segments_; }

  /// Between chains of equal length. It reads their contents, so the order of events is no factor.
  [[nodiscard]] bool wins(ChainId a, ChainId b) const {
    if (a == b) {
      return false;
    }
    const Time first = chains_[a].communication();
    const Time second = chains_[b].communication();
    if (first != second || chains_[a].spent != chains_[b].spent) {
      return std::tie(first, chains_[a].spent) < std::tie(second, chains_[b].spent);
    }
    return chains_[a].last.group < chains_[b].last.group;
  }

  ChainId extend(ChainId previous, const PathSegment& segment) {
    // The members of a collective mostly finish together, and can share one chain.
    if (const PathSegment& newest = chains_.back().last;
        segment.part == PathPart::collective && !keeps_compute() && previous == newest_parent_ &&
        newest.group == segment.group && newest.start == segment.start &&
        newest.end == segment.end && newest.part == segment.part) {
      return static_cast<ChainId>(chains_.size() - 1);
    }
    Chain chain{chains_[previous].spent, segment, keep_segments_ ? previous : 0};
    if (segment.part != PathPart::compute) {
      chain.spent[static_cast<std::size_t>(segment.part)] += segment.end - segment.start;
    }
    chains_.push_back(chain);
    newest_parent_ = previous;
    return static_cast<ChainId>(chains_.size() - 1);
  }

  template <typename Visit>
  void for_each_root(Visit visit) {
    for (RankChain& rank : ranks_) {
      visit(rank.chain);
      for (RunningNode& node : rank.running) {
        if (node.key != no_running_node) {
          visit(node.chain);
        }
      }
    }
    for (auto entry = older_.begin(); entry != older_.end(); ++entry) {
      visit(entry.value().chain);
    }
    visit(served_chain_);
  }

  /// Drops the chains that nothing can extend any more. Parents precede their children.
  void collect_garbage() {
    constexpr ChainId dead = ~ChainId{0};
    std::vector<ChainId> moved(chains_.size(), dead);
    moved[0] = 0;
    for_each_root([&](ChainId chain) {
      for (; moved[chain] == dead; chain = chains_[chain].previous) {
        moved[chain] = 0;
      }
    });
    const auto dead_count = static_cast<std::size_t>(std::ranges::count(moved, dead));
    keep_segments_ = keep_segments_ && chains_.size() - dead_count <= options_.most_segments;

    ChainId live = 1;
    for (std::size_t chain = 1; chain < chains_.size(); ++chain) {
      if (moved[chain] != dead) {
        chains_[live] = chains_[chain];
        chains_[live].previous = keep_segments_ ? moved[chains_[live].previous] : 0;
        moved[chain] = live++;
      }
    }
    chains_.resize(live);
    for_each_root([&](ChainId& chain) { chain = moved[chain]; });
    newest_parent_ = dead;
    collect_at_ = 2 * (chains_.size() + ranks_.size()) + 64;
  }

  PathOptions options_;
  std::vector<RankChain> ranks_;
  tsl::robin_map<std::uint64_t, RunningNode, KeyHash> older_;
  tsl::robin_map<std::uint64_t, ChainId, KeyHash> traced_;
  std::vector<Chain> chains_;
  bool keep_segments_;
  ChainId newest_parent_ = 0;
  std::size_t collect_at_ = 0;
  Time served_;  ///< When a memory access last finished.
  ChainId served_chain_ = 0;
};

PathTracker::PathTracker(std::size_t ranks, PathOptions options)
    : state_(std::make_unique<State>(ranks, options)) {}

PathTracker::~PathTracker() = default;

void PathTracker::on_nodes(std::span<const NodeEvent> events) { state_->observe(events); }

void PathTracker::on_collective_start(const CollectiveStart& event) {
  if (!event.nodes.empty()) {
    state_->start_collective(event);
  }
}

void PathTracker::on_message(const MessageEvent& event) { state_->deliver(event); }

void PathTracker::on_sweep(const std::shared_ptr<SweptRun>& run) { state_->trace(*run); }

TrackedPath PathTracker::path() const { return state_->path(); }

}  // namespace rankcast
