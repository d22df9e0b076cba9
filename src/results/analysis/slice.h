#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/ids.h"
#include "base/units.h"

namespace rankcast {

enum class SliceKind : std::uint8_t {
  compute,
  cpu,
  collective,
  send,
  receive,
  memory,
  plan_transfer,  ///< From its start to its arrival.
  plan_work,      ///< A launch, copy or reduction.
  plan_wait,
};

inline constexpr std::size_t slice_kind_count = 9;

std::string_view name_of(SliceKind kind);
std::optional<SliceKind> parse_slice_kind(std::string_view name);

constexpr bool is_plan_step(SliceKind kind) { return kind >= SliceKind::plan_transfer; }

/// Something that a rank has finished: a row of the log, and a box in a timeline.
struct Slice {
  SliceKind kind = SliceKind::compute;
  Rank rank;
  Time reached;  ///< It waited from here to `start`.
  Time start;
  Time end;
  std::string_view name;
  std::optional<std::uint64_t> node;
  std::optional<std::int64_t> stream;  ///< A plan step has its collective's.
  std::optional<Bytes> bytes;
  Rank peer;
  std::string_view collective;
  std::string_view communicator;
  std::string_view algorithm;
  /// Shared by a send and its receive, or by a collective's members and steps. Zero for none.
  std::uint64_t flow = 0;
  std::optional<std::uint32_t> lane;
  std::optional<std::uint32_t> step;
};

/// An interval in which a link carried data at one rate.
struct LinkUse {
  LinkId link;
  std::string_view name;
  Time start;
  Time end;
  Rate rate;
  double utilisation = 0;
};

/// Receives slices and link uses in the order in which they end. Views last for the call.
class SliceSink {
 public:
  virtual ~SliceSink() = default;

  virtual void add(const Slice& slice) = 0;
  virtual void add(const LinkUse& use) = 0;
};

}  // namespace rankcast
