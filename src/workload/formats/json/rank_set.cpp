#include "workload/formats/json/rank_set.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"
#include "workload/workload.h"

namespace rankcast::trace_json {
namespace {

/// The length of the rising arithmetic progression at the start of `ranks`.
std::size_t progression_length(std::span<const Rank> ranks) {
  if (ranks.size() < 2 || ranks[1] <= ranks[0]) {
    return std::min<std::size_t>(ranks.size(), 1);
  }
  const std::uint32_t step = ranks[1].index() - ranks[0].index();
  std::size_t length = 2;
  while (length < ranks.size() && ranks[length].index() == ranks[length - 1].index() + step) {
    ++length;
  }
  return length;
}

std::string range_text(std::span<const Rank> range) {
  const std::uint32_t step = range[1].index() - range[0].index();
  return fmt::format("{}-{}{}", range.front().index(), range.back().index(),
                     step == 1 ? "" : fmt::format(":{}", step));
}

}  // namespace

bool append_rank_ranges(std::string_view text, std::vector<Rank>& ranks) {
  for (const std::string_view item : split(text, ',')) {
    const std::optional<NumberRange> range = parse_range(item);
    if (!range || range->last >= max_ranks ||
        std::ssize(ranks) + (range->last - range->first) / range->step >= max_ranks) {
      return false;
    }
    for (std::int64_t rank = range->first; rank <= range->last; rank += range->step) {
      ranks.emplace_back(rank);
    }
  }
  return true;
}

void write_rank_set(JsonWriter& json, std::span<const Rank> ranks) {
  constexpr std::size_t shortest_range = 4;
  if (ranks.size() >= shortest_range && progression_length(ranks) == ranks.size()) {
    json.text(range_text(ranks));
    return;
  }
  json.begin_array();
  while (!ranks.empty()) {
    if (const std::size_t length = progression_length(ranks); length >= shortest_range) {
      json.text(range_text(ranks.first(length)));
      ranks = ranks.subspan(length);
    } else {
      json.integer(ranks.front().index());
      ranks = ranks.subspan(1);
    }
  }
  json.end_array();
}

RankLookup::RankLookup(std::vector<Entry> entries) : entries_(std::move(entries)) {
  if (!std::ranges::is_sorted(entries_)) {
    std::ranges::sort(entries_);
  }
  if (const auto twice = std::ranges::adjacent_find(entries_, {}, &Entry::first);
      twice != entries_.end()) {
    repeated_ = twice->first;
  }
}

RankLookup RankLookup::of_positions(std::span<const Rank> ranks) {
  std::vector<Entry> entries;
  entries.reserve(ranks.size());
  for (const Rank rank : ranks) {
    entries.emplace_back(rank, entries.size());
  }
  return RankLookup(std::move(entries));
}

std::optional<std::uint32_t> RankLookup::find(Rank rank) const {
  if (entries_.empty()) {
    return std::nullopt;
  }
  // Most sets have no gaps.
  const std::uint32_t guess = rank.index() - entries_.front().first.index();
  const auto entry = guess < entries_.size() && entries_[guess].first == rank
                         ? entries_.begin() + guess
                         : std::ranges::lower_bound(entries_, rank, {}, &Entry::first);
  return entry != entries_.end() && entry->first == rank ? std::optional(entry->second)
                                                         : std::nullopt;
}

}  // namespace rankcast::trace_json
