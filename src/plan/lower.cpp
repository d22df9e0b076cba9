#include "plan/lower.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/huge_pages.h"
#include "base/text.h"
#include "plan/loops.h"
#include "plan/lower_move.h"
#include "plan/packets.h"
#include "plan/structure.h"

namespace rankcast::plan {
namespace {

/// With their paths and counters, about 4 GiB.
constexpr std::int64_t most_ops = 80'000'000;

/// A lane's dependency on the step `step` of another.
struct Handover {
  std::int64_t step = 0;
  std::uint32_t counter = 0;
};

/// What passes through each GPU, whatever the plan.
Bytes moved_bytes(const Plan& plan, const Sizing& sizing) {
  return Bytes(static_cast<std::int64_t>(static_cast<double>(sizing.whole_buffer.count()) *
                                         bus_factor(plan.collective, plan.members)));
}

BlockSetup setup_at(const Plan& plan, const Sizing& sizing, bool may_feed_forward) {
  BlockSetup setup = block_setup_of(plan);
  setup.tiles = sizing.tiles;
  setup.is_feed_forward =
      may_feed_forward && depends_on_feed_forward(setup, sizing.chunk) && is_feed_forward(plan);
  return setup;
}

/// The first member that a step names, if any.
const Expr* peer_of(const Step& step) {
  if (const auto* move = std::get_if<Move>(&step.action)) {
    for (const auto* operands : {&move->destinations, &move->sources}) {
      const auto far = std::ranges::find(*operands, Place::connection, &Operand::place);
      if (far != operands->end()) {
        return &far->peer;
      }
    }
  }
  const auto* signal = std::get_if<Signal>(&step.action);
  return signal != nullptr && signal->peer ? &*signal->peer : nullptr;
}

/// Walks the members' lanes and turns their control flow into ops.
class Lowering {
 public:
  Lowering(const Plan& plan, const Sizing& sizing, const Costs& costs,
           const Quotient* quotient = nullptr)
      : plan_(plan),
        sizing_(sizing),
        costs_(costs),
        quotient_(quotient),
        expected_steps_(
            quotient != nullptr ? 0 : checked(estimate_steps(plan, /*keep_steady_loops=*/true))),
        wiring_(plan, costs, quotient, expected_steps_, schedule_),
        ops_(schedule_),
        setup_(costs.library != nullptr ? setup_at(plan, sizing, quotient == nullptr)
                                        : BlockSetup()),
        pacer_(costs.library != nullptr
                   ? std::make_optional<MovePacer>(plan, setup_, costs, wiring_, schedule_)
                   : std::nullopt),
        moves_(plan, costs, sizing, wiring_, ops_, pacer_ ? &*pacer_ : nullptr),
        startup_(pacer_ ? pacer_->startup(moved_bytes(plan, sizing)) : costs.launch) {}

  Schedule run() {
    schedule_.algorithm = plan_.name;
    schedule_.members = quotient_ != nullptr ? quotient_->members.size() : plan_.members;
    schedule_.member_sets = plan_.member_sets;
    const std::int64_t room = expected_steps_ + 4 * std::int64_t{schedule_.members};
    reserve_large(schedule_.ops, room);
    schedule_.step_of_op.reserve(room);
    for (std::uint32_t number = 0; number < schedule_.members; ++number) {
      member_ = quotient_ != nullptr ? quotient_->members[number] : number;
      add_member(plan_.role(member_), number);
    }
    if (sizing_.bounded || may_idle_) {
      drop_idle_ops(schedule_);
    }
    return std::move(schedule_);
  }

 private:
  std::int64_t checked(std::int64_t ops) const {
    if (ops > most_ops) {
      refuse(plan_.name,
             fmt::format("on {} this plan needs more than {}, which would not fit in memory",
                         counted(plan_.members, "rank"), counted(most_ops, "operation")),
             "use fewer ranks, or an algorithm with fewer distinct messages");
    }
    return ops;
  }

  [[nodiscard]] Scope scope() const { return {member_, indices_}; }

  /// Whether another pair of members stands for the one that the step joins.
  [[nodiscard]] bool is_left_out(const Step& step, const Scope& scope) const {
    const Expr* peer = peer_of(step);
    const auto other =
        peer == nullptr ? member_ : static_cast<std::uint32_t>(peer->evaluate(scope));
    return other != member_ && quotient_->find({member_, other}) == nullptr;
  }

  /// The first lane stays, since it joins the others.
  void leave_out_lanes(const Role& role) {
    left_out_lanes_.assign(role.lanes.size(), false);
    for (std::size_t lane = 1; quotient_ != nullptr && lane < role.lanes.size(); ++lane) {
      const std::vector<Step>& steps = role.lanes[lane].steps;
      left_out_lanes_[lane] = !steps.empty() && is_left_out(steps.front(), scope());
    }
  }

