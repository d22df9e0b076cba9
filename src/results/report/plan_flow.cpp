#include "results/report/plan_flow.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <tuple>

namespace rankcast::report {
namespace {

using plan::Address;
using plan::FlatStep;
using plan::Place;
using plan::StepKind;

/// Walks the lanes side by side, pairing each receive, wait and packet read with its cause.
class PlanWalk {
 public:
  explicit PlanWalk(const plan::Unrolled& plan) : plan_(plan) {
    flow_.columns.resize(plan.steps.size());
    for (const plan::FlatLane& lane : plan.lanes) {
      next_.push_back(lane.first);
    }
    for (std::uint32_t member = 0; member < plan.plan->members; ++member) {
      const std::vector<std::int64_t>& initial = plan.plan->role(member).semaphores;
      for (std::uint32_t id = 0; id < initial.size(); ++id) {
        credit_[{member, id}] = initial[id];
      }
    }
  }

  PlanFlow run() && {
    bool force = false;
    for (std::size_t placed = 0; placed < plan_.steps.size();) {
      const std::size_t before = placed;
      for (std::size_t lane = 0; lane < next_.size(); ++lane) {
        for (; next_[lane] < plan_.lanes[lane].end && (force || is_ready(next_[lane])); ++placed) {
          place(next_[lane]++);
          force = false;
        }
      }
      force = placed == before;
    }
    return std::move(flow_);
  }

 private:
  using Connection = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;
  using Semaphore = std::pair<std::uint32_t, std::uint32_t>;
  using Chunk = std::tuple<std::uint32_t, plan::Buffer, std::int64_t>;

  [[nodiscard]] bool is_placed(std::uint32_t step) const {
    return step < next_[plan_.steps[step].lane];
  }

  /// The steps at which the member's other lanes meet this barrier, once all are there.
  [[nodiscard]] std::vector<std::uint32_t> at_barrier(const FlatStep& step) const {
    std::vector<std::uint32_t> waiting;
    const std::uint32_t member = plan_.member_of(step);
    for (std::uint32_t lane = plan_.first_lane[member]; lane < plan_.first_lane[member + 1];
         ++lane) {
      const std::uint32_t next = next_[lane];
      if (lane != step.lane && next < plan_.lanes[lane].end &&
          plan_.steps[next].kind == StepKind::barrier && plan_.steps[next].id == step.id) {
        waiting.push_back(next);
      }
    }
    return waiting;
  }

  [[nodiscard]] std::optional<std::uint32_t> writer_of(const Address& source,
                                                       std::uint32_t member) const {
    if (source.place == Place::connection) {
      const auto queue = messages_.find({source.peer, member, source.channel});
      return queue == messages_.end() || queue->second.empty()
                 ? std::nullopt
                 : std::optional(queue->second.front());
    }
    const auto write = remote_writes_.find({source.peer, source.buffer, source.offset});
    return write == remote_writes_.end() ? std::nullopt : std::optional(write->second);
  }

  bool is_ready(std::uint32_t index) {
    const FlatStep& step = plan_.steps[index];
    const std::uint32_t member = plan_.member_of(step);
    const auto has_arrived = [&](const Address& source) {
      return (source.place != Place::connection && !source.packets) || writer_of(source, member);
    };
    if (step.kind == StepKind::wait &&
        credit_[{member, step.id}] + std::ssize(signals_[{member, step.id}]) < step.amount) {
      return false;
    }
    if (step.kind == StepKind::barrier && flow_.columns[index] == 0 &&
        at_barrier(step).size() + 1 < step.amount) {
      return false;
    }
    return std::ranges::all_of(plan_.awaited(index),
                               [&](auto other) { return is_placed(other); }) &&
           std::ranges::all_of(plan_.sources(step), has_arrived);
  }

  [[nodiscard]] std::uint32_t column_in_lane(std::uint32_t index) const {
    const bool is_first = index == plan_.lanes[plan_.steps[index].lane].first;
    return std::max(flow_.columns[index], is_first ? 1 : flow_.columns[index - 1] + 1);
  }

  void follow(std::uint32_t cause, std::uint32_t index, bool carries_data) {
    flow_.columns[index] = std::max(flow_.columns[index], flow_.columns[cause] + 1);
    flow_.arrows.push_back({cause, index, carries_data});
  }

  void place(std::uint32_t index) {
    const FlatStep& step = plan_.steps[index];
    const bool released = flow_.columns[index] != 0;
    flow_.columns[index] = column_in_lane(index);
    for (const std::uint32_t other : plan_.awaited(index)) {
      follow(other, index, false);
    }
    if (step.kind == StepKind::move) {
      place_move(index);
    } else if (step.kind == StepKind::signal) {
      signals_[{step.peer, step.id}].push_back(index);
    } else if (step.kind == StepKind::wait) {
      place_wait(index);
    } else if (step.kind == StepKind::barrier && !released) {
      const std::vector<std::uint32_t> others = at_barrier(step);
      for (const std::uint32_t other : others) {
        flow_.columns[index] = std::max(flow_.columns[index], column_in_lane(other));
      }
      for (const std::uint32_t other : others) {
        flow_.columns[other] = flow_.columns[index];
      }
    }
  }

  void place_wait(std::uint32_t index) {
    const FlatStep& step = plan_.steps[index];
    const Semaphore semaphore(plan_.member_of(step), step.id);
    const std::int64_t from_credit = std::min<std::int64_t>(credit_[semaphore], step.amount);
    credit_[semaphore] -= from_credit;
    std::deque<std::uint32_t>& signals = signals_[semaphore];
    for (std::int64_t taken = from_credit; taken < step.amount && !signals.empty(); ++taken) {
      follow(signals.front(), index, false);
      signals.pop_front();
    }
  }

  void place_move(std::uint32_t index) {
    const FlatStep& step = plan_.steps[index];
    const std::uint32_t member = plan_.member_of(step);
    for (const Address& source : plan_.sources(step)) {
      if (const auto writer = writer_of(source, member)) {
        follow(*writer, index, true);
        if (source.place == Place::connection) {
          messages_[{source.peer, member, source.channel}].pop_front();
        }
      }
    }
    for (const Address& destination : plan_.destinations(step)) {
      if (destination.place == Place::connection) {
        messages_[{member, destination.peer, destination.channel}].push_back(index);
      }
      for (const std::uint32_t holder : plan_.holders(destination)) {
        for (std::int64_t chunk = 0; chunk < step.amount; ++chunk) {
          const Chunk written(holder, destination.buffer, destination.offset + chunk);
          if (holder != member || destination.packets) {
            remote_writes_[written] = index;
          } else {
            remote_writes_.erase(written);
          }
        }
      }
    }
  }

  const plan::Unrolled& plan_;
  PlanFlow flow_;                    ///< Columns count from 1; a barrier's is set on its release.
  std::vector<std::uint32_t> next_;  ///< By lane.
  std::map<Connection, std::deque<std::uint32_t>> messages_;
  std::map<Semaphore, std::deque<std::uint32_t>> signals_;
  std::map<Semaphore, std::int64_t> credit_;
  std::map<Chunk, std::uint32_t> remote_writes_;
};

}  // namespace

PlanFlow lay_out_plan(const plan::Unrolled& plan) { return PlanWalk(plan).run(); }

}  // namespace rankcast::report
