#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "plan/proof/step_relations.h"

namespace rankcast::plan {

enum class MemoryModel : std::uint8_t {
  sequential,  ///< A lane's steps take effect in order, and every signal orders memory.
  fenced,      ///< Plan::needs_fences and relaxed signals count.
};

/// What precedes what in every schedule. It keeps only the edges and searches them on demand, since
/// a vector clock for each step would be quadratic. With a shared semaphore it may miss an order,
/// but it never claims a false one.
class OrderGraph {
 public:
  /// `order` is one complete run. `in_turn` says, by semaphore, whether its signals always come in
  /// the order of that run.
  OrderGraph(const StepRelations& links, std::span<const std::uint32_t> order, MemoryModel model,
             std::vector<bool> in_turn);

  /// Clears each entry of `in_turn` that the graph does not bear out, and returns whether it did.
  /// If none is cleared they all hold: the first wait to pass too early would need a signal out of
  /// turn, which the edges honoured until then rule out.
  bool withdraw(std::vector<bool>& in_turn);

  /// A read needs only control flow to order it; a write must also have become visible.
  bool precedes(std::uint32_t earlier, std::uint32_t later, bool earlier_writes);
  bool precedes_end(std::uint32_t step, std::uint32_t member);

  /// Sets of bits, by member or by step.
  using Marks = std::vector<std::uint64_t>;
  struct Starts {
    Marks of_step;
    Marks of_end;  ///< By member.
  };
  /// For each step, and for each member's end: the marks of the members whose start it follows.
  [[nodiscard]] Starts starts_before(const Marks& of_member) const;
  /// For each step: the marks of the members whose end follows it.
  [[nodiscard]] Marks ends_after(const Marks& of_member) const;

  [[nodiscard]] std::uint64_t searched() const { return searched_; }

 private:
  struct Edge {
    std::uint32_t from : 31;
    std::uint32_t relaxed : 1;
  };
  struct LaneTips {
    std::uint32_t data = nobody;
    std::uint32_t control = nobody;
  };
  struct PortTip {
    std::uint32_t track = 0;
    std::uint32_t step = nobody;
  };
  /// The latest of the steps that use a port or a semaphore. If it follows all the others, so does
  /// whatever follows it, and they need no search.
  struct Latest {
    std::uint32_t step = nobody;
    bool follows_all = false;
  };
  struct Port {
    std::map<std::uint32_t, PortTip> by_lane;
    Latest latest;
  };
  /// A semaphore's signals, in runs that each keep their order.
  using Sequences = std::vector<std::vector<std::uint32_t>>;

  void add_step(std::uint32_t index);
  void follow(std::uint32_t node, bool relaxed = false);
  void follow_lane(std::uint32_t lane);
  void follow_barrier(std::uint32_t index);
  void follow_signals(std::uint32_t index);
  /// Returns whether the step follows all of the port's requests so far.
  bool follow_port(std::uint32_t index, const Port& port);
  bool follows_all(Latest latest, std::uint32_t lane);
  std::int64_t units_taken_before(std::uint32_t index);
  const Sequences& sequences_of(std::uint32_t semaphore);
  bool precedes_lane(std::uint32_t step, std::uint32_t lane);
  std::uint32_t new_track(std::uint32_t member);
  std::uint32_t close_node(std::uint32_t track);
  static Marks marks_at(const Marks& of_node, const std::vector<std::uint32_t>& nodes);
  bool reaches(std::uint32_t from, std::uint32_t to, bool through_relaxed);
  std::uint32_t search_back(std::uint32_t from, std::uint32_t to, bool through_relaxed,
                            bool within_member);

  const StepRelations& links_;
  const Unrolled& flat_;
  bool splits_lanes_;
  bool relaxes_;

  // Nodes are numbered in the order of the run. Those of one track follow each other.
  std::vector<std::uint32_t> track_of_;
  std::vector<std::uint32_t> first_edge_{0};
  std::vector<Edge> edges_;
  std::vector<std::uint32_t> issue_of_;   ///< By step: its node in its lane.
  std::vector<std::uint32_t> effect_of_;  ///< By step: the same, or its proxy's node.
  std::vector<std::uint32_t> end_of_;     ///< By member.

  std::vector<LaneTips> tips_;
  std::vector<std::uint32_t> member_of_track_;
  std::map<ConnectionKey, Port> ports_;
  tsl::robin_map<std::uint32_t, std::uint32_t> meetings_;  ///< By a barrier's first step.
  std::map<std::uint32_t, Sequences> sequences_;
  std::vector<bool> in_turn_;
  Sequences given_;                  ///< By semaphore: its signals so far.
  std::vector<std::int64_t> taken_;  ///< By semaphore.
  std::vector<Latest> latest_wait_;  ///< By semaphore.

  std::vector<std::uint32_t> visited_in_;
  std::vector<std::uint32_t> frontier_;
  std::uint32_t searches_ = 0;
  std::uint64_t searched_ = 0;
  /// By pair of tracks: two of their nodes that an earlier search found in order.
  tsl::robin_map<ConnectionKey, std::pair<std::uint32_t, std::uint32_t>, EndsHash> known_;
};

}  // namespace rankcast::plan
