#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "engine/fast/collective_runner.h"
#include "engine/sweep/gates.h"

namespace rankcast::engine {

/// Runs the collectives of a swept run that are not barriers. Their order is proven, so each starts
/// when its last member and its communicator are ready. It has an event for that only if it can
/// meet other traffic.
class SweptCollectives {
 public:
  SweptCollectives(const Cells& cells, Gates& gates, Context& context, Bindings& bindings,
                   CollectiveRunner& runner);

  /// The ranks know when they reach this step.
  void reach(Places places, const SweepStep& step);
  /// Takes the subject of its event.
  void start(GroupId group);
  /// Ends the members that the runner has news of.
  void end_members();

 private:
  struct Member {
    const SweptCell* cell = nullptr;
    const SweepPlan::CollectiveRows* rows = nullptr;  ///< By number.
    Places place;
  };
  struct Communicator {
    std::size_t first_member = 0;
    std::size_t first_count = 0;  ///< In absent_.
    std::uint32_t members = 0;
    std::uint32_t number = 0;      ///< Of the collective that runs, or else of the next.
    std::uint32_t unfinished = 0;  ///< Members, from when its start is known.
    std::uint64_t serial = 0;
    Time free_at;
  };

  /// Borrows the survey's times and links, so a call is routed again only if it is disturbed.
  struct BorrowedBinding {
    Binding binding;
    FoldedOutline rest;
  };

  const Binding& binding_of(GroupId group, std::uint32_t call);
  void add_communicator(GroupId group);
  [[nodiscard]] std::span<const Member> members_of(const Communicator& communicator) const {
    return {members_.data() + communicator.first_member, communicator.members};
  }
  [[nodiscard]] static const SweepStep& step_of(const Member& member, std::uint32_t number) {
    return member.cell->plan->steps[member.rows[number].step];
  }

  void start_those_reached(GroupId group);
  Time gather(const Communicator& communicator);
  void begin(GroupId group, Time start);
  void end_at_fixed_times(GroupId group, Time start);
  void end_member(Communicator& communicator, std::uint32_t member, Time end);

  const Cells& cells_;
  Gates& gates_;
  Context& context_;
  Bindings& bindings_;
  CollectiveRunner& runner_;
  std::vector<Communicator> communicators_;  ///< By group.
  std::vector<Member> members_;
  std::vector<std::uint32_t> absent_;  ///< By communicator and number, and one that stays above 0.
  std::vector<Time> reached_;          ///< By member, from gather().
  std::vector<MemberFinished> ends_;
  std::map<const Binding*, BorrowedBinding> borrowed_;
};

}  // namespace rankcast::engine
