#include "plan/unroll.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/huge_pages.h"
#include "base/text.h"
#include "plan/loops.h"
#include "plan/plan_file.h"

namespace rankcast::plan {
namespace {

/// About 4 GiB in the verifier.
constexpr std::int64_t most_unrolled_steps = 20'000'000;
constexpr std::int64_t largest_index = std::numeric_limits<std::int32_t>::max();

class Unroller {
 public:
  Unroller(const Plan& plan, Scale scale) : plan_(plan) {
    flat_.plan = &plan;
    flat_.scale = scale;
  }

  Unrolled run() {
    check_roles();
    const std::int64_t expected = estimate_steps(plan_, /*keep_steady_loops=*/false);
    check_size(expected);
    reserve_large(flat_.steps, expected);
    reserve_large(flat_.addresses, expected * 2);
    for (member_ = 0; member_ < plan_.members; ++member_) {
      add_member();
    }
    flat_.first_lane.push_back(flat_.lanes.size());
    return std::move(flat_);
  }

 private:
  struct Awaited {
    std::uint32_t waiter;
    std::int64_t lane;
    std::int64_t step;
  };

  void check_roles() const {
    const auto missing = [&](std::uint32_t role) { return role >= plan_.roles.size(); };
    if (plan_.members == 0 || plan_.chunks == 0 || plan_.root >= plan_.members ||
        plan_.roles.empty() || std::ranges::any_of(plan_.role_of, missing) ||
        (!plan_.role_of.empty() && plan_.role_of.size() != plan_.members)) {
      report_wrong("", "a plan needs members, chunks, a root among them and a role for each", "");
    }
    for (const auto& set : plan_.member_sets) {
      if (set.empty() || std::ranges::max(set) >= plan_.members) {
        report_wrong("", "a member set is empty, or names a gpu that does not exist", "");
      }
    }
  }

  void check_size(std::int64_t steps) const {
    if (steps > most_unrolled_steps) {
      refuse(place_of(plan_),
             fmt::format("the plan unrolls to more than {}", counted(most_unrolled_steps, "step")),
             "use fewer ranks or chunks");
    }
  }

  void add_member() {
    const Role& role = plan_.role(member_);
    flat_.first_lane.push_back(flat_.lanes.size());
    numbered_.resize(role.lanes.size());
    awaited_.clear();
    for (std::uint32_t number = 0; number < role.lanes.size(); ++number) {
      const auto first = static_cast<std::uint32_t>(flat_.steps.size());
      flat_.lanes.push_back({member_, number, first, first});
      numbered_[number].clear();
      add_steps(role.lanes[number].steps);
      flat_.lanes.back().end = flat_.steps.size();
      while (!awaited_.empty() && awaited_.back().waiter == flat_.steps.size()) {
        awaited_.pop_back();  // An empty loop at the end of the lane holds nothing back.
      }
    }
    for (const Awaited& edge : awaited_) {
      if (edge.lane < 0 || edge.lane >= std::ssize(numbered_) || edge.step < 0 ||
          edge.step >= std::ssize(numbered_[edge.lane])) {
        reject(edge.waiter,
               fmt::format("depends on tb {} step {}, which does not exist", edge.lane, edge.step));
      }
      flat_.dependencies.push_back(numbered_[edge.lane][edge.step]);
    }
  }

  void add_steps(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      for (const Dependency& dependency : step.after) {
        awaited_.push_back({static_cast<std::uint32_t>(flat_.steps.size()), value(dependency.lane),
                            value(dependency.step)});
      }
      if (const auto* loop = std::get_if<Loop>(&step.action)) {
        const std::int64_t count = value(loop->count);
        for (indices_.push_back(0); indices_.back() < count; ++indices_.back()) {
          add_steps(loop->body);
        }
        indices_.pop_back();
        continue;
      }
      if (const auto* pipeline = std::get_if<Pipeline>(&step.action);
          pipeline != nullptr && !pipeline->body.empty()) {
        add_pipeline(*pipeline);
      } else {
        add_step(step, nullptr, 0);
      }
      numbered_[flat_.lanes.back().number].push_back(flat_.steps.size() - 1);
    }
  }

  void add_pipeline(const Pipeline& pipeline) {
    const std::int64_t passes = divide_rounding_up(pipeline.chunks * flat_.scale.chunk,
                                                   flat_.scale.length_of(pipeline.unit));
    check_size(std::min(passes, largest_index) * std::ssize(pipeline.body));
    for (std::uint32_t pass = 0; pass == 0 || pass < passes; ++pass) {
      for (const Step& step : pipeline.body) {
        add_step(step, &pipeline, pass);
        if (!step.after.empty() || step.action.index() > static_cast<int>(StepKind::delay)) {
          reject("a pipeline cannot hold a loop, a pipeline or a dependency");
        }
      }
    }
  }

