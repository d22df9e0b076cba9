#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/plan.h"

namespace rankcast::synthesis {

struct Slot {
  plan::Buffer buffer = plan::Buffer::input;
  std::uint32_t offset = 0;
};

/// A step of one of a rank's lanes.
struct StepId {
  static constexpr std::uint32_t no_lane = 0xffff'ffff;

  std::uint32_t lane = no_lane;
  std::uint32_t step = 0;
};

/// Gathers a lane's steps in a compact form, and writes runs of alike steps as loops over tables,
/// which take a tenth of the memory of the steps themselves.
class LaneWriter {
 public:
  enum class Action : std::uint8_t { copy, send, receive, receive_reduce };

  LaneWriter(std::uint32_t peer, std::uint32_t channel) : peer_(peer), channel_(channel) {}

  /// Returns the step's number.
  std::uint32_t add(Action action, Slot source, Slot destination, std::uint32_t chunks,
                    std::span<const StepId> after);
  [[nodiscard]] plan::Lane write() const;

 private:
  struct Draft {
    Action action;
    Slot source;
    Slot destination;
    std::uint32_t chunks;
    std::uint32_t first_awaited;
    std::uint32_t awaited_count;
  };

  [[nodiscard]] plan::Step write_alike(std::span<const Draft> drafts) const;

  std::uint32_t peer_;
  std::uint32_t channel_;
  std::vector<Draft> drafts_;
  std::vector<StepId> awaited_;
};

}  // namespace rankcast::synthesis