  [[nodiscard]] bool is_left_out(const Dependency& dependency) const {
    return quotient_ != nullptr && left_out_lanes_[dependency.lane.evaluate(scope())];
  }

  /// `number` is the member's in the schedule.
  void add_member(const Role& role, std::uint32_t number) {
    leave_out_lanes(role);
    survey(role);
    if (pacer_) {
      pacer_->begin_member(member_, sizing_.pair_bytes);
    }
    const std::size_t lanes_before = schedule_.lanes.size();
    for (lane_ = 0; lane_ < role.lanes.size(); ++lane_) {
      const std::uint32_t first = ops_.size();
      if (!role.lanes[lane_].steps.empty() && !left_out_lanes_[lane_]) {
        add_lane(role.lanes[lane_]);
      }
      if (ops_.size() != first) {
        schedule_.lanes.push_back({number, first, ops_.size()});
      }
    }
    moves_.write_proxies(number, schedule_.lanes);
    if (schedule_.lanes.size() == lanes_before || costs_.least_time > startup_) {
      const std::uint32_t first = ops_.size();
      ops_.delay(std::max(startup_, costs_.least_time));
      schedule_.lanes.push_back({number, first, ops_.size()});
    }
  }

  void add_lane(const Lane& lane) {
    moves_.begin_lane(lane_);
    if (pacer_) {
      pacer_->begin_lane(lane_);
    }
    ops_.label(no_step);
    ops_.delay(startup_);
    const std::uint32_t first_awaited = next_awaited_;
    add_tiles(sizing_.tiles, setup_.is_feed_forward, [&] {
      position_ = 0;
      next_handover_ = 0;
      next_awaited_ = first_awaited;
      add_steps(lane.steps);
    });
  }

  /// Where tiles flow one way, the time is that of the first tile to the slowest lane, of the
  /// middle ones there, and of the last from there on. So the middle tiles go as one, and wait for
  /// nothing.
  template <typename Body>
  void add_tiles(std::int64_t count, bool flows, const Body& body) {
    const auto pass = [&] {
      body();
      pay_handover();
    };
    pay_handover();
    if (!flows || count <= 2 || !pacer_ || is_middle()) {
      return ops_.repeat(count, pass);
    }
    for (const std::int64_t middle : {std::int64_t{0}, count - 2, std::int64_t{0}}) {
      pacer_->set_middle_tiles(middle);
      pass();
    }
  }

  [[nodiscard]] bool is_middle() const { return pacer_ && pacer_->middle_tiles() > 0; }

  /// Once for each run of waits.
  void pay_handover() {
    if (std::exchange(has_waited_, false) && pacer_) {
      ops_.delay(pacer_->handover());
    }
  }

  /// Finds, before any lane is written, who waits for whose steps and who meets at each barrier.
  void survey(const Role& role) {
    handovers_.resize(role.lanes.size());
    std::ranges::for_each(handovers_, [](auto& list) { list.clear(); });
    barriers_.clear();
    next_awaited_ = schedule_.counters.size();
    for (lane_ = 0; lane_ < role.lanes.size(); ++lane_) {
      if (!left_out_lanes_[lane_]) {
        survey_steps(role.lanes[lane_].steps);
      }
    }
    for (auto& list : handovers_) {
      std::ranges::sort(list, {}, [](const Handover& h) { return std::pair(h.step, h.counter); });
    }
    for (auto& [id, counters] : barriers_) {
      for (auto& [lane, counter] : counters) {
        counter = wiring_.counter();
      }
    }
  }

  static bool has_dependency(const std::vector<Step>& steps) {
    return std::ranges::any_of(steps, [](const Step& step) {
      const auto* loop = std::get_if<Loop>(&step.action);
      return !step.after.empty() || (loop != nullptr && has_dependency(loop->body));
    });
  }

  void survey_steps(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      for (const Dependency& dependency : step.after) {
        const std::int64_t lane = dependency.lane.evaluate(scope());
        if (lane < 0 || lane >= std::ssize(handovers_)) {
          report_wrong(plan_.name, fmt::format("gpu {} has no tb {}", member_, lane),
                       "verify the plan");
        }
        if (!left_out_lanes_[lane]) {
          handovers_[lane].push_back({dependency.step.evaluate(scope()), wiring_.counter()});
        }
      }
      if (const auto* barrier = std::get_if<Barrier>(&step.action)) {
        barriers_[barrier->id].try_emplace(lane_);
      } else if (const auto* pipeline = std::get_if<Pipeline>(&step.action)) {
        survey_steps(pipeline->body);
      } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
        const std::int64_t count = loop->count.evaluate(scope());
        const std::int64_t passes =
            has_dependency(loop->body) ? count : std::min<std::int64_t>(count, 1);
        for (indices_.push_back(0); indices_.back() < passes; ++indices_.back()) {
          survey_steps(loop->body);
        }
        indices_.pop_back();
      }
    }
  }