  void add_step(const Step& step, const Pipeline* pipeline, std::uint32_t pass) {
    check_size(std::ssize(flat_.steps));
    FlatStep& flat = flat_.steps.emplace_back();
    flat.source = &step;
    flat.pipeline = pipeline;
    flat.pass = pass;
    flat.lane = flat_.lanes.size() - 1;
    flat.peer = member_;
    flat.first_address = flat_.addresses.size();
    flat.end_dependency = flat_.dependencies.size() + awaited_.size();
    if (step.action.index() <= static_cast<int>(StepKind::delay)) {
      flat.kind = static_cast<StepKind>(step.action.index());
    }
    if (const auto* move = std::get_if<Move>(&step.action)) {
      fill_move(flat, *move);
    } else if (const auto* signal = std::get_if<Signal>(&step.action)) {
      flat.peer = signal->peer ? index(*signal->peer, plan_.members, "gpu") : member_;
      flat.id = index(signal->semaphore, plan_.role(flat.peer).semaphores.size(), "semaphore");
    } else if (const auto* wait = std::get_if<Wait>(&step.action)) {
      flat.id = index(wait->semaphore, plan_.role(member_).semaphores.size(), "semaphore");
      flat.amount = index(wait->count, largest_index, "a count of");
    } else if (const auto* barrier = std::get_if<Barrier>(&step.action)) {
      flat.id = barrier->id;
      flat.amount = barrier->lanes;
    } else if (const auto* flush = std::get_if<Flush>(&step.action)) {
      flat.peer = index(flush->peer, plan_.members, "gpu");
    }
  }

  void fill_move(FlatStep& flat, const Move& move) {
    for (const Operand& operand : move.sources) {
      flat_.addresses.push_back(address_of(operand));
      ++flat.source_count;
    }
    for (const Operand& operand : move.destinations) {
      flat_.addresses.push_back(address_of(operand));
      ++flat.destination_count;
    }
    flat.amount = index(move.chunks, largest_index, "a count of");
    flat.part = move.part;
    if (move.sources.empty() || move.part.index >= move.part.count) {
      reject("a move needs a source, and a part that exists");
    }
    const auto on_port = [](const Operand& operand) { return operand.place == Place::port; };
    if (std::ranges::any_of(move.sources, on_port) ||
        (std::ranges::any_of(move.destinations, on_port) &&
         (move.sources.size() + move.destinations.size() != 2 ||
          move.sources[0].place != Place::local))) {
      reject("a port can only copy one local source to one destination");
    }
  }

  Address address_of(const Operand& operand) const {
    const std::int64_t offset = std::clamp(value(operand.offset), -largest_index, largest_index);
    Address address{operand.place,   operand.buffer, operand.packets,
                    operand.channel, member_,        static_cast<std::int32_t>(offset)};
    if (operand.place == Place::member_set) {
      address.peer = index(operand.peer, plan_.member_sets.size(), "member set");
    } else if (operand.place != Place::local) {
      address.peer = index(operand.peer, plan_.members, "gpu");
    }
    return address;
  }

  [[nodiscard]] std::int64_t value(const Expr& expr) const {
    return expr.evaluate({member_, indices_});
  }

  std::uint32_t index(const Expr& expr, std::size_t bound, const char* noun) const {
    const std::int64_t result = value(expr);
    if (result < 0 || std::cmp_greater_equal(result, bound)) {
      reject(fmt::format("names {} {}, which does not exist", noun, result));
    }
    return result;
  }

  [[noreturn]] void reject(const std::string& problem) const {
    reject(flat_.steps.size() - 1, problem);
  }
  [[noreturn]] void reject(std::uint32_t step, const std::string& problem) const {
    report_wrong("", flat_.describe(step) + ": " + problem, "");
  }

