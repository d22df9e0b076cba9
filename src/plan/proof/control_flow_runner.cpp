#include "plan/proof/control_flow_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.h"

namespace rankcast::plan {

ControlFlowRunner::ControlFlowRunner(const StepRelations& links, RunRules rules)
    : links_(links),
      flat_(links.flat()),
      rules_(rules),
      withholds_port_(rules.withheld != nobody && flat_.port_of(flat_.steps[rules.withheld])),
      first_sleeper_(flat_.steps.size() + links.connections().size() + links.semaphores().size(),
                     nobody),
      next_sleeper_(flat_.lanes.size(), nobody) {}

Progress ControlFlowRunner::start() const {
  Progress progress;
  for (const FlatLane& lane : flat_.lanes) {
    progress.next_step.push_back(lane.first);
  }
  progress.chunks_done.resize(flat_.lanes.size());
  progress.queued.resize(links_.connections().size());
  for (const Semaphore& semaphore : links_.semaphores()) {
    progress.units.push_back(semaphore.initial);
    progress.demand.push_back(semaphore.demand);
  }
  return progress;
}

void ControlFlowRunner::settle(Progress& progress, std::vector<std::uint32_t>* order) {
  std::vector<std::uint32_t> asleep_on(flat_.lanes.size(), nobody);
  ready_.resize(flat_.lanes.size());
  std::iota(ready_.begin(), ready_.end(), 0);
  // Lanes take turns. In a large plan the last to wake goes first, which stays within the caches.
  const bool depth_first = flat_.steps.size() > 200'000;
  while (!ready_.empty()) {
    const std::uint32_t lane = depth_first ? ready_.back() : ready_.front();
    depth_first ? ready_.pop_back() : ready_.pop_front();
    while (progress.next_step[lane] < flat_.lanes[lane].end) {
      const std::uint32_t index = progress.next_step[lane];
      if (const std::optional<Obstacle> found = obstacle(progress, index)) {
        asleep_on[lane] = queue_of(*found);
        next_sleeper_[lane] = std::exchange(first_sleeper_[asleep_on[lane]], lane);
        break;
      }
      advance(progress, lane);
      if (order != nullptr && progress.next_step[lane] != index) {
        order->push_back(index);
      }
    }
  }
  for (const std::uint32_t queue : asleep_on) {
    if (queue != nobody) {
      first_sleeper_[queue] = nobody;
    }
  }
}

bool ControlFlowRunner::is_ready(const Progress& progress, std::uint32_t lane) const {
  if (progress.next_step[lane] == flat_.lanes[lane].end) {
    return false;
  }
  const std::optional<Obstacle> found = obstacle(progress, progress.next_step[lane]);
  return !found || (found->need == Need::semaphore &&
                    progress.units[found->index] >= flat_.steps[progress.next_step[lane]].amount);
}

void ControlFlowRunner::advance(Progress& progress, std::uint32_t lane) {
  const std::uint32_t index = progress.next_step[lane];
  const FlatStep& step = flat_.steps[index];
  bool has_message = false;
  for (std::uint32_t number = 0; number < step.source_count + step.destination_count; ++number) {
    if (const Address& address = flat_.operands(step)[number]; address.place == Place::connection) {
      const std::uint32_t connection = links_.connection_of(address);
      progress.queued[connection] += number < step.source_count ? -1 : 1;
      wake(queue_of({Need::data, connection}));
      has_message = true;
    }
  }
  if (has_message && step.amount - progress.chunks_done[lane] > rules_.chunks_per_message) {
    progress.chunks_done[lane] += rules_.chunks_per_message;
    return;
  }
  if (step.kind == StepKind::signal && !is_behind_withheld_port(index)) {
    ++progress.units[links_.semaphore_of(step)];
    wake(queue_of({Need::semaphore, links_.semaphore_of(step)}));
  } else if (step.kind == StepKind::wait) {
    const std::uint32_t semaphore = links_.semaphore_of(step);
    if (rules_.withheld == nobody || !links_.semaphores()[semaphore].contested) {
      progress.units[semaphore] -= step.amount;
      progress.demand[semaphore] -= step.amount;
    }
  }
  progress.chunks_done[lane] = 0;
  ++progress.next_step[lane];
  wake(index);
}

std::uint32_t ControlFlowRunner::queue_of(Obstacle obstacle) const {
  if (obstacle.need == Need::data || obstacle.need == Need::room) {
    return flat_.steps.size() + obstacle.index;
  }
  if (obstacle.need == Need::semaphore) {
    return flat_.steps.size() + links_.connections().size() + obstacle.index;
  }
  return obstacle.index;
}

void ControlFlowRunner::wake(std::uint32_t queue) {
  for (std::uint32_t lane = std::exchange(first_sleeper_[queue], nobody); lane != nobody;
       lane = next_sleeper_[lane]) {
    ready_.push_back(lane);
  }
}

bool ControlFlowRunner::is_behind_withheld_port(std::uint32_t index) const {
  if (!withholds_port_ || index < rules_.withheld) {
    return false;
  }
  const FlatStep& step = flat_.steps[index];
  if (step.kind != StepKind::flush) {
    return links_.in_one_sequence(rules_.withheld, index);
  }
  const FlatStep& withheld = flat_.steps[rules_.withheld];
  const Address port = *flat_.port_of(withheld);
  return step.lane == withheld.lane && step.peer == port.peer &&
         step.as<Flush>().channel == port.channel;
}

std::optional<ControlFlowRunner::Obstacle> ControlFlowRunner::obstacle(const Progress& progress,
                                                                       std::uint32_t index) const {
  if (withholds_port_ ? flat_.steps[index].kind == StepKind::flush && is_behind_withheld_port(index)
                      : index == rules_.withheld) {
    return Obstacle{Need::withheld, index};
  }
  for (const std::uint32_t awaited : flat_.awaited(index)) {
    if (!is_done(progress, awaited)) {
      return Obstacle{Need::step, awaited};
    }
  }
  const std::optional<Obstacle> partner = partner_obstacle(progress, index);
  return partner ? partner : action_obstacle(progress, index);
}

std::optional<ControlFlowRunner::Obstacle> ControlFlowRunner::partner_obstacle(
    const Progress& progress, std::uint32_t index) const {
  for (const std::uint32_t partner : links_.partners(index)) {
    if (flat_.steps[index].kind != StepKind::barrier) {
      if (!is_done(progress, partner)) {
        return Obstacle{Need::packets, partner};
      }
      continue;
    }
    // A lane has reached a barrier once the step before it, and its dependencies, are done.
    if (progress.next_step[flat_.steps[partner].lane] < partner) {
      return Obstacle{Need::barrier, partner - 1};
    }
    for (const std::uint32_t awaited : flat_.awaited(partner)) {
      if (!is_done(progress, awaited)) {
        return Obstacle{Need::barrier, awaited};
      }
    }
  }
  return std::nullopt;
}

std::optional<ControlFlowRunner::Obstacle> ControlFlowRunner::action_obstacle(
    const Progress& progress, std::uint32_t index) const {
  const FlatStep& step = flat_.steps[index];
  if (step.kind == StepKind::wait) {
    const std::uint32_t semaphore = links_.semaphore_of(step);
    const bool held = rules_.holds_contests && links_.semaphores()[semaphore].contested;
    if (progress.units[semaphore] < (held ? progress.demand[semaphore] : step.amount)) {
      return Obstacle{Need::semaphore, semaphore};
    }
  }
  for (const Address& source : flat_.sources(step)) {
    if (source.place == Place::connection && progress.queued[links_.connection_of(source)] == 0) {
      return Obstacle{Need::data, links_.connection_of(source)};
    }
  }
  for (const Address& destination : flat_.destinations(step)) {
    if (rules_.depth > 0 && destination.place == Place::connection &&
        progress.queued[links_.connection_of(destination)] >= rules_.depth) {
      return Obstacle{Need::room, links_.connection_of(destination)};
    }
  }
  return std::nullopt;
}

bool ControlFlowRunner::finished(const Progress& progress) const {
  return std::ranges::equal(progress.next_step, flat_.lanes, {}, {}, &FlatLane::end);
}

std::uint32_t ControlFlowRunner::lane_in_the_way(const Progress& progress,
                                                 Obstacle obstacle) const {
  if (obstacle.need == Need::data) {
    return links_.connections()[obstacle.index].sending_lane;
  }
  if (obstacle.need == Need::room) {
    return links_.connections()[obstacle.index].receiving_lane;
  }
  if (obstacle.need != Need::semaphore) {
    return flat_.steps[obstacle.index].lane;
  }
  for (const std::uint32_t signal : links_.semaphores()[obstacle.index].signals) {
    if (!is_done(progress, signal)) {
      return flat_.steps[signal].lane;
    }
  }
  return nobody;
}

std::string ControlFlowRunner::describe_hang(const Progress& progress) const {
  constexpr const char* needs[] = {"a dependency in", "a barrier with",      "packets from",
                                   "data from",       "room in the FIFO to", "a signal from"};
  constexpr std::size_t most_shown = 6;
  std::vector<std::uint32_t> chain;
  std::vector<std::uint32_t> place(flat_.lanes.size(), nobody);
  std::uint32_t lane = nobody;
  std::int64_t stuck = 0;
  for (std::uint32_t candidate = flat_.lanes.size(); candidate-- > 0;) {
    if (progress.next_step[candidate] < flat_.lanes[candidate].end) {
      ++stuck;
      lane = candidate;
    }
  }
  for (; lane != nobody && place[lane] == nobody;
       lane = lane_in_the_way(progress, *obstacle(progress, progress.next_step[lane]))) {
    place[lane] = chain.size();
    chain.push_back(lane);
  }
  const std::string head = fmt::format("{} cannot finish", counted(stuck, "thread block"));
  if (lane == nobody) {
    return fmt::format("{}: {} waits for a signal that is never sent", head,
                       flat_.describe(progress.next_step[chain.back()]));
  }
  chain.erase(chain.begin(), chain.begin() + place[lane]);
  std::string text = fmt::format("{}, in a cycle of {}:", head, chain.size());
  for (std::size_t link = 0; link < std::min(chain.size(), most_shown); ++link) {
    const std::uint32_t step = progress.next_step[chain[link]];
    const FlatLane& next = flat_.lanes[chain[(link + 1) % chain.size()]];
    text += fmt::format("\n    {} waits for {} gpu {} tb {}", flat_.describe(step),
                        needs[static_cast<int>(obstacle(progress, step)->need)], next.member,
                        next.number);
  }
  if (chain.size() > most_shown) {
    text += fmt::format("\n    and {} more", chain.size() - most_shown);
  }
  return text;
}

}  // namespace rankcast::plan
