#include "results/analysis/event_filter.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast {
namespace {

EventKinds parse_event_kinds(std::string_view list) {
  constexpr std::array<std::string_view, 7> names = {"compute",   "collective", "p2p", "memory",
                                                     "plan-step", "link",       "all"};
  constexpr std::array flags = {&EventKinds::compute, &EventKinds::collective, &EventKinds::p2p,
                                &EventKinds::memory,  &EventKinds::plan_step,  &EventKinds::link};
  EventKinds kinds{.compute = false, .collective = false, .p2p = false, .memory = false};
  for (const std::string_view item : split(list, ',')) {
    const std::string normalized = normalized_name(trim(item));
    const auto named = [&](std::string_view name) {
      return normalized == normalized_name(name) || normalized == normalized_name(name) + "s";
    };
    if (std::ranges::none_of(names, named)) {
      refuse("--events", fmt::format("{} is not a kind of event", quote(item)),
             suggest_name(trim(item), names));
    }
    for (std::size_t kind = 0; kind < flags.size(); ++kind) {
      kinds.*flags[kind] |= named(names[kind]) || named("all");
    }
  }
  return kinds;
}

std::vector<bool> parse_rank_list(std::string_view list, std::size_t rank_count) {
  std::vector<bool> chosen(rank_count);
  for (const std::string_view item : split(list, ',')) {
    const std::optional<NumberRange> range = parse_range(item);
    if (!range) {
      refuse("--event-ranks", fmt::format("{} is not a rank or a range of ranks", quote(item)),
             "write a list such as 0-3,8");
    }
    if (range->last >= std::ssize(chosen)) {
      refuse("--event-ranks",
             fmt::format("there is no rank {} among {}", range->last,
                         counted(std::ssize(chosen), "rank")),
             fmt::format("name ranks from 0 to {}", std::ssize(chosen) - 1));
    }
    for (std::int64_t rank = range->first; rank <= range->last; rank += range->step) {
      chosen[rank] = true;
    }
  }
  return chosen;
}

void parse_window(std::string_view window, EventFilter& filter) {
  const std::string flag = "--event-window";
  const std::string remedy = "write FROM:UNTIL, such as 1ms:5ms; either end may be left out";
  const std::size_t colon = window.find(':');
  if (colon == std::string_view::npos) {
    refuse(flag, fmt::format("{} is not a window of time", quote(window)), remedy);
  }
  if (const std::string_view from = trim(window.substr(0, colon)); !from.empty()) {
    filter.from = parse_time(from, flag);
  }
  if (const std::string_view until = trim(window.substr(colon + 1)); !until.empty()) {
    filter.until = parse_time(until, flag);
  }
  if (filter.from >= filter.until) {
    refuse(flag, fmt::format("{} does not end after it begins", quote(window)), remedy);
  }
}

}  // namespace

bool EventKinds::has(SliceKind kind) const {
  switch (kind) {
    case SliceKind::compute:
    case SliceKind::cpu:
      return compute;
    case SliceKind::collective:
      return collective;
    case SliceKind::send:
    case SliceKind::receive:
      return p2p;
    case SliceKind::memory:
      return memory;
    default:
      return plan_step;
  }
}

EventFilter parse_event_filter(std::string_view events, std::string_view ranks,
                               std::string_view window, std::size_t rank_count) {
  EventFilter filter;
  if (!events.empty()) {
    filter.kinds = parse_event_kinds(events);
  }
  if (!ranks.empty()) {
    filter.ranks = parse_rank_list(ranks, rank_count);
  }
  if (!window.empty()) {
    parse_window(window, filter);
  }
  return filter;
}

}  // namespace rankcast
