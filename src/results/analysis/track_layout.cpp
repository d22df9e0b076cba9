#include "results/analysis/track_layout.h"

#include <algorithm>

namespace rankcast {
namespace {

/// From the top of a rank to its bottom.
enum class Section : std::uint8_t { cpu, compute, stream, communicator, send, receive, memory };

std::pair<Section, std::string> section_of(const Slice& slice) {
  if (slice.kind == SliceKind::cpu) {
    return {Section::cpu, slice.stream ? "CPU thread " + std::to_string(*slice.stream) : "CPU"};
  }
  if (slice.stream) {
    return {Section::stream, "Stream " + std::to_string(*slice.stream)};
  }
  switch (slice.kind) {
    case SliceKind::compute:
      return {Section::compute, "Compute"};
    case SliceKind::send:
      return {Section::send, "Send"};
    case SliceKind::receive:
      return {Section::receive, "Receive"};
    case SliceKind::memory:
      return {Section::memory, "Memory"};
    default:
      return {Section::communicator, slice.communicator.empty()
                                         ? "Collectives"
                                         : "Communicator " + std::string(slice.communicator)};
  }
}

/// Leaves the low 16 bits for lanes, so that they follow their collective.
std::int32_t order_of(Section section, std::int64_t position) {
  return static_cast<std::int32_t>(section) << 27 |
         static_cast<std::int32_t>(std::clamp<std::int64_t>(position, 0, 2047)) << 16;
}

}  // namespace

std::uint32_t TrackLayout::add_track(Track track) {
  tracks_.push_back(std::move(track));
  return static_cast<std::uint32_t>(tracks_.size() - 1);
}

TrackLayout::Placement TrackLayout::place(const Slice& slice) {
  const auto [section, name] = section_of(slice);
  std::vector<std::uint32_t>* rows = &families_[{slice.rank, name, std::nullopt}];
  if (rows->empty()) {
    const std::int64_t position =
        section == Section::communicator ? communicators_[slice.rank]++ : slice.stream.value_or(0);
    rows->push_back(add_track({slice.rank, name, order_of(section, position)}));
  }
  if (is_plan_step(slice.kind)) {
    const std::uint32_t parent = rows->front();
    const std::uint32_t lane = slice.lane.value_or(0);
    rows = &families_[{slice.rank, name, lane}];
    if (rows->empty()) {
      const auto below = static_cast<std::int32_t>(std::min<std::uint32_t>(lane, 0xfffe) + 1);
      rows->push_back(add_track(
          {slice.rank, "Lane " + std::to_string(lane), tracks_[parent].order + below, parent}));
    }
  }

  auto row = std::ranges::find_if(
      *rows, [&](std::uint32_t track) { return tracks_[track].free_from <= slice.start; });
  if (row == rows->end()) {
    Track another = tracks_[rows->front()];
    another.free_from = Time();
    row = rows->insert(row, add_track(std::move(another)));
  }
  Track& track = tracks_[*row];
  const Placement placement{*row, std::max(slice.reached, track.free_from)};
  track.free_from = slice.end;
  return placement;
}

}  // namespace rankcast
