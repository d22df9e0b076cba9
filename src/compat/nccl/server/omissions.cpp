#include "compat/nccl/server/omissions.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace rankcast::live {

void Omissions::note_failure(std::string_view report) {
  const std::string_view function = report.substr(0, report.find(':'));
  const auto found = std::ranges::find(failures_, function, &Failures::function);
  if (found != failures_.end()) {
    ++found->count;
  } else {
    const std::string_view reason = report.substr(std::min(function.size() + 2, report.size()));
    failures_.push_back({std::string(function), std::string(reason), 1});
  }
}

void Omissions::open_group(ThreadId thread, std::string first_call) {
  first_calls_[thread] = std::move(first_call);
}

void Omissions::close_group(ThreadId thread, std::int64_t dropped_calls) {
  first_calls_.erase(thread);
  dropped_calls_ += dropped_calls;
}

std::vector<std::string> Omissions::open_groups() const {
  std::vector<std::string> lines;
  lines.reserve(first_calls_.size());
  for (const auto& [thread, call] : first_calls_) {
    lines.push_back(call + " is in a group that was never closed with ncclGroupEnd");
  }
  std::ranges::sort(lines);
  return lines;
}

void Omissions::warn(Warnings& warnings) const {
  constexpr std::size_t most_functions = 3;
  std::int64_t total = 0;
  std::int64_t unlisted = 0;
  std::string list;
  for (std::size_t i = 0; i < failures_.size(); ++i) {
    const auto& [function, reason, count] = failures_[i];
    total += count;
    if (i < most_functions) {
      list += fmt::format("{}{} of {} ({}{})", i > 0 ? ", " : "", count, function,
                          count > 1 ? "first: " : "", reason);
    } else {
      unlisted += count;
    }
  }
  if (total > 0) {
    warnings.add(fmt::format("{} failed and {} left out of the forecast: {}{}",
                             counted(total, "call"), total == 1 ? "is" : "are", list,
                             unlisted > 0 ? fmt::format(", and {} more", unlisted) : ""));
  }
  if (dropped_calls_ > 0) {
    warnings.add(
        fmt::format("the forecast also lacks {} that returned success in a group that failed",
                    counted(dropped_calls_, "call")));
  }
  if (has_empty_open_group_) {
    warnings.add("a thread ended after an ncclGroupStart that has no ncclGroupEnd");
  }
}

}  // namespace rankcast::live
