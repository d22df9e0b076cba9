#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/ids.h"
#include "base/units.h"
#include "engine/contract/observer.h"

namespace rankcast {

enum class PathPart : std::uint8_t { cpu, collective, p2p, memory, idle, compute };

/// One node on the critical path. A message begins on its sender, and a collective ends on
/// whichever member the path goes on from.
struct PathSegment {
  Time start;
  Time end;
  const Node* node = nullptr;  ///< Null for idle time.
  Rank rank;
  GroupId group;
  PathPart part = PathPart::idle;
};

struct TrackedPath {
  std::array<Time, 6> split;  ///< By PathPart.
  /// In the order of time. Empty if there were too many to keep.
  std::optional<std::vector<PathSegment>> segments;

  [[nodiscard]] Time of(PathPart part) const { return split[static_cast<std::size_t>(part)]; }
};

struct PathOptions {
  bool keep_compute = false;  ///< Otherwise GPU compute is what lies between the segments.
  /// When more segments than this could still end up on the path, only the split is kept.
  std::size_t most_segments = std::size_t{1} << 20;
};

/// Finds the critical path as the run goes by. A node starts at the instant at which its cause
/// ends, so each rank carries the chain that ends at its latest event. Of two causes that end
/// together, the chain with less communication wins, since a faster network would leave it as long.
class PathTracker final : public Observer {
 public:
  explicit PathTracker(std::size_t ranks, PathOptions options = {});
  ~PathTracker() override;

  void on_nodes(std::span<const NodeEvent> events) override;
  void on_collective_start(const CollectiveStart& event) override;
  void on_message(const MessageEvent& event) override;
  /// The path of a folded or swept run is one of the equally long paths of the whole.
  [[nodiscard]] bool accepts_folding() const override { return true; }
  [[nodiscard]] bool accepts_sweeps() const override { return true; }
  void on_sweep(const std::shared_ptr<SweptRun>& run) override;

  /// The path to the latest finish.
  [[nodiscard]] TrackedPath path() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
