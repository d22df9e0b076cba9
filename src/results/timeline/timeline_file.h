#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/io/output_file.h"
#include "results/analysis/run_view.h"
#include "results/analysis/slice.h"
#include "results/analysis/track_layout.h"
#include "results/timeline/trace_encoder.h"

namespace rankcast {

/// Streams slices into one timeline of all ranks.
class TimelineFile final : public SliceSink {
 public:
  /// Chrome's format if the name ends in .json, Perfetto's if in .pftrace. `flag` is for errors.
  TimelineFile(const std::string& path, const std::string& flag);

  /// Ranks then have the names that the run gives them. It must outlive this object.
  void name_ranks_after(const RunView& run) { run_ = &run; }

  void add(const Slice& slice) override;
  void add(const LinkUse& use) override;
  /// Adds to a track above all ranks. Calls come in the order of time.
  void add_to_critical_path(const Slice& slice);
  /// Adds another track above all ranks, for add_to_overview.
  std::uint32_t add_overview_track(std::string name);
  void add_to_overview(std::uint32_t track, const TraceBox& box);
  /// Adds a whole counter beside those of the links. Each level holds from its time on.
  void add_counter(std::string_view name, std::string_view unit,
                   std::span<const std::pair<Time, double>> levels);
  /// The notes say what was left out.
  void commit(std::span<const std::string> notes);

 private:
  struct Counter {
    std::string name;
    Time busy_until;
  };

  TraceBox box_of(const Slice& slice);

  const RunView* run_ = nullptr;
  OutputFile file_;
  std::unique_ptr<TraceEncoder> encoder_;
  TrackLayout layout_;
  std::uint32_t declared_tracks_ = 0;
  std::set<Rank> declared_ranks_;
  bool has_critical_path_ = false;
  std::vector<Track> overview_tracks_;
  std::map<LinkId, Counter> counters_;
  std::uint32_t other_counters_ = 0;
  std::vector<Annotation> annotations_;
};

}  // namespace rankcast
