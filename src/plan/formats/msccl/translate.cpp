#include "plan/formats/msccl/translate.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "base/error.h"
#include "plan/formats/msccl/block_builder.h"

namespace rankcast::msccl {
namespace {

using plan::Address;
using plan::FlatStep;
using plan::Location;
using plan::Place;
using plan::StepKind;

constexpr std::int32_t no_block = -1;

bool same_place(Location a, Location b) { return a.buffer == b.buffer && a.offset == b.offset; }

/// A move's operands by kind. Connections are numbered as in StepRelations.
struct Operands {
  std::vector<std::uint32_t> incoming;
  std::vector<Location> terms;
  std::vector<Location> results;
  std::vector<std::uint32_t> outgoing;
  std::int32_t count = 0;
  bool detached = false;
  bool untimed = false;
};

struct LaneState {
  Frontier done;
  /// The same, but for the plain sends that ended it. A decoupled receive need only follow this.
  Frontier before_sends;
  std::vector<std::pair<Location, std::int32_t>> being_sent;
  std::int32_t block = no_block;  ///< For its local steps.
};

class Translator {
 public:
  Translator(const plan::ControlFlow& control, Style style)
      : control_(control),
        flat_(control.flat()),
        plan_(*flat_.plan),
        style_(style),
        gpus_(plan_.members),
        sending_block_(control.links().connections().size(), no_block),
        receiving_block_(sending_block_),
        lanes_(flat_.lanes.size()),
        done_(flat_.steps.size()) {}

  std::vector<Gpu> run() {
    const plan::Layout layout(plan_, plan_.collective, false);
    for (std::uint32_t member = 0; member < plan_.members; ++member) {
      gpus_[member] = {static_cast<std::int32_t>(layout.input_chunks()),
                       static_cast<std::int32_t>(layout.output_chunks()),
                       static_cast<std::int32_t>(plan_.role(member).scratch_chunks)};
      builders_.emplace_back(gpus_[member]);
    }
    for (std::uint32_t index = 0; index < flat_.steps.size(); ++index) {
      if (const char* feature = inexpressible(flat_.steps[index])) {
        refuse(place_of(plan_),
               fmt::format("MSCCL XML cannot express {}, as in {}", feature, flat_.describe(index)),
               "write MSCCL++ JSON (.json) or Chakra (.et) instead");
      }
    }
    for (lane_ = 0; lane_ < flat_.lanes.size(); ++lane_) {
      assign_blocks();
    }
    for (const std::uint32_t index : control_.order()) {
      add_step(index);
    }
    return std::move(gpus_);
  }

 private:
  [[nodiscard]] const char* inexpressible(const FlatStep& step) const {
    for (const Address& address : flat_.operands(step)) {
      if (address.place == Place::member_set) {
        return "a reduction or multicast in a switch";
      }
      if (address.place == Place::peer || address.place == Place::port) {
        return "a one-sided access to a peer's memory";
      }
      if (address.packets) {
        return "packets";
      }
      if (address.place == Place::connection && address.peer == step.peer) {
        return "a message from a gpu to itself";
      }
    }
    if (step.pipeline != nullptr || step.part.count > 1) {
      return step.pipeline != nullptr ? "a pipeline" : "a step on part of a chunk";
    }
    if (step.kind == StepKind::signal && step.peer != flat_.member_of(step)) {
      return "a signal to another gpu";
    }
    if (step.kind == StepKind::wait &&
        control_.links().semaphores()[control_.links().semaphore_of(step)].shared) {
      return "a semaphore that several thread blocks share";
    }
    return step.kind == StepKind::delay && step.as<plan::Delay>().duration > Time() ? "a delay"
                                                                                    : nullptr;
  }

  BlockBuilder& builder() { return builders_[flat_.lanes[lane_].member]; }
  [[nodiscard]] const plan::ConnectionKey& ends_of(std::uint32_t connection) const {
    return control_.links().connections()[connection].ends;
  }

  /// The chunks [first, first + count) of a move.
  [[nodiscard]] Operands operands_of(const FlatStep& step, std::int32_t first,
                                     std::int32_t count) const {
    Operands move{.count = count};
    const auto sort = [&](std::span<const Address> addresses, auto& connections, auto& locations) {
      for (const Address& address : addresses) {
        if (address.place == Place::connection) {
          connections.push_back(control_.links().connection_of(address));
        } else {
          locations.push_back({address.buffer, address.offset + first});
        }
      }
    };
    sort(flat_.sources(step), move.incoming, move.terms);
    sort(flat_.destinations(step), move.outgoing, move.results);
    return move;
  }

