#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "plan/formats/mscclpp/draft.h"
#include "plan/proof/step_relations.h"

namespace rankcast::mscclpp {

[[noreturn]] void refuse_step(const plan::Unrolled& flat, std::uint32_t step,
                              std::string_view feature);

/// Finds a channel or a GPU's semaphore for each connection, semaphore and dependency of a plan.
class SignalMap {
 public:
  /// Adds them to `gpus`.
  SignalMap(const plan::StepRelations& links, std::vector<DraftGpu>& gpus);

  /// As its sender sees it.
  ChannelRef port(const plan::ConnectionKey& ends);
  /// Of a signal to another GPU.
  ChannelRef channel_of(std::uint32_t signal);
  /// The channels that feed a semaphore, as its owner sees them; none if it is local.
  [[nodiscard]] const std::vector<ChannelRef>& feeders(std::uint32_t semaphore) const {
    return feeders_[semaphore];
  }
  std::uint32_t local_semaphore(const plan::FlatStep& step);
  [[nodiscard]] const std::vector<std::uint32_t>& acquired_before(std::uint32_t step) {
    return acquired_[step];
  }
  [[nodiscard]] const std::vector<std::uint32_t>& released_after(std::uint32_t step) {
    return released_[step];
  }

 private:
  ChannelRef channel(ChannelType type, std::uint32_t from, std::uint32_t to, std::uint32_t key);
  std::uint32_t new_semaphore(std::uint32_t member, std::int64_t initial);
  void map_semaphore(std::uint32_t number,
                     std::map<plan::ConnectionKey, std::uint32_t>& port_users);
  void map_dependencies();

  const plan::StepRelations& links_;
  const plan::Unrolled& flat_;
  std::vector<DraftGpu>& gpus_;
  /// By type, sender and receiver: the position for each port's channel or memory's semaphore.
  std::map<std::tuple<ChannelType, std::uint32_t, std::uint32_t>,
           std::map<std::uint32_t, std::uint32_t>>
      positions_;
  std::vector<std::vector<ChannelRef>> feeders_;
  std::map<std::uint32_t, std::uint32_t> local_semaphores_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> acquired_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> released_;
};

}  // namespace rankcast::mscclpp
