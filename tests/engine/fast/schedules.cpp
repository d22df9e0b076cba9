#include "engine/fast/schedules.h"

#include <numeric>
#include <vector>

namespace rankcast::test {
namespace {

using plan::Op;
using plan::OpKind;

Op acquire_op(std::uint32_t counter, std::int64_t amount = 1) {
  return {.kind = OpKind::acquire, .counter = counter, .amount = amount};
}

Op signal_op(std::uint32_t counter) {
  return {.kind = OpKind::signal, .counter = counter, .amount = 1};
}

/// Builds all lanes side by side, a phase at a time.
class RandomSchedule {
 public:
  RandomSchedule(Random& random, std::uint32_t members, bool use_switch)
      : random_(random),
        members_(members),
        lanes_(random.chance(0.6) ? 1 : static_cast<std::uint32_t>(random.between(2, 3))),
        use_switch_(use_switch),
        ops_(std::size_t{members} * lanes_) {
    schedule_.members = members;
    std::vector<std::uint32_t>& everyone = schedule_.member_sets.emplace_back(members);
    std::iota(everyone.begin(), everyone.end(), 0);
    locks_ = lanes_ > 1 && random.chance(0.4) ? add_counters(1) : plan::no_counter;
  }

  plan::Schedule build() {
    const std::int64_t passes = random_.chance(0.7) ? 1 : random_.between(2, 9);
    for (std::int64_t phases = random_.between(0, 3); phases > 0; --phases) {
      for (std::uint32_t lane = 0; lane < lanes_; ++lane) {
        if (passes == 1 && random_.chance(0.25)) {
          add_gather(lane);
        } else {
          add_shift(lane, passes > 1 ? 1 : 0, passes > 1 ? 4 : 24);
        }
      }
    }
    for (std::uint32_t lane = 0; lane < ops_.size(); ++lane) {
      const auto first = static_cast<std::uint32_t>(schedule_.ops.size());
      if (passes > 1 && !ops_[lane].empty()) {
        ops_[lane].push_back({.kind = OpKind::repeat, .amount = passes});
      }
      for (Op op : ops_[lane]) {
        op.target += op.kind == OpKind::repeat ? first : 0;
        schedule_.ops.push_back(op);
      }
      schedule_.lanes.push_back(
          {lane / lanes_, first, static_cast<std::uint32_t>(schedule_.ops.size())});
    }
    return schedule_;
  }

 private:
  /// One for each member. Returns the first.
  std::uint32_t add_counters(std::int64_t initial) {
    schedule_.counters.insert(schedule_.counters.end(), members_, initial);
    return static_cast<std::uint32_t>(schedule_.counters.size() - members_);
  }

  std::uint32_t add_path(plan::Path path) {
    schedule_.paths.push_back(path);
    return static_cast<std::uint32_t>(schedule_.paths.size() - 1);
  }

  std::int64_t random_bytes() {
    return random_.chance(0.1)   ? 0
           : random_.chance(0.7) ? 1000 * random_.between(1, 3)
                                 : random_.between(1, 5000);
  }

