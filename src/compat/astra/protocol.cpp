#include "compat/astra/protocol.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace rankcast::astra {
namespace {

using plan::LaneOps;
using plan::Op;
using plan::OpKind;
using plan::Schedule;

/// Builds a schedule whose lanes are edited copies of another's.
class LaneCopier {
 public:
  explicit LaneCopier(const Schedule& source) : source_(source), result_(source) {
    result_.lanes.clear();
    result_.ops.clear();
    result_.step_of_op.clear();
  }

  /// Calls `edit(index)` for each op but the repeats, and keeps the loops around what it emits.
  template <typename Edit>
  void copy(const LaneOps& lane, std::uint32_t member, const Edit& edit) {
    const std::uint32_t first = op_count();
    new_index_.clear();
    for (std::uint32_t index = lane.first_op; index < lane.end_op; ++index) {
      new_index_.push_back(op_count());
      step_ = source_.step_of_op.empty() ? plan::no_step : source_.step_of_op[index];
      Op op = source_.ops[index];
      if (op.kind != OpKind::repeat) {
        edit(index);
        continue;
      }
      op.target = new_index_[op.target - lane.first_op];
      if (op.target < op_count()) {
        emit(op);
      }
    }
    result_.lanes.push_back({member, first, op_count()});
  }

  void emit(const Op& op) {
    result_.ops.push_back(op);
    result_.step_of_op.push_back(step_);
  }
  void signal(std::uint32_t counter) {
    emit({.kind = OpKind::signal, .counter = counter, .amount = 1});
  }
  void acquire(std::uint32_t counter) {
    emit({.kind = OpKind::acquire, .counter = counter, .amount = 1});
  }

  std::uint32_t add_counter() {
    result_.counters.push_back(0);
    return static_cast<std::uint32_t>(result_.counters.size() - 1);
  }
  std::uint32_t add_path(const plan::Path& path) {
    result_.paths.push_back(path);
    return static_cast<std::uint32_t>(result_.paths.size() - 1);
  }

  Schedule finish() && {
    std::ranges::stable_sort(result_.lanes, {}, &LaneOps::member);
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::uint32_t op_count() const {
    return static_cast<std::uint32_t>(result_.ops.size());
  }

  const Schedule& source_;
  Schedule result_;
  std::vector<std::uint32_t> new_index_;
  std::uint32_t step_ = plan::no_step;
};

bool is_message(const Op& op) {
  return op.kind == OpKind::transfer && op.counter != plan::no_counter;
}

class HandshakeWriter {
 public:
  explicit HandshakeWriter(const Schedule& source)
      : source_(source),
        copier_(source),
        connections_(source.counters.size()),
        starts_loop_(source.ops.size()) {
    for (std::uint32_t index = 0; index < source.ops.size(); ++index) {
      const Op& op = source.ops[index];
      if (op.kind == OpKind::repeat) {
        starts_loop_[op.target] = true;
      } else if (is_message(op) && !is_connection(delivery_counter(index))) {
        plan::Path back = source.paths[op.target];
        std::swap(back.from, back.to);
        connections_[delivery_counter(index)] = {.receiver = back.from,
                                                 .back_path = copier_.add_path(back),
                                                 .shaken = copier_.add_counter(),
                                                 .posted = copier_.add_counter()};
      }
    }
  }

  Schedule write() && {
    for (const LaneOps& lane : source_.lanes) {
      std::vector<std::uint32_t> detached;
      copier_.copy(lane, lane.member, [&](std::uint32_t index) { edit(lane, index, detached); });
      std::ranges::sort(detached);
      detached.erase(std::unique(detached.begin(), detached.end()), detached.end());
      for (const std::uint32_t counter : detached) {
        add_sending_lane(lane, counter);
      }
    }
    return std::move(copier_).finish();
  }

