#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/connection_key.h"
#include "plan/proof/faults.h"
#include "plan/unroll.h"

namespace rankcast::plan {

inline constexpr std::uint32_t nobody = 0xffff'ffff;

struct Connection {
  ConnectionKey ends;
  std::uint32_t sending_lane = nobody;
  std::uint32_t receiving_lane = nobody;
  std::uint32_t sends = 0;
  std::uint32_t receives = 0;
};

struct Semaphore {
  std::int64_t initial = 0;
  std::int64_t demand = 0;  ///< What all its waits take.
  std::vector<std::uint32_t> signals;
  std::vector<std::uint32_t> waits;
  bool contested = false;  ///< Several lanes wait on it.
  bool shared = false;     ///< It is contested, or signalled in several sequences.
};

/// How the steps of an unrolled plan are tied together, apart from the order within a lane.
class StepRelations {
 public:
  /// Adds a fault for each step that has no partner. The links are usable only if there is none.
  StepRelations(const Unrolled& flat, Faults& faults);

  [[nodiscard]] const Unrolled& flat() const { return flat_; }
  [[nodiscard]] const std::vector<Connection>& connections() const { return connections_; }
  [[nodiscard]] const std::vector<Semaphore>& semaphores() const { return semaphores_; }

  /// Of an operand of the unrolled plan whose place is Place::connection.
  [[nodiscard]] std::uint32_t connection_of(const Address& address) const {
    return connection_of_[&address - flat_.addresses.data()];
  }
  /// The step whose message this source receives.
  [[nodiscard]] std::uint32_t sender_of(const Address& source) const {
    return sender_of_[&source - flat_.addresses.data()];
  }
  [[nodiscard]] std::uint32_t semaphore_of(const FlatStep& step) const {
    return first_semaphore_[step.peer] + step.id;
  }
  /// For a barrier, the steps that meet there; for a move, those whose packets it reads.
  [[nodiscard]] std::span<const std::uint32_t> partners(std::uint32_t step) const {
    if (first_partner_.empty()) {
      return {};
    }
    return {partners_.data() + first_partner_[step],
            first_partner_[step + 1] - first_partner_[step]};
  }
  /// Whether two requests come from one lane and go one way, so that they keep their order.
  [[nodiscard]] bool in_one_sequence(std::uint32_t a, std::uint32_t b) const;

 private:
  using Pairs = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

  void number_connections(Faults& faults);
  void pair_messages(Faults& faults);
  void collect_semaphores(Faults& faults);
  void meet_at_barriers(Pairs& pairs, Faults& faults) const;
  void link_packets(Pairs& pairs, Faults& faults) const;

  const Unrolled& flat_;
  std::vector<Connection> connections_;
  std::vector<std::uint32_t> connection_of_;
  std::vector<std::uint32_t> sender_of_;
  std::vector<Semaphore> semaphores_;
  std::vector<std::uint32_t> first_semaphore_;
  std::vector<std::uint32_t> first_partner_;
  std::vector<std::uint32_t> partners_;
};

}  // namespace rankcast::plan
