#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "engine/fast/collective_runner.h"
#include "engine/fast/payloads.h"
#include "engine/sweep/gates.h"

namespace rankcast::engine {

/// Carries the sends of a swept run.
///
/// When the first rank of a cell starts a send, all claim their links, and one more event ends
/// them all. A send that finds a link taken, or loses one, goes on by itself: through the network,
/// if it does meet other traffic. One that nothing can hold up has no event at all.
class SweptSends {
 public:
  SweptSends(const Cells& cells, Gates& gates, Context& context, CollectiveRunner& runner);

  /// The ranks know when they start this step.
  void post(Places places, const SweepStep& step);

  // These take the subjects of events.
  void start(std::uint32_t batch);
  void end_lone_sends(std::uint32_t batch);
  void handle_arrival(std::uint32_t transfer);

 private:
  static constexpr std::uint32_t most_in_a_batch = 32;

  /// How one rank sends one payload.
  struct Way {
    const LinkId* first_link = nullptr;  ///< Of the contended ones.
    /// By SweepPlan::sends: the receiver's step, or none if no step waits for the message.
    const std::uint32_t* receives = nullptr;
    Crossing alone;  ///< Its times are no_time if it must go through the network.
    std::uint32_t links = 0;
    std::uint32_t cell = none;  ///< Of the receiver,
    std::uint32_t place = 0;    ///< and its place there.
    /// The next rank of the cell sends this payload to the receiver's next, for the same steps.
    bool has_parallel_neighbour = false;
  };
  /// The same send of neighbouring ranks.
  struct Batch {
    const SweepStep* step = nullptr;
    const Way* ways = nullptr;  ///< By place in the cell.
    Places places;
    std::uint32_t alone = 0;  ///< A bit for each that holds a claim.
  };

  static std::span<const LinkId> links_of(const Way& way) { return {way.first_link, way.links}; }

  void add_ways(const SweptCell& cell, std::uint32_t payload);
  const std::uint32_t* receives_of(const SweptCell& cell, Rank rank, std::uint32_t slot);
  [[nodiscard]] TransferRequest request_of(Rank rank, const SweepPlan::Payload& payload) const;
  [[nodiscard]] TransferRequest request_of(const Batch& batch, std::uint32_t place) const;
  [[nodiscard]] Time start_of(const Batch& batch, std::uint32_t place) const;
  [[nodiscard]] static bool are_parallel(const Batch& batch);
  [[nodiscard]] bool can_end_together(const Batch& batch) const;

  void schedule_start(const Batch& batch);
  void go_on_apart(const Batch& batch, std::uint32_t place);
  TransferRequest enter_network(const Batch& batch, std::uint32_t place);
  void meet_company(std::uint32_t claimant);
  void end_at_lone_times(const Batch& batch);
  void deliver(const Batch& batch);
  void report(const Batch& batch, std::uint32_t place);

  const Cells& cells_;
  Gates& gates_;
  Context& context_;
  CollectiveRunner& runner_;
  bool reports_messages_;
  std::vector<Way> ways_;               ///< By cell, payload and place.
  std::vector<std::size_t> first_way_;  ///< By cell.
  /// By the sender's plan and slot, and the receiver's.
  std::map<std::tuple<const SweepPlan*, std::uint32_t, const SweepPlan*, std::uint32_t>,
           std::vector<std::uint32_t>>
      receives_;
  Pool<Batch> batches_;
};

}  // namespace rankcast::engine