 private:
  struct Connection {
    std::uint32_t receiver = 0;
    std::uint32_t back_path = 0;
    std::uint32_t shaken = plan::no_counter;  ///< Counts the handshakes that have arrived.
    std::uint32_t posted = plan::no_counter;  ///< Counts the detached sends that wait for one.
  };

  /// Move::until_arrival is a transfer, a wait for its arrival and a signal to the receiver.
  [[nodiscard]] bool holds_until_arrival(std::uint32_t index) const {
    const std::vector<Op>& ops = source_.ops;
    return index + 2 < ops.size() && ops[index + 1].kind == OpKind::acquire &&
           ops[index + 1].counter == ops[index].counter && ops[index + 2].kind == OpKind::signal;
  }
  [[nodiscard]] std::uint32_t delivery_counter(std::uint32_t index) const {
    return source_.ops[holds_until_arrival(index) ? index + 2 : index].counter;
  }
  [[nodiscard]] bool is_detached(std::uint32_t index) const {
    const Op& op = source_.ops[index];
    return is_message(op) && !op.blocks && !holds_until_arrival(index);
  }
  [[nodiscard]] bool is_connection(std::uint32_t counter) const {
    return connections_[counter].shaken != plan::no_counter;
  }
  [[nodiscard]] bool is_receive(std::uint32_t index) const {
    const Op& op = source_.ops[index];
    return op.kind == OpKind::acquire && is_connection(op.counter);
  }
  [[nodiscard]] bool follows_receive(const LaneOps& lane, std::uint32_t index) const {
    return index > lane.first_op && index < lane.end_op && !starts_loop_[index] &&
           is_receive(index) && is_receive(index - 1);
  }

  void edit(const LaneOps& lane, std::uint32_t index, std::vector<std::uint32_t>& detached) {
    const Op& op = source_.ops[index];
    if (is_detached(index)) {
      copier_.signal(connections_[op.counter].posted);
      detached.push_back(op.counter);
      return;
    }
    if (is_message(op)) {
      copier_.acquire(connections_[delivery_counter(index)].shaken);
    } else if (is_receive(index) && !follows_receive(lane, index)) {
      for (std::uint32_t next = index; next == index || follows_receive(lane, next); ++next) {
        shake_hands(source_.ops[next]);
      }
    }
    copier_.emit(op);
  }

  void shake_hands(const Op& receive) {
    const Connection& connection = connections_[receive.counter];
    for (std::int64_t message = 0; message < receive.amount; ++message) {
      copier_.emit({.kind = OpKind::transfer,
                    .counter = connection.shaken,
                    .target = connection.back_path,
                    .amount = handshake_bytes.count()});
    }
  }

  /// The lane belongs to the receiver, since the sender may finish before its payload can leave.
  void add_sending_lane(const LaneOps& lane, std::uint32_t counter) {
    const Connection& connection = connections_[counter];
    copier_.copy(lane, connection.receiver, [&](std::uint32_t index) {
      const Op& op = source_.ops[index];
      if (op.counter == counter && is_detached(index)) {
        copier_.acquire(connection.posted);
        copier_.acquire(connection.shaken);
        copier_.emit(op);
      }
    });
  }

  const Schedule& source_;
  LaneCopier copier_;
  std::vector<Connection> connections_;  ///< By counter.
  std::vector<bool> starts_loop_;        ///< By op.
};

}  // namespace

Schedule with_handshakes(const Schedule& schedule) { return HandshakeWriter(schedule).write(); }

Schedule renumbered(Schedule schedule, std::span<const Rank> members) {
  std::vector<std::uint32_t> position(members.size());
  for (std::uint32_t index = 0; index < members.size(); ++index) {
    position[members[index].index()] = index;
  }
  for (LaneOps& lane : schedule.lanes) {
    lane.member = position[lane.member];
  }
  std::ranges::stable_sort(schedule.lanes, {}, &LaneOps::member);
  for (plan::Path& path : schedule.paths) {
    path.from = position[path.from];
    path.to = position[path.to];
  }
  return schedule;
}

}  // namespace rankcast::astra