  void add_steps(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      ops_.label(step.origin.value_or(position_));
      for (const Dependency& dependency : step.after) {
        if (!is_left_out(dependency)) {
          ops_.acquire(next_awaited_++, is_middle() ? 0 : 1);
        }
        has_waited_ = true;
      }
      if (pacer_ && (has_waited_ || std::holds_alternative<Wait>(step.action))) {
        pacer_->end_sum();
      }
      if (const auto* loop = std::get_if<Loop>(&step.action)) {
        add_loop(*loop);
        continue;
      }
      if (const auto* pipeline = std::get_if<Pipeline>(&step.action)) {
        add_pipeline(*pipeline);
      } else if (quotient_ == nullptr || !is_left_out(step, scope())) {
        add_action(step, {});
      }
      ++position_;
      if (!in_kept_loop_) {
        hand_over();
      }
    }
  }

  /// Releases the lanes that wait for a step before the current position.
  void hand_over() {
    const std::vector<Handover>& list = handovers_[lane_];
    for (; next_handover_ < list.size() && list[next_handover_].step < position_;
         ++next_handover_) {
      if (!is_middle()) {
        ops_.signal(list[next_handover_].counter);
      }
    }
  }

  void add_loop(const Loop& loop) {
    const std::int64_t count = loop.count.evaluate(scope());
    const bool steady = count > 1 && is_steady(loop.body, indices_.size());
    indices_.push_back(0);
    const std::int64_t end =
        position_ + (steady ? count * count_steps(loop.body, member_, indices_, false) : 0);
    const std::vector<Handover>& list = handovers_[lane_];
    // A dependency on the loop's last step can be released after the loop.
    if (steady &&
        (in_kept_loop_ || next_handover_ == list.size() || list[next_handover_].step >= end - 1)) {
      const bool was_kept = std::exchange(in_kept_loop_, true);
      add_tiles(count, loop.is_feed_forward, [&] { add_steps(loop.body); });
      in_kept_loop_ = was_kept;
      position_ = end;
      if (!in_kept_loop_) {
        hand_over();
      }
    } else {
      for (; indices_.back() < count; ++indices_.back()) {
        add_steps(loop.body);
        checked(ops_.size());
      }
    }
    indices_.pop_back();
  }

  /// Runs of passes in which no move's size changes become loops.
  void add_pipeline(const Pipeline& pipeline) {
    const std::int64_t unit = std::max<std::int64_t>(1, pipeline.unit.count());
    const std::int64_t chunk = sizing_.chunk.count();
    const std::int64_t passes =
        std::max<std::int64_t>(1, divide_rounding_up(pipeline.chunks * chunk, unit));
    std::set<std::int64_t> ends{passes};
    for (const Step& step : pipeline.body) {
      if (const auto* move = std::get_if<Move>(&step.action)) {
        const Extent part = extent_of(move->chunks.evaluate(scope()) * chunk, move->part, 0, 0);
        const std::int64_t full_passes = (part.end - part.begin) / unit;
        ends.insert({std::min(passes, full_passes), std::min(passes, full_passes + 1)});
      }
    }
    const bool steady = is_steady(pipeline.body, indices_.size());
    for (std::int64_t pass = 0; pass < passes;) {
      const std::int64_t end = steady ? *ends.upper_bound(pass) : pass + 1;
      add_tiles(end - pass, false, [&] {
        for (const Step& step : pipeline.body) {
          ops_.label(step.origin.value_or(position_));
          add_action(step, {unit, pass});
        }
      });
      checked(ops_.size());
      pass = end;
    }
  }

  void add_action(const Step& step, Window window) {
    if (const auto* move = std::get_if<Move>(&step.action)) {
      pay_handover();
      moves_.add(*move, scope(), window);
    } else if (const auto* signal = std::get_if<Signal>(&step.action)) {
      pay_handover();
      add_signal(*signal);
    } else if (const auto* wait = std::get_if<Wait>(&step.action)) {
      may_idle_ = has_waited_ = true;
      ops_.acquire(wiring_.semaphore(member_, wait->semaphore.evaluate(scope())),
                   is_middle() ? 0 : wait->count.evaluate(scope()));
    } else if (const auto* barrier = std::get_if<Barrier>(&step.action)) {
      has_waited_ = true;
      add_barrier(barriers_[barrier->id]);
    } else if (const auto* flush = std::get_if<Flush>(&step.action)) {
      const auto peer = static_cast<std::uint32_t>(flush->peer.evaluate(scope()));
      moves_.flush(wiring_.path({member_, peer, flush->channel}));
    } else if (const auto* delay = std::get_if<Delay>(&step.action)) {
      ops_.delay(delay->duration);
    }
  }

  void add_signal(const Signal& signal) {
    if (is_middle()) {
      return;
    }
    may_idle_ = true;
    const auto peer =
        static_cast<std::uint32_t>(signal.peer ? signal.peer->evaluate(scope()) : member_);
    const std::uint32_t counter = wiring_.semaphore(peer, signal.semaphore.evaluate(scope()));
    if (peer == member_) {
      ops_.signal(counter);
      return;
    }
    const std::uint32_t path = wiring_.path({member_, peer, signal.port_channel.value_or(0)});
    const Op transfer{.kind = OpKind::transfer,
                      .counter = counter,
                      .target = pacer_ ? pacer_->signal_path(path) : path};
    if (pacer_ && signal.orders_memory && !signal.port_channel) {
      ops_.delay(pacer_->fence());
    }
    if (signal.port_channel) {
      moves_.request(path, transfer);
    } else {
      ops_.add(transfer);
    }
  }

  /// The first lane gathers the others and releases them, so each counter has one taker.
  void add_barrier(std::map<std::uint32_t, std::uint32_t>& counters) {
    if (counters.size() < 2) {
      return;
    }
    const auto [leader, gathered] = *counters.begin();
    if (lane_ != leader) {
      ops_.signal(gathered);
      ops_.acquire(counters[lane_]);
      return;
    }
    ops_.acquire(gathered, std::ssize(counters) - 1);
    for (auto other = std::next(counters.begin()); other != counters.end(); ++other) {
      ops_.signal(other->second);
    }
  }

  const Plan& plan_;
  const Sizing& sizing_;
  const Costs& costs_;
  const Quotient* quotient_;
  std::int64_t expected_steps_;
  Schedule schedule_;
  Wiring wiring_;
  OpWriter ops_;
  BlockSetup setup_;
  std::optional<MovePacer> pacer_;
  MoveLowering moves_;
  Time startup_;
  bool may_idle_ = false;

  std::uint32_t member_ = 0;
  std::vector<bool> left_out_lanes_;
  std::vector<std::vector<Handover>> handovers_;  ///< By awaited lane.
  /// The member's dependencies have consecutive counters, in the order in which they are met.
  std::uint32_t next_awaited_ = 0;
  std::map<std::uint32_t, std::map<std::uint32_t, std::uint32_t>>
      barriers_;  ///< Id, lane, counter.

  std::uint32_t lane_ = 0;
  std::vector<std::int64_t> indices_;
  std::int64_t position_ = 0;  ///< The lane's finished steps, with loops unrolled.
  std::size_t next_handover_ = 0;
  bool in_kept_loop_ = false;
  bool has_waited_ = false;  ///< Since the lane last did anything.
};

}  // namespace

