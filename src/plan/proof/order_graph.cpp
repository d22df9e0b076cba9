#include "plan/proof/order_graph.h"

#include <algorithm>
#include <utility>

namespace rankcast::plan {

OrderGraph::OrderGraph(const StepRelations& links, std::span<const std::uint32_t> order,
                       MemoryModel model, std::vector<bool> in_turn)
    : links_(links),
      flat_(links.flat()),
      splits_lanes_(model == MemoryModel::fenced && flat_.plan->needs_fences),
      relaxes_(model == MemoryModel::fenced),
      issue_of_(flat_.steps.size(), nobody),
      effect_of_(flat_.steps.size(), nobody),
      tips_(flat_.lanes.size()),
      in_turn_(std::move(in_turn)),
      given_(links.semaphores().size()),
      taken_(links.semaphores().size()),
      latest_wait_(links.semaphores().size()) {
  for (const FlatLane& lane : flat_.lanes) {
    member_of_track_.insert(member_of_track_.end(), 2, lane.member);  // For data and for control.
  }
  for (const std::uint32_t index : order) {
    add_step(index);
  }
  for (std::uint32_t member = 0; member < flat_.plan->members; ++member) {
    for (std::uint32_t lane = flat_.first_lane[member]; lane < flat_.first_lane[member + 1];
         ++lane) {
      follow_lane(lane);
    }
    end_of_.push_back(close_node(new_track(member)));
  }
}

void OrderGraph::follow(std::uint32_t node, bool relaxed) {
  if (node != nobody) {
    edges_.push_back({node, relaxed ? 1U : 0U});
  }
}

void OrderGraph::follow_lane(std::uint32_t lane) {
  follow(tips_[lane].data);
  if (tips_[lane].control != tips_[lane].data) {
    follow(tips_[lane].control);
  }
}

std::uint32_t OrderGraph::new_track(std::uint32_t member) {
  member_of_track_.push_back(member);
  return member_of_track_.size() - 1;
}

std::uint32_t OrderGraph::close_node(std::uint32_t track) {
  track_of_.push_back(track);
  first_edge_.push_back(edges_.size());
  return track_of_.size() - 1;
}

void OrderGraph::add_step(std::uint32_t index) {
  const FlatStep& step = flat_.steps[index];
  const std::optional<Address> port = flat_.port_of(step);
  const bool fences =
      !splits_lanes_ || step.kind == StepKind::nothing || step.kind == StepKind::barrier;
  const bool is_data = fences || (step.kind == StepKind::move && !port);
  LaneTips& tips = tips_[step.lane];
  if (step.kind == StepKind::barrier) {
    follow_barrier(index);
  }
  if (fences) {
    follow_lane(step.lane);
  } else {
    follow(is_data ? tips.data : tips.control);
  }
  for (const std::uint32_t awaited : flat_.awaited(index)) {
    follow(issue_of_[awaited]);
  }
  if (step.kind == StepKind::move) {
    for (const std::uint32_t writer : links_.partners(index)) {
      follow(effect_of_[writer]);
    }
    for (const Address& source : flat_.sources(step)) {
      if (source.place == Place::connection) {
        follow(effect_of_[links_.sender_of(source)]);
      }
    }
  } else if (step.kind == StepKind::signal) {
    given_[links_.semaphore_of(step)].push_back(index);
  } else if (step.kind == StepKind::wait) {
    follow_signals(index);
  } else if (step.kind == StepKind::flush) {
    follow_port(index, ports_[{flat_.member_of(step), step.peer, step.as<Flush>().channel}]);
  }
  const std::uint32_t node = close_node(2 * step.lane + (is_data ? 0 : 1));
  issue_of_[index] = effect_of_[index] = node;
  tips.data = is_data ? node : tips.data;
  tips.control = fences || !is_data ? node : tips.control;
  if (port) {
    Port& queue = ports_[{flat_.member_of(step), port->peer, port->channel}];
    follow(node);
    queue.latest = {index, follow_port(index, queue)};
    PortTip& tip = queue.by_lane[step.lane];
    tip = {tip.step == nobody ? new_track(flat_.member_of(step)) : tip.track, index};
    effect_of_[index] = close_node(tip.track);
  }
}

/// The first lane to pass a barrier finds all the others standing at it.
void OrderGraph::follow_barrier(std::uint32_t index) {
  const std::span<const std::uint32_t> partners = links_.partners(index);
  if (!meetings_.contains(partners[0])) {
    for (const std::uint32_t partner : partners) {
      follow_lane(flat_.steps[partner].lane);
      for (const std::uint32_t awaited : flat_.awaited(partner)) {
        follow(issue_of_[awaited]);
      }
    }
    meetings_[partners[0]] = close_node(new_track(flat_.member_of(flat_.steps[index])));
  }
  follow(meetings_[partners[0]]);
}

bool OrderGraph::precedes_lane(std::uint32_t step, std::uint32_t lane) {
  const std::uint32_t node = issue_of_[step];
  const auto reaches_tip = [&](std::uint32_t tip) {
    return tip != nobody && reaches(node, tip, true);
  };
  return node != nobody && (flat_.steps[step].lane == lane || reaches_tip(tips_[lane].control) ||
                            reaches_tip(tips_[lane].data));
}

bool OrderGraph::follows_all(Latest latest, std::uint32_t lane) {
  return latest.follows_all && precedes_lane(latest.step, lane);
}

bool OrderGraph::follow_port(std::uint32_t index, const Port& port) {
  if (follows_all(port.latest, flat_.steps[index].lane)) {
    follow(effect_of_[port.latest.step]);
    return true;
  }
  bool all = true;
  for (const auto& [lane, tip] : port.by_lane) {
    if (precedes_lane(tip.step, flat_.steps[index].lane)) {
      follow(effect_of_[tip.step]);
    } else {
      all = false;
    }
  }
  return all;
}

const OrderGraph::Sequences& OrderGraph::sequences_of(std::uint32_t semaphore) {
  const auto [entry, is_new] = sequences_.try_emplace(semaphore);
  Sequences& sequences = entry->second;
  if (is_new) {
    for (const std::uint32_t signal : links_.semaphores()[semaphore].signals) {
      // Signals come in order of lane, so only the last few sequences can be this lane's.
      auto sequence = sequences.rbegin();
      const auto same_lane = [&] {
        return sequence != sequences.rend() &&
               flat_.steps[sequence->front()].lane == flat_.steps[signal].lane;
      };
      while (same_lane() && !links_.in_one_sequence(sequence->front(), signal)) {
        ++sequence;
      }
      (same_lane() ? *sequence : sequences.emplace_back()).push_back(signal);
    }
  }
  return sequences;
}

std::int64_t OrderGraph::units_taken_before(std::uint32_t index) {
  const FlatStep& step = flat_.steps[index];
  const std::uint32_t number = links_.semaphore_of(step);
  const Semaphore& semaphore = links_.semaphores()[number];
  const std::int64_t so_far = std::exchange(taken_[number], taken_[number] + step.amount);
  std::int64_t taken = so_far;
  if (semaphore.contested && !follows_all(latest_wait_[number], step.lane)) {
    taken = 0;
    for (const std::uint32_t other : semaphore.waits) {
      taken += precedes_lane(other, step.lane) ? flat_.steps[other].amount : 0;
    }
  }
  latest_wait_[number] = {index, taken == so_far};
  return taken;
}

/// A wait follows a signal if all the other signals together could not have released it.
void OrderGraph::follow_signals(std::uint32_t index) {
  const FlatStep& step = flat_.steps[index];
  const std::uint32_t number = links_.semaphore_of(step);
  const Semaphore& semaphore = links_.semaphores()[number];
  const std::int64_t needed = units_taken_before(index) + step.amount - semaphore.initial;
  const auto follow_signal = [&](std::uint32_t signal) {
    const bool orders =
        step.as<Wait>().orders_memory && flat_.steps[signal].as<Signal>().orders_memory;
    follow(effect_of_[signal], relaxes_ && !orders);
  };
  if (in_turn_[number]) {
    if (needed > 0) {
      follow_signal(given_[number][needed - 1]);
    }
    return;
  }
  const std::int64_t spare = std::ssize(semaphore.signals) - needed;
  for (const std::vector<std::uint32_t>& sequence : sequences_of(number)) {
    if (const std::int64_t sure = std::ssize(sequence) - spare; sure > 0) {
      follow_signal(sequence[sure - 1]);
    }
  }
}

bool OrderGraph::withdraw(std::vector<bool>& in_turn) {
  const auto out_of_turn = [&](std::uint32_t a, std::uint32_t b) { return !precedes(a, b, false); };
  bool withdrawn = false;
  for (std::size_t number = 0; number < given_.size(); ++number) {
    if (in_turn[number] &&
        std::ranges::adjacent_find(given_[number], out_of_turn) != given_[number].end()) {
      in_turn[number] = false;
      withdrawn = true;
    }
  }
  return withdrawn;
}

bool OrderGraph::precedes(std::uint32_t earlier, std::uint32_t later, bool earlier_writes) {
  return reaches(effect_of_[earlier], effect_of_[later], !earlier_writes);
}

bool OrderGraph::precedes_end(std::uint32_t step, std::uint32_t member) {
  return reaches(effect_of_[step], end_of_[member], true);
}

OrderGraph::Marks OrderGraph::marks_at(const Marks& of_node,
                                       const std::vector<std::uint32_t>& nodes) {
  Marks marks(nodes.size());
  std::ranges::transform(nodes, marks.begin(), [&](std::uint32_t node) { return of_node[node]; });
  return marks;
}

OrderGraph::Starts OrderGraph::starts_before(const Marks& of_member) const {
  Marks of_node(track_of_.size());
  for (const FlatLane& lane : flat_.lanes) {
    for (std::uint32_t step = lane.first; step < lane.end; ++step) {
      of_node[issue_of_[step]] = of_member[lane.member];
    }
  }
  for (std::size_t member = 0; member < end_of_.size(); ++member) {
    of_node[end_of_[member]] = of_member[member];
  }
  for (std::size_t node = 0; node < of_node.size(); ++node) {
    for (std::uint32_t number = first_edge_[node]; number < first_edge_[node + 1]; ++number) {
      of_node[node] |= of_node[edges_[number].from];
    }
  }
  return {marks_at(of_node, effect_of_), marks_at(of_node, end_of_)};
}

OrderGraph::Marks OrderGraph::ends_after(const Marks& of_member) const {
  Marks of_node(track_of_.size());
  for (std::size_t member = 0; member < end_of_.size(); ++member) {
    of_node[end_of_[member]] = of_member[member];
  }
  for (std::size_t node = of_node.size(); node-- > 0;) {
    for (std::uint32_t number = first_edge_[node]; number < first_edge_[node + 1]; ++number) {
      of_node[edges_[number].from] |= of_node[node];
    }
  }
  return marks_at(of_node, effect_of_);
}

bool OrderGraph::reaches(std::uint32_t from, std::uint32_t to, bool through_relaxed) {
  const std::uint32_t track = track_of_[from];
  if (from > to || track_of_[to] == track) {
    return from <= to;
  }
  const ConnectionKey key{track, track_of_[to], through_relaxed && relaxes_ ? 1U : 0U};
  if (const auto known = known_.find(key);
      known != known_.end() && from <= known->second.first && known->second.second <= to) {
    return true;
  }
  // Most orders within a member are its own doing, and a search through its peers would spread.
  const bool is_local = member_of_track_[track] == member_of_track_[track_of_[to]];
  std::uint32_t found = is_local ? search_back(from, to, through_relaxed, true) : nobody;
  found = found != nobody ? found : search_back(from, to, through_relaxed, false);
  if (found != nobody) {
    known_[key] = {found, to};
  }
  return found != nobody;
}

/// Searches nearest first, and no further than `from`. Returns the node of its track that is met.
std::uint32_t OrderGraph::search_back(std::uint32_t from, std::uint32_t to, bool through_relaxed,
                                      bool within_member) {
  const std::uint32_t track = track_of_[from];
  visited_in_.resize(track_of_.size());
  ++searches_;
  frontier_.assign(1, to);
  for (std::size_t next = 0; next < frontier_.size(); ++next) {
    const std::uint32_t node = frontier_[next];
    ++searched_;
    for (std::uint32_t number = first_edge_[node]; number < first_edge_[node + 1]; ++number) {
      const Edge edge = edges_[number];
      if (edge.from < from || (edge.relaxed && !through_relaxed) ||
          visited_in_[edge.from] == searches_ ||
          (within_member && member_of_track_[track_of_[edge.from]] != member_of_track_[track])) {
        continue;
      }
      if (track_of_[edge.from] == track) {
        return edge.from;
      }
      visited_in_[edge.from] = searches_;
      frontier_.push_back(edge.from);
    }
  }
  return nobody;
}

}  // namespace rankcast::plan