  const Plan& plan_;
  Unrolled flat_;
  std::uint32_t member_ = 0;
  std::vector<std::int64_t> indices_;
  std::vector<std::vector<std::uint32_t>> numbered_;  ///< By lane: the steps that can be awaited.
  std::vector<Awaited> awaited_;
};

std::string_view type_of_move(std::span<const Address> sources,
                              std::span<const Address> destinations) {
  const auto has = [](std::span<const Address> list, Place place) {
    return std::ranges::find(list, place, &Address::place) != list.end();
  };
  const bool sums = sources.size() > 1;
  const bool sends = has(destinations, Place::connection);
  if (has(sources, Place::connection)) {
    if (!sends) {
      return sums ? "rrc" : "r";
    }
    if (!sums) {
      return "rcs";
    }
    return has(destinations, Place::local) ? "rrcs" : "rrs";
  }
  if (sends) {
    return "s";
  }
  if (has(sources, Place::member_set) || has(destinations, Place::member_set)) {
    return has(sources, Place::member_set) ? "switch reduce" : "multicast";
  }
  if (sums) {
    return "re";
  }
  if (has(destinations, Place::peer) || has(destinations, Place::port)) {
    return "put";
  }
  return has(sources, Place::peer) ? "get" : "cpy";
}

}  // namespace

std::int64_t Scale::length_of(Bytes size) const {
  const Int128 length = Int128{size.count()} * ticks / bytes;
  return static_cast<std::int64_t>(std::clamp<Int128>(length, 1, Bytes::max().count() / 2));
}

Extent extent_of(std::int64_t length, Part part, std::int64_t unit, std::int64_t pass) {
  Extent extent{0, length};
  if (part.count > 1) {
    extent.begin = static_cast<std::int64_t>(Int128{length} * part.index / part.count);
    extent.end = static_cast<std::int64_t>(Int128{length} * (part.index + 1) / part.count);
  }
  if (unit > 0) {
    extent.begin = std::min(extent.end, extent.begin + pass * unit);
    extent.end = std::min(extent.end, extent.begin + unit);
  }
  return extent;
}

Extent Unrolled::extent(const FlatStep& step) const {
  const bool windowed =
      step.pipeline != nullptr && std::ranges::none_of(operands(step), &Address::packets);
  return extent_of(step.amount * scale.chunk, step.part,
                   windowed ? scale.length_of(step.pipeline->unit) : 0, step.pass);
}

std::int64_t Unrolled::wrap_shift(const FlatStep& step, const Address& address) const {
  if (step.pipeline == nullptr || !plan->scratch_bytes || address.buffer != Buffer::scratch ||
      std::ranges::any_of(operands(step), &Address::packets)) {
    return 0;
  }
  const std::int64_t unit = scale.length_of(step.pipeline->unit);
  const std::int64_t chunks = std::max(1U, plan->role(member_of(step)).scratch_chunks);
  const std::int64_t slots =
      std::max<std::int64_t>(1, scale.length_of(*plan->scratch_bytes) / chunks / unit);
  return (step.pass % slots - step.pass) * unit;
}

bool Unrolled::rewrites_source(const FlatStep& step, const Address& destination,
                               std::uint32_t holder) const {
  const Address& source = sources(step)[0];
  return destination.place == Place::member_set && step.source_count == 1 &&
         source.place == Place::local && source.peer == holder &&
         source.buffer == destination.buffer && source.offset == destination.offset &&
         source.packets == destination.packets;
}

std::optional<Address> Unrolled::port_of(const FlatStep& step) const {
  if (step.kind == StepKind::move && step.destination_count == 1 &&
      destinations(step)[0].place == Place::port) {
    return destinations(step)[0];
  }
  if (step.kind == StepKind::signal && step.as<Signal>().port_channel) {
    return Address{
        .place = Place::port, .channel = *step.as<Signal>().port_channel, .peer = step.peer};
  }
  return std::nullopt;
}

std::string_view Unrolled::type_of(const FlatStep& step) const {
  constexpr std::string_view names[] = {"nop", "", "signal", "wait", "barrier", "flush", "delay"};
  return step.kind == StepKind::move ? type_of_move(sources(step), destinations(step))
                                     : names[static_cast<int>(step.kind)];
}

std::string Unrolled::describe(std::uint32_t step) const {
  const FlatStep& flat = steps[step];
  const FlatLane& lane = lanes[flat.lane];
  return fmt::format("gpu {} tb {} step {} ({}{})", lane.member, lane.number,
                     flat.source->origin.value_or(step - lane.first), type_of(flat),
                     flat.pipeline != nullptr ? fmt::format(", pass {}", flat.pass) : "");
}

Unrolled unroll(const Plan& plan, Scale scale) { return Unroller(plan, scale).run(); }

char letter_of(Buffer buffer) { return "ios"[static_cast<int>(buffer)]; }

}  // namespace rankcast::plan