Schedule lower(const Plan& plan, Bytes whole_buffer, const Costs& costs, const Quotient* quotient) {
  const Messaging& messaging = plan.messaging;
  const std::int64_t chunk = divide_rounding_up(whole_buffer.count(), std::max(1U, plan.chunks));
  // With blocks, a connection's slots limit its rate instead.
  Sizing sizing{.whole_buffer = whole_buffer,
                .chunk = Bytes(chunk),
                .bounded = messaging.depth > 0 && whole_buffer <= messaging.depth_up_to &&
                           costs.library == nullptr};
  // A packet can be written only once, so a plan with packets cannot run again for another tile.
  if (chunk > 0 && messaging.message_bytes != Bytes::max() && !uses_packets(plan)) {
    const Bytes limit = costs.library != nullptr
                            ? message_limit(*costs.library, plan.protocol, messaging)
                            : messaging.message_bytes;
    const std::int64_t message = std::max<std::int64_t>(1, limit.count()) * plan.instances;
    sizing.tiles = divide_rounding_up(chunk, message);
    sizing.chunk = Bytes(divide_rounding_up(chunk, sizing.tiles));
    sizing.chunks_per_message = message / sizing.chunk.count();
  }
  return Lowering(plan, sizing, costs, quotient).run();
}

Schedule lower_uneven(const Plan& plan, const PairBytes& pair_bytes, const Costs& costs) {
  Bytes largest;
  for (std::uint32_t from = 0; costs.library != nullptr && from < plan.members; ++from) {
    Bytes input;
    for (std::uint32_t to = 0; to < plan.members; ++to) {
      input += pair_bytes(from, to);
    }
    largest = std::max(largest, input);
  }
  const Sizing sizing{.whole_buffer = largest,
                      .bounded = plan.messaging.depth > 0 && costs.library == nullptr,
                      .pair_bytes = &pair_bytes};
  return Lowering(plan, sizing, costs).run();
}

}  // namespace rankcast::plan
