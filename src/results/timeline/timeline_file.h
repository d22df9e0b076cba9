#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/io/output_file.h"
#include "results/analysis/slice.h"
#include "results/analysis/track_layout.h"
#include "results/timeline/trace_encoder.h"

namespace rankcast {

/// Streams slices into one timeline of all ranks.
class TimelineFile final : public SliceSink {
 public:
  /// Chrome's format if the name ends in .json, Perfetto's if in .pftrace. `flag` is for errors.
  TimelineFile(const std::string& path, const std::string& flag);

  void add(const Slice& slice) override;
  void add(const LinkUse& use) override;
  /// Adds to a track above all ranks. Calls come in the order of time.
  void add_to_critical_path(const Slice& slice);
  /// The notes say what was left out.
  void commit(std::span<const std::string> notes);

 private:
  struct Counter {
    std::string name;
    Time busy_until;
  };

  TraceBox box_of(const Slice& slice);

  OutputFile file_;
  std::unique_ptr<TraceEncoder> encoder_;
  TrackLayout layout_;
  std::uint32_t declared_tracks_ = 0;
  std::set<Rank> declared_ranks_;
  bool has_critical_path_ = false;
  std::map<LinkId, Counter> counters_;
  std::vector<Annotation> annotations_;
};

}  // namespace rankcast
