#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/contract/observer.h"

namespace rankcast::astra {

/// Follows the tensors that nodes name in their `inputs` and `outputs` attributes, as pairs of a
/// name and a size. A tensor lives from its writer's start, or from time 0 if it has none, until
/// its last reader ends, or for ever if it has none.
class MemoryTracker final : public Observer {
 public:
  explicit MemoryTracker(std::size_t ranks) : tensors_(ranks) {}

  /// The nodes must outlive the tracker.
  void on_nodes(std::span<const NodeEvent> events) override;

  [[nodiscard]] bool has_tensors() const;
  [[nodiscard]] Bytes peak(Rank rank) const;
  /// A Chrome trace of the rank's memory in use, and of each tensor's life.
  [[nodiscard]] std::string trace(Rank rank, Time finish) const;

 private:
  struct Tensor {
    Bytes size;
    Time born;
    Time last_read = no_time;
  };
  struct Level {
    Time from;
    Bytes in_use;
  };

  [[nodiscard]] std::vector<Level> levels(Rank rank) const;

  std::vector<std::unordered_map<std::string_view, Tensor>> tensors_;  ///< By rank and name.
};

}  // namespace rankcast::astra
