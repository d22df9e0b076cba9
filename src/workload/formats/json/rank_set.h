#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "base/io/json_writer.h"

namespace rankcast::trace_json {

/// Appends the ranks of "3", "0-7", "0-56:8" or several of these with commas between them. Returns
/// false for any other text, and for more than max_ranks ranks.
bool append_rank_ranges(std::string_view text, std::vector<Rank>& ranks);

/// One range as a text, and anything else as a list of ranks and ranges.
void write_rank_set(JsonWriter& json, std::span<const Rank> ranks);

/// Finds the number that goes with a rank: its position in a set, or that of its group in a list.
class RankLookup {
 public:
  using Entry = std::pair<Rank, std::uint32_t>;

  RankLookup() = default;
  explicit RankLookup(std::vector<Entry> entries);
  static RankLookup of_positions(std::span<const Rank> ranks);

  [[nodiscard]] std::optional<std::uint32_t> find(Rank rank) const;
  /// In ascending rank.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// A rank that has two entries.
  [[nodiscard]] std::optional<Rank> repeated() const { return repeated_; }

 private:
  std::vector<Entry> entries_;
  std::optional<Rank> repeated_;
};

}  // namespace rankcast::trace_json
