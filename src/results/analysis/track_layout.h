#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "results/analysis/slice.h"

namespace rankcast {

/// One row of a timeline. Its slices never overlap.
struct Track {
  Rank rank;
  std::string name;
  std::int32_t order = 0;               ///< Within the rank, from the top.
  std::optional<std::uint32_t> parent;  ///< For a plan's lane, the track of its collectives.
  Time free_from;
};

/// Gives each slice a track: its stream if it has one, else its communicator or its queue. Slices
/// that would overlap there get further tracks of the same name.
class TrackLayout {
 public:
  struct Placement {
    std::uint32_t track = 0;
    /// Where to draw its waiting from: before this it was queued behind the track's last slice.
    Time waits_from;
  };

  Placement place(const Slice& slice);
  /// In the order in which they were first needed; parents precede their lanes.
  [[nodiscard]] const std::vector<Track>& tracks() const { return tracks_; }

 private:
  /// Rank, name and lane.
  using Family = std::tuple<Rank, std::string, std::optional<std::uint32_t>>;

  std::uint32_t add_track(Track track);

  std::vector<Track> tracks_;
  std::map<Family, std::vector<std::uint32_t>> families_;
  std::map<Rank, std::int32_t> communicators_;  ///< How many each rank has shown.
};

}  // namespace rankcast
