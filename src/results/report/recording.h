#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/io/json_writer.h"
#include "results/analysis/slice.h"
#include "results/analysis/track_layout.h"

namespace rankcast::report {

/// Slices held compactly until the run has ended, and it is known which ranks to show.
class Recording {
 public:
  void add(const Slice& slice);
  /// Calls come in the order of time.
  void add_to_critical_path(const Slice& slice);

  [[nodiscard]] bool has(Rank rank) const { return tracks_of_.contains(rank); }

  /// Writes the keys "critical", "tracks" (by position in `ranks`), "labels" and "strings". If
  /// there are more than `most_boxes`, short neighbours are merged, and the length up to which
  /// they were is returned.
  Time write(JsonWriter& json, std::span<const Rank> ranks, std::size_t most_boxes) const;

 private:
  /// What many boxes share. Text is an index into strings_, and -1 stands for none.
  struct Label {
    SliceKind kind = SliceKind::compute;
    std::int64_t name = -1;
    std::int64_t bytes = -1;
    std::int64_t peer = -1;
    std::int64_t collective = -1;
    std::int64_t communicator = -1;
    std::int64_t algorithm = -1;
    std::int64_t step = -1;
    std::int64_t rank = -1;  ///< On the critical path only.

    friend auto operator<=>(const Label&, const Label&) = default;
  };

  struct Box {
    Time reached;
    Time start;
    Time end;
    std::uint64_t node = 0;
    std::uint64_t flow = 0;
    std::uint32_t label = 0;
    std::uint32_t count = 1;  ///< Of the slices that it stands for.
  };

  class Writer;

  std::int64_t intern(std::string_view text);
  Box box_of(const Slice& slice, std::int64_t rank);

  TrackLayout layout_;
  std::vector<std::vector<Box>> boxes_;  ///< By track.
  std::map<Rank, std::vector<std::uint32_t>> tracks_of_;
  std::vector<Box> critical_;
  std::unordered_map<std::string, std::int64_t> string_ids_;
  std::vector<std::string_view> strings_;
  std::map<Label, std::uint32_t> label_ids_;
  std::vector<Label> labels_;
};

}  // namespace rankcast::report
