#include "plan/lang/order.h"

#include <algorithm>
#include <utility>

namespace rankcast::lang {
namespace {

/// Plays the transfers level by level. A message waits in its connection until its level ends, or,
/// if it can be forwarded, until that send comes up or something else needs it or its room.
class Scheduler {
 public:
  Scheduler(const std::vector<Transfer>& transfers, const Seating& seating, std::uint32_t depth)
      : transfers_(transfers),
        seats_(seating.seats),
        depth_(depth),
        queues_(seating.connections),
        in_flight_(transfers.size()) {}

  std::vector<Action> run() {
    const std::vector<std::vector<std::int32_t>> levels = by_level();
    send_first_messages(levels);
    for (const std::vector<std::int32_t>& level : levels) {
      for (const std::int32_t id : level) {
        start(id);
      }
      for (const std::int32_t id : level) {
        if (!can_forward(id)) {
          receive(id);
        }
      }
    }
    return std::move(actions_);
  }

 private:
  /// Within a level connections take turns, so that two ranks that exchange much do it together.
  [[nodiscard]] std::vector<std::vector<std::int32_t>> by_level() const {
    std::vector<std::vector<std::int32_t>> levels;
    for (std::int32_t id = 0; id < std::ssize(transfers_); ++id) {
      levels.resize(std::max<std::size_t>(levels.size(), transfers_[id].level + 1));
      levels[transfers_[id].level].push_back(id);
    }
    std::vector<std::int32_t> turn_of(transfers_.size());
    std::vector<std::pair<std::int32_t, std::int32_t>> level_and_turns(queues_.size());
    for (std::vector<std::int32_t>& level : levels) {
      for (const std::int32_t id : level) {
        if (!transfers_[id].is_local()) {
          auto& [latest, turns] = level_and_turns[seats_[id].connection];
          turns = std::exchange(latest, transfers_[id].level) == transfers_[id].level ? turns : 0;
          turn_of[id] = turns++;
        }
      }
      std::ranges::stable_sort(level, {}, [&](std::int32_t id) { return turn_of[id]; });
    }
    return levels;
  }

  /// A connection's first message always has room, so it need not wait for its receiver's turn.
  void send_first_messages(const std::vector<std::vector<std::int32_t>>& levels) {
    std::vector<bool> seen(queues_.size());
    for (const std::vector<std::int32_t>& level : levels) {
      for (const std::int32_t id : level) {
        if (transfers_[id].is_local() || seen[seats_[id].connection]) {
          continue;
        }
        seen[seats_[id].connection] = true;
        if (transfers_[id].before_send.empty()) {
          send({.sent = id});
        }
      }
    }
  }

  [[nodiscard]] bool can_forward(std::int32_t id) const {
    const std::int32_t next = transfers_[id].forwarder;
    return next != none && seats_[id].receive_block == seats_[next].send_block;
  }

  void start(std::int32_t id) {
    const Transfer& transfer = transfers_[id];
    receive_all(transfer.before_receive);
    if (transfer.is_local()) {
      actions_.push_back({.received = id});
      return;
    }
    if (in_flight_[id]) {
      return;
    }
    if (queue_of(id).size() >= depth_) {
      receive(queue_of(id).front());
    }
    if (transfer.feeder != none && in_flight_[transfer.feeder]) {
      take(transfer.feeder);
      send({transfer.feeder, id});
    } else {
      receive_all(transfer.before_send);
      send({.sent = id});
    }
  }

  std::vector<std::int32_t>& queue_of(std::int32_t id) { return queues_[seats_[id].connection]; }

  void send(Action action) {
    actions_.push_back(action);
    queue_of(action.sent).push_back(action.sent);
    in_flight_[action.sent] = true;
  }

  /// Takes a message from its connection, after receiving those ahead of it.
  void take(std::int32_t id) {
    std::vector<std::int32_t>& queue = queue_of(id);
    const auto last = std::ranges::find(queue, id);
    for (auto ahead = queue.begin(); ahead != last; ++ahead) {
      actions_.push_back({.received = *ahead});
      in_flight_[*ahead] = false;
    }
    in_flight_[id] = false;
    queue.erase(queue.begin(), last + 1);
  }

  void receive(std::int32_t id) {
    if (in_flight_[id]) {
      take(id);
      actions_.push_back({.received = id});
    }
  }

  void receive_all(const std::vector<End>& ends) {
    for (const End end : ends) {
      if (end.receives) {
        receive(end.transfer);
      }
    }
  }

  const std::vector<Transfer>& transfers_;
  const std::vector<Seat>& seats_;
  std::size_t depth_;
  std::vector<std::vector<std::int32_t>> queues_;  ///< By connection: its messages, oldest first.
  std::vector<bool> in_flight_;                    ///< By transfer.
  std::vector<Action> actions_;
};

}  // namespace

std::vector<Action> order_actions(const std::vector<Transfer>& transfers, const Seating& seating,
                                  std::uint32_t depth) {
  return Scheduler(transfers, seating, depth).run();
}

}  // namespace rankcast::lang
