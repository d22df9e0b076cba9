#include "results/timeline/timeline_file.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace rankcast {
namespace {

constexpr std::uint32_t critical_path_track = 1'000'000'000;
/// Above the id of any link.
constexpr std::uint32_t first_other_counter = 1U << 30;
constexpr std::string_view link_unit = "utilisation %";

}  // namespace

TimelineFile::TimelineFile(const std::string& path, const std::string& flag) : file_(path) {
  const std::string name = lower_case(path);
  if (name.ends_with(".json")) {
    encoder_ = make_chrome_encoder(file_);
  } else if (name.ends_with(".pftrace") || name.ends_with(".perfetto-trace")) {
    encoder_ = make_perfetto_encoder(file_);
  } else {
    refuse(flag, quote(path) + " does not say which format to write",
           "end the name in .json for Chrome's trace format, or .pftrace for Perfetto's");
  }
}

TraceBox TimelineFile::box_of(const Slice& slice) {
  annotations_.clear();
  const auto annotate = [this](std::string_view key, bool known, auto value) {
    if (known) {
      annotations_.push_back({key, value});
    }
  };
  annotate("node", slice.node.has_value(), slice.node.value_or(0));
  annotate("bytes", slice.bytes.has_value(), slice.bytes.value_or(Bytes()).count());
  annotate("peer", slice.peer.valid(), std::int64_t{slice.peer.index()});
  annotate("collective", !slice.collective.empty(), slice.collective);
  annotate("communicator", !slice.communicator.empty(), slice.communicator);
  annotate("algorithm", !slice.algorithm.empty(), slice.algorithm);
  annotate("step", slice.step.has_value(), std::int64_t{slice.step.value_or(0)});
  annotate("waited_ns", slice.reached < slice.start, slice.start - slice.reached);
  return {slice.name, name_of(slice.kind), slice.start, slice.end, annotations_};
}

void TimelineFile::add(const Slice& slice) {
  const auto [id, waits_from] = layout_.place(slice);
  const std::vector<Track>& tracks = layout_.tracks();
  for (; declared_tracks_ < tracks.size(); ++declared_tracks_) {
    if (declared_ranks_.insert(slice.rank).second) {
      encoder_->declare_rank(slice.rank, run_ != nullptr
                                             ? run_->rank_name(slice.rank)
                                             : "Rank " + std::to_string(slice.rank.index()));
    }
    encoder_->declare_track(declared_tracks_, tracks[declared_tracks_]);
  }
  if (waits_from < slice.start) {
    const Annotation reason{"for", slice.name};
    encoder_->add_box(id, tracks[id],
                      {"waiting", "waiting", waits_from, slice.start, {&reason, 1}});
  }
  TraceBox box = box_of(slice);
  box.arrow_out = slice.kind == SliceKind::send ? slice.flow : 0;
  box.arrow_in = slice.kind == SliceKind::receive ? slice.flow : 0;
  encoder_->add_box(id, tracks[id], box);
}

void TimelineFile::add(const LinkUse& use) {
  const auto [entry, is_new] = counters_.try_emplace(use.link);
  Counter& counter = entry->second;
  if (is_new) {
    counter.name = use.name;
    encoder_->declare_counter(use.link, use.name);
  }
  if (counter.busy_until < use.start) {
    encoder_->set_counter(use.link, use.name, link_unit, counter.busy_until, 0);
  }
  encoder_->set_counter(use.link, use.name, link_unit, use.start, 100 * use.utilisation);
  counter.busy_until = use.end;
}

void TimelineFile::add_to_critical_path(const Slice& slice) {
  const Track track{.name = "Critical path"};
  if (!std::exchange(has_critical_path_, true)) {
    encoder_->declare_track(critical_path_track, track);
  }
  TraceBox box = box_of(slice);
  annotations_.push_back({"rank", std::int64_t{slice.rank.index()}});
  box.annotations = annotations_;
  box.category = "critical-path";
  encoder_->add_box(critical_path_track, track, box);
}

std::uint32_t TimelineFile::add_overview_track(std::string name) {
  const auto track = static_cast<std::uint32_t>(overview_tracks_.size());
  overview_tracks_.push_back({.name = std::move(name)});
  encoder_->declare_track(critical_path_track + 1 + track, overview_tracks_.back());
  return track;
}

void TimelineFile::add_to_overview(std::uint32_t track, const TraceBox& box) {
  encoder_->add_box(critical_path_track + 1 + track, overview_tracks_[track], box);
}

void TimelineFile::add_counter(std::string_view name, std::string_view unit,
                               std::span<const std::pair<Time, double>> levels) {
  const LinkId id(first_other_counter + other_counters_++);
  encoder_->declare_counter(id, name);
  for (const auto& [time, level] : levels) {
    encoder_->set_counter(id, name, unit, time, level);
  }
}

void TimelineFile::commit(std::span<const std::string> notes) {
  for (const auto& [link, counter] : counters_) {
    encoder_->set_counter(link, counter.name, link_unit, counter.busy_until, 0);
  }
  encoder_->finish(notes);
  file_.commit();
}

}  // namespace rankcast