  /// Each member sends to one a fixed distance on, as a ring or as an open chain.
  void add_shift(std::uint32_t lane, std::uint8_t depth, std::int64_t most_passes) {
    const bool is_chain = random_.chance(0.25);
    const auto distance =
        static_cast<std::uint32_t>(is_chain || random_.chance(0.6) ? 1 : random_.below(members_));
    const std::uint32_t data = add_counters(0);
    const std::uint32_t credits =
        random_.chance(0.3) ? add_counters(random_.between(1, 2)) : plan::no_counter;
    const std::uint32_t sent = random_.chance(0.15) ? add_counters(0) : plan::no_counter;
    const bool awaits = credits != plan::no_counter || random_.chance(0.93);
    const Op transfer{
        .kind = OpKind::transfer, .blocks = random_.chance(0.7), .amount = random_bytes()};
    const Op delay{.kind = OpKind::delay, .amount = 100'000 * random_.between(0, 2)};
    const std::int64_t passes = random_.between(1, most_passes);
    plan::Path path{.kind = use_switch_ && random_.chance(0.2) ? plan::PathKind::multicast
                                                               : plan::PathKind::unicast,
                    .channel = lane,
                    .extra_latency = nanoseconds(random_.chance(0.8) ? 0 : 50),
                    .rate_limit = random_.chance(0.85) ? Rate::max() : Rate(700'000'000)};
    for (std::uint32_t member = 0; member < members_; ++member) {
      std::vector<Op>& ops = ops_[member * lanes_ + lane];
      const auto body = static_cast<std::uint32_t>(ops.size());
      const std::uint32_t next = (member + distance) % members_;
      const auto receive = [&] {
        if (awaits) {
          ops.push_back(acquire_op(data + member));
        }
        if (credits != plan::no_counter) {
          ops.push_back(signal_op(credits + member));
        }
      };
      if (is_chain && member > 0) {
        receive();
      }
      add_locked(ops, member, delay);
      if (!is_chain || next > 0) {
        if (credits != plan::no_counter) {
          ops.push_back(acquire_op(credits + next));
        }
        path.from = member;
        path.to = path.kind == plan::PathKind::unicast ? next : 0;
        ops.push_back(transfer);
        ops.back().target = add_path(path);
        ops.back().counter = data + next;
        if (sent != plan::no_counter) {
          ops.back().sent_counter = sent + member;
          ops.push_back(acquire_op(sent + member));
        }
      }
      if (!is_chain) {
        receive();
      }
      ops.push_back({.kind = OpKind::repeat, .depth = depth, .target = body, .amount = passes});
    }
  }

  void add_locked(std::vector<Op>& ops, std::uint32_t member, const Op& op) const {
    if (locks_ == plan::no_counter) {
      ops.push_back(op);
    } else {
      ops.insert(ops.end(), {acquire_op(locks_ + member), op, signal_op(locks_ + member)});
    }
  }

  /// All send to member 0, or it pulls from them. It takes the messages at once or one by one.
  void add_gather(std::uint32_t lane) {
    const std::uint32_t counter = add_counters(0);
    const auto kind = use_switch_ && random_.chance(0.3) ? plan::PathKind::switch_reduce
                                                         : plan::PathKind::unicast;
    const bool pulls = random_.chance(0.3);
    for (std::uint32_t member = 0; member < members_; ++member) {
      ops_[(pulls ? 0 : member) * lanes_ + lane].push_back(
          {.kind = OpKind::transfer,
           .blocks = random_.chance(0.5),
           .counter = counter,
           .target = add_path({kind, kind == plan::PathKind::unicast ? member : 0, 0}),
           .amount = random_bytes()});
    }
    const std::uint32_t at_once = random_.chance(0.5) ? members_ : 1;
    for (std::uint32_t taken = 0; taken < members_; taken += at_once) {
      ops_[lane].insert(ops_[lane].end(), {acquire_op(counter, at_once), {.amount = 300'000}});
    }
  }

  Random& random_;
  std::uint32_t members_;
  std::uint32_t lanes_;
  bool use_switch_;
  std::uint32_t locks_ = plan::no_counter;
  std::vector<std::vector<Op>> ops_;
  plan::Schedule schedule_;
};

}  // namespace

plan::Schedule ring_schedule(std::uint32_t members, std::int64_t steps, Bytes bytes) {
  plan::Schedule schedule{.members = members, .counters = std::vector<std::int64_t>(members)};
  for (std::uint32_t member = 0; member < members; ++member) {
    const std::uint32_t next = (member + 1) % members;
    schedule.paths.push_back({.from = member, .to = next});
    schedule.lanes.push_back({member, 3 * member, 3 * member + 3});
    schedule.ops.push_back({.kind = OpKind::transfer,
                            .blocks = true,
                            .counter = next,
                            .target = member,
                            .amount = bytes.count()});
    schedule.ops.push_back(acquire_op(member));
    schedule.ops.push_back({.kind = OpKind::repeat, .target = 3 * member, .amount = steps});
  }
  return schedule;
}

plan::Schedule random_schedule(Random& random, std::uint32_t members, bool use_switch) {
  return RandomSchedule(random, members, use_switch).build();
}

}  // namespace rankcast::test
