#include "results/analysis/track_layout.h"

#include <gtest/gtest.h>

#include "support/print.h"

namespace rankcast {
namespace {

Slice slice_between(SliceKind kind, std::int64_t reached, std::int64_t start, std::int64_t end) {
  return {kind, Rank(0), Time(reached), Time(start), Time(end)};
}

TEST(TrackLayout, OpensAnotherTrackOnlyForOverlap) {
  TrackLayout layout;
  EXPECT_EQ(layout.place(slice_between(SliceKind::send, 0, 0, 10)).track, 0);
  EXPECT_EQ(layout.place(slice_between(SliceKind::send, 5, 5, 12)).track, 1);
  EXPECT_EQ(layout.place(slice_between(SliceKind::send, 10, 10, 20)).track, 0);
  EXPECT_EQ(layout.tracks()[1].name, "Send");
}

TEST(TrackLayout, DrawsWaitingOnlyWhereTheTrackIsFree) {
  TrackLayout layout;
  EXPECT_EQ(layout.place(slice_between(SliceKind::receive, 2, 5, 10)).waits_from, Time(2));
  const auto second = layout.place(slice_between(SliceKind::receive, 2, 30, 40));
  EXPECT_EQ(second.track, 0);
  EXPECT_EQ(second.waits_from, Time(10));
}

TEST(TrackLayout, PutsLanesUnderTheirCollectivesStream) {
  TrackLayout layout;
  const auto place_on_stream = [&](SliceKind kind, std::int64_t stream) {
    Slice slice = slice_between(kind, 0, 0, 1);
    slice.stream = stream;
    return layout.place(slice).track;
  };
  const std::uint32_t lane = place_on_stream(SliceKind::plan_transfer, 7);
  const std::uint32_t next = place_on_stream(SliceKind::compute, 8);
  const std::uint32_t collective = place_on_stream(SliceKind::collective, 7);
  const std::vector<Track>& tracks = layout.tracks();
  EXPECT_EQ(tracks[lane].parent, collective);
  EXPECT_LT(tracks[collective].order, tracks[lane].order);
  EXPECT_LT(tracks[lane].order, tracks[next].order);
}

}  // namespace
}  // namespace rankcast
