#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/io/output_file.h"
#include "base/units.h"
#include "results/analysis/slice.h"
#include "results/analysis/track_layout.h"

namespace rankcast {

/// Viewers know no finer time.
inline std::int64_t whole_nanoseconds(Time time) { return (time.count() + 500) / 1000; }

/// A detail that a viewer shows when a box is selected.
struct Annotation {
  std::string_view key;
  std::variant<std::string_view, std::int64_t, std::uint64_t, Time> value;
};

struct TraceBox {
  std::string_view name;
  std::string_view category;
  Time start;
  Time end;
  std::span<const Annotation> annotations;
  std::uint64_t arrow_out = 0;  ///< Zero for none.
  std::uint64_t arrow_in = 0;
};

/// The file format of a timeline. A track or counter is declared before its first use.
class TraceEncoder {
 public:
  virtual ~TraceEncoder() = default;

  virtual void declare_rank(Rank rank, const std::string& name) = 0;
  /// A track without a rank stands above all ranks.
  virtual void declare_track(std::uint32_t id, const Track& track) = 0;
  virtual void add_box(std::uint32_t id, const Track& track, const TraceBox& box) = 0;
  virtual void declare_counter(LinkId link, std::string_view name) = 0;
  virtual void set_counter(LinkId link, std::string_view name, std::string_view unit, Time time,
                           double value) = 0;
  virtual void finish(std::span<const std::string> notes) = 0;
};

// The file must outlive the encoder.
std::unique_ptr<TraceEncoder> make_chrome_encoder(OutputFile& file);
std::unique_ptr<TraceEncoder> make_perfetto_encoder(OutputFile& file);

}  // namespace rankcast