  std::int32_t open_block(std::optional<std::uint32_t> incoming,
                          std::optional<std::uint32_t> outgoing) {
    const std::int32_t id = builder().add_block(ends_of(incoming ? *incoming : *outgoing).channel);
    if (incoming) {
      builder().block(id).receive = ends_of(*incoming).from;
      receiving_block_[*incoming] = id;
    }
    if (outgoing) {
      builder().block(id).send = ends_of(*outgoing).to;
      sending_block_[*outgoing] = id;
    }
    lanes_[lane_].block = lanes_[lane_].block == no_block ? id : lanes_[lane_].block;
    return id;
  }

  /// Connections that one step joins share a block, so that it stays fused. The rest pair up in the
  /// order of their first use.
  void assign_blocks() {
    std::vector<std::uint32_t> incoming;
    std::vector<std::uint32_t> outgoing;
    const auto pair_up = [&](std::uint32_t in, std::uint32_t out) {
      if (!style_.decoupled && receiving_block_[in] == no_block &&
          sending_block_[out] == no_block && ends_of(in).channel == ends_of(out).channel) {
        open_block(in, out);
      }
    };
    for (std::uint32_t index = flat_.lanes[lane_].first; index < flat_.lanes[lane_].end; ++index) {
      const Operands move = operands_of(flat_.steps[index], 0, 0);
      if (!move.incoming.empty() && move.outgoing.size() == 1) {
        pair_up(move.incoming.back(), move.outgoing[0]);
      }
      incoming.insert(incoming.end(), move.incoming.begin(), move.incoming.end());
      outgoing.insert(outgoing.end(), move.outgoing.begin(), move.outgoing.end());
    }
    auto out = outgoing.begin();
    for (const std::uint32_t in : incoming) {
      out = std::find_if(out, outgoing.end(),
                         [&](auto next) { return sending_block_[next] == no_block; });
      if (out != outgoing.end()) {
        pair_up(in, *out);
      }
      if (receiving_block_[in] == no_block) {
        open_block(in, std::nullopt);
      }
    }
    for (const std::uint32_t unpaired : outgoing) {
      if (sending_block_[unpaired] == no_block) {
        open_block(std::nullopt, unpaired);
      }
    }
  }

  void add_step(std::uint32_t index) {
    const FlatStep& step = flat_.steps[index];
    lane_ = step.lane;
    LaneState& lane = lanes_[lane_];
    std::vector<std::uint32_t> causes = control_.local_causes(index);
    if (step.kind == StepKind::wait && control_.releasing_signal(index) != plan::nobody) {
      causes.push_back(control_.releasing_signal(index));
    }
    for (const std::uint32_t cause : causes) {
      merge_into(lane.done, done_[cause]);
      merge_into(lane.before_sends, done_[cause]);
    }
    for (std::int64_t first = 0; step.kind == StepKind::move && first < step.amount;
         first += style_.most_chunks) {
      Operands move =
          operands_of(step, first, std::min<std::int64_t>(style_.most_chunks, step.amount - first));
      move.detached = step.as<plan::Move>().detached;
      move.untimed = step.as<plan::Move>().fixed_bytes == Bytes();
      add_move(move);
    }
    done_[index] = lane.done;
  }

  /// A step that follows all that the lane has done.
  void append(std::int32_t block, const Instruction& step) {
    LaneState& lane = lanes_[lane_];
    lane.done = builder().add(block, step, lane.done);
    lane.before_sends = lane.done;
    lane.being_sent.clear();
    lane.block = style_.decoupled && lane.block != no_block ? lane.block : block;
  }

  void append_local(Type type, Location source, Location destination, const Operands& move,
                    bool fused = false) {
    LaneState& lane = lanes_[lane_];
    lane.block = lane.block == no_block ? builder().add_block(0) : lane.block;
    append(lane.block, {type, source, destination, move.count, -1, -1, false, fused});
  }

  /// In either placement.
  [[nodiscard]] bool overlap(Location a, std::int32_t a_count, Location b,
                             std::int32_t b_count) const {
    const plan::Layout layout(plan_, plan_.collective, plan_.in_place);
    a = layout.storage(flat_.lanes[lane_].member, a);
    b = layout.storage(flat_.lanes[lane_].member, b);
    return a.buffer == b.buffer && a.offset < b.offset + b_count && b.offset < a.offset + a_count;
  }

