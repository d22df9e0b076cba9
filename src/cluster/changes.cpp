#include "cluster/changes.h"

#include <algorithm>
#include <utility>

namespace rankcast {

std::uint32_t Changes::add(LinkHistory history) {
  const auto [entry, is_new] = numbers_.try_emplace(history, histories_.size());
  if (is_new) {
    histories_.push_back(std::move(history));
  }
  return entry->second;
}

LinkStep Changes::state_of(const Link& link, Time time) const {
  const LinkHistory& history = history_of(link);
  const auto next = std::ranges::upper_bound(history, time, {}, &LinkStep::time);
  return next == history.begin() ? LinkStep{Time(), link.bandwidth} : next[-1];
}

Time Changes::next_step_of(const Link& link, Time time) const {
  const LinkHistory& history = history_of(link);
  const auto next = std::ranges::upper_bound(history, time, {}, &LinkStep::time);
  return next == history.end() ? Time::max() : next->time;
}

Time Changes::withdrawal_of(const Link& link, Time time) const {
  while (time != Time::max() && !state_of(link, time).is_withdrawn) {
    time = next_step_of(link, time);
  }
  return time;
}

Time Changes::end_of_service(const Link& link, Time start, Work work) const {
  while (start != Time::max()) {
    const Rate rate = state_of(link, start).bandwidth;
    const Time next = next_step_of(link, start);
    if (rate > Rate() && time_for(work, rate) <= next - start) {
      return start + time_for(work, rate);
    }
    work -= Work{rate.count()} * (next - start).count();
    start = next;
  }
  return start;
}

void append_step(LinkHistory& history, Rate first_bandwidth, LinkStep step) {
  if (!history.empty() && history.back().time == step.time) {
    history.pop_back();
  }
  const LinkStep before = history.empty() ? LinkStep{Time(), first_bandwidth} : history.back();
  if (before.bandwidth != step.bandwidth || before.is_withdrawn != step.is_withdrawn) {
    history.push_back(step);
  }
}

LinkHistory with_withdrawals(const LinkHistory& history, Rate first_bandwidth, Time delay) {
  LinkHistory result;
  for (auto step = history.begin(); step != history.end(); ++step) {
    append_step(result, first_bandwidth, *step);
    const Time noticed = step->time == Time() ? Time() : step->time + delay;
    if (step->bandwidth == Rate() && (step + 1 == history.end() || noticed < step[1].time)) {
      append_step(result, first_bandwidth, {noticed, Rate(), true});
    }
  }
  return result;
}

std::vector<Time> step_times(const Changes& changes, std::span<const Link> links) {
  std::vector<Time> times;
  for (const Link& link : links) {
    for (const LinkStep& step : changes.history_of(link)) {
      times.push_back(step.time);
    }
  }
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

LinkHistory pooled_history(const Changes& changes, std::span<const Link> cables) {
  const auto add = [](Rate& sum, Rate rate) { sum = std::min(sum + rate, Rate::max() / 2); };
  Rate first_bandwidth;
  for (const Link& cable : cables) {
    add(first_bandwidth, cable.bandwidth);
  }
  LinkHistory history;
  for (const Time time : step_times(changes, cables)) {
    Rate total;
    bool loses_packets = false;
    for (const Link& cable : cables) {
      const LinkStep state = changes.state_of(cable, time);
      add(total, state.bandwidth);
      loses_packets = loses_packets || (state.bandwidth == Rate() && !state.is_withdrawn);
    }
    append_step(history, first_bandwidth,
                {time, loses_packets ? Rate() : total, total == Rate() && !loses_packets});
  }
  return history;
}

std::optional<Time> first_change(const Cluster& cluster) {
  if (!cluster.changes) {
    return std::nullopt;
  }
  std::vector<Time> times = step_times(*cluster.changes, cluster.links);
  for (const auto& [gpu, history] : cluster.changes->speeds) {
    std::ranges::transform(*history, std::back_inserter(times), &SpeedStep::time);
  }
  std::erase(times, Time());
  return times.empty() ? std::nullopt : std::optional(std::ranges::min(times));
}

bool has_changing_link(const Cluster& cluster, std::span<const LinkId> links) {
  return cluster.changes && std::ranges::any_of(links, [&](LinkId link) {
           return cluster.links[link.index()].history != 0;
         });
}

bool has_changing_link(const Cluster& cluster) {
  return cluster.changes &&
         std::ranges::any_of(cluster.links, [](const Link& link) { return link.history != 0; });
}

bool is_ever_withdrawn(const Cluster& cluster, LinkId link) {
  return cluster.changes &&
         cluster.changes->withdrawal_of(cluster.links[link.index()], Time()) != Time::max();
}

}  // namespace rankcast