  /// Receives into `wanted` if that is safe, or else into scratch. Returns the place.
  Location receive(std::uint32_t connection, std::optional<Location> wanted, std::int32_t count) {
    LaneState& lane = lanes_[lane_];
    const auto in_use = [&](const auto& sent) {
      return overlap(*wanted, count, sent.first, sent.second);
    };
    const bool direct =
        wanted && (!style_.decoupled || std::ranges::none_of(lane.being_sent, in_use));
    const Instruction step{.type = Type::r,
                           .destination = direct ? *wanted : builder().new_scratch(count),
                           .count = count};
    if (style_.decoupled) {
      lane.before_sends = builder().add(receiving_block_[connection], step, lane.before_sends);
      merge_into(lane.done, lane.before_sends);
    } else {
      append(receiving_block_[connection], step);
    }
    return step.destination;
  }

  /// Whether the move is one of MSCCL's receiving steps as it stands, or with a spare destination.
  bool add_fused(const Operands& move) {
    if (style_.decoupled || move.incoming.size() != 1 || move.terms.size() > 1 ||
        move.results.size() > 1 || move.outgoing.size() != 1 ||
        sending_block_[move.outgoing[0]] != receiving_block_[move.incoming[0]]) {
      return false;
    }
    Instruction step{.type = Type::rcs, .count = move.count, .detached = move.detached};
    if (!move.terms.empty()) {
      step.type = move.results.empty() ? Type::rrs : Type::rrcs;
      step.source = move.terms[0];
    }
    if (step.type != Type::rrs) {
      step.destination = move.results.empty() ? builder().new_scratch(move.count) : move.results[0];
    }
    append(receiving_block_[move.incoming[0]], step);
    return true;
  }

  /// Leaves the sum of the move's sources somewhere local, if possible in its first result.
  Location add_up(const Operands& move) {
    std::vector<Location> terms = move.terms;
    std::optional<Location> result;
    if (!move.results.empty()) {
      result = move.results[0];
    }
    if (move.incoming.size() + terms.size() == 1) {
      return terms.empty() ? receive(move.incoming[0], result, move.count) : terms[0];
    }
    // The term that lies where the sum will goes first. If another does too, the sum goes
    // elsewhere.
    const auto is_apart = [&](Location term) {
      return !result || !overlap(term, move.count, *result, move.count);
    };
    const auto apart = std::ranges::stable_partition(terms, std::not_fn(is_apart));
    const bool clashes = terms.size() - apart.size() > 1;
    const bool ends_with_rrc = !style_.decoupled && !move.incoming.empty();
    const std::size_t own_terms = terms.size();
    for (std::size_t number = 0; number + (ends_with_rrc ? 1 : 0) < move.incoming.size();
         ++number) {
      terms.push_back(receive(move.incoming[number], std::nullopt, move.count));
    }
    if (!result && !ends_with_rrc && terms.size() > own_terms) {
      std::swap(terms.front(), terms.back());
      result = terms.front();
    }
    const Location sum = result && !clashes ? *result : builder().new_scratch(move.count);
    if (ends_with_rrc) {
      append(receiving_block_[move.incoming.back()], {Type::rrc, terms[0], sum, move.count});
    } else if (!same_place(terms[0], sum)) {
      append_local(Type::cpy, terms[0], sum, move, /*fused=*/true);
    }
    for (std::size_t number = 1; number < terms.size(); ++number) {
      append_local(Type::re, terms[number], sum, move);
    }
    return sum;
  }

  void add_move(const Operands& move) {
    if (add_fused(move)) {
      return;
    }
    const bool only_copies =
        move.incoming.empty() && move.outgoing.empty() && move.terms.size() == 1;
    const Location sum = add_up(move);
    for (const Location& result : move.results) {
      const bool timed = only_copies && !move.untimed && &result == move.results.data();
      if (timed || !same_place(result, sum)) {
        append_local(Type::cpy, sum, result, move, !timed);
      }
    }
    if (move.outgoing.empty()) {
      return;
    }
    LaneState& lane = lanes_[lane_];
    Frontier sent;
    for (const std::uint32_t connection : move.outgoing) {
      const Instruction step{
          .type = Type::s, .source = sum, .count = move.count, .detached = move.detached};
      merge_into(sent, builder().add(sending_block_[connection], step, lane.done));
    }
    lane.done = sent;
    lane.being_sent.emplace_back(sum, move.count);
  }

  const plan::ControlFlow& control_;
  const plan::Unrolled& flat_;
  const plan::Plan& plan_;
  Style style_;
  std::vector<Gpu> gpus_;
  std::vector<BlockBuilder> builders_;
  std::vector<std::int32_t> sending_block_;  ///< By connection.
  std::vector<std::int32_t> receiving_block_;
  std::vector<LaneState> lanes_;
  std::vector<Frontier> done_;  ///< By step.
  std::uint32_t lane_ = 0;
};

}  // namespace

std::vector<Gpu> translate(const plan::ControlFlow& control, Style style) {
  return Translator(control, style).run();
}

}  // namespace rankcast::msccl
