#include "plan/instances.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/channel.h"
#include "plan/layout.h"
#include "plan/loops.h"
#include "plan/structure.h"
#include "plan/unroll.h"

namespace rankcast::plan {
namespace {

/// Each instance takes a run of every shard of the input and output, and of the scratch buffer.
class InstanceWriter {
 public:
  explicit InstanceWriter(const Plan& plan)
      : plan_(plan), flat_(unroll(plan)), instances_(plan.instances) {
    const Layout layout(plan, plan.collective, false);
    shard_ = layout.sharded() ? layout.shard_chunks() : plan.chunks;
    for (const Role& role : plan.roles) {
      scratch_ = std::max<std::int64_t>(scratch_, role.scratch_chunks);
      semaphores_ = std::max(semaphores_, role.semaphores.size());
    }
    std::int64_t grain = shard_;
    bool any_crosses = false;
    for (const FlatStep& step : flat_.steps) {
      barriers_ = step.kind == StepKind::barrier ? std::max(barriers_, step.id + 1) : barriers_;
      if (has_message(step)) {
        grain = std::gcd(grain, grain_of(step));
        any_crosses = any_crosses || crosses_shards(step);
      }
    }
    message_grain_ = any_crosses ? grain : 0;
  }

  Plan run() {
    Plan result = plan_;
    result.instances = 1;
    result.chunks *= instances_;
    result.roles.clear();
    result.role_of.resize(plan_.members);
    std::iota(result.role_of.begin(), result.role_of.end(), 0);
    number_steps();
    for (std::uint32_t member = 0; member < plan_.members; ++member) {
      Role& role = result.roles.emplace_back();
      role.scratch_chunks = static_cast<std::uint32_t>(scratch_ * instances_);
      for (instance_ = 0; instance_ < instances_; ++instance_) {
        std::ranges::copy(plan_.role(member).semaphores, std::back_inserter(role.semaphores));
        role.semaphores.resize((instance_ + 1) * semaphores_);
        for (auto lane = flat_.first_lane[member]; lane < flat_.first_lane[member + 1]; ++lane) {
          role.lanes.push_back(lane_of(flat_.lanes[lane]));
        }
      }
    }
    return result;
  }

 private:
  static bool is_in_shards(const Address& address) {
    return address.place != Place::connection && address.buffer != Buffer::scratch;
  }

  [[nodiscard]] bool has_message(const FlatStep& step) const {
    return std::ranges::count(flat_.operands(step), Place::connection, &Address::place) > 0;
  }

  [[nodiscard]] bool crosses_shards(const FlatStep& step) const {
    return std::ranges::any_of(flat_.operands(step), [&](const Address& address) {
      return is_in_shards(address) && address.offset % shard_ + step.amount > shard_;
    });
  }

  /// The longest pieces of a move that each lie within one shard.
  [[nodiscard]] std::int64_t grain_of(const FlatStep& step) const {
    std::int64_t grain = std::gcd<std::int64_t>(shard_, step.amount);
    for (const Address& address : flat_.operands(step)) {
      grain = is_in_shards(address) ? std::gcd<std::int64_t>(grain, address.offset) : grain;
    }
    return grain;
  }

  /// Both ends of a message must cut it alike.
  [[nodiscard]] std::int64_t pieces_of(const FlatStep& step) const {
    if (step.kind != StepKind::move || step.amount == 0) {
      return 1;
    }
    if (has_message(step)) {
      return message_grain_ == 0 ? 1 : step.amount / message_grain_;
    }
    return crosses_shards(step) ? step.amount / grain_of(step) : 1;
  }

  void number_steps() {
    for (const FlatLane& lane : flat_.lanes) {
      std::int64_t written = 0;
      for (std::uint32_t index = lane.first; index < lane.end; ++index) {
        written += pieces_of(flat_.steps[index]);
        last_piece_.push_back(written - 1);
      }
    }
  }

  [[nodiscard]] Lane lane_of(const FlatLane& old) const {
    const std::uint32_t lanes = flat_.first_lane[old.member + 1] - flat_.first_lane[old.member];
    Lane lane;
    for (std::uint32_t index = old.first; index < old.end; ++index) {
      const FlatStep& step = flat_.steps[index];
      const std::size_t first = lane.steps.size();
      for (std::int64_t piece = 0, pieces = pieces_of(step); piece < pieces; ++piece) {
        lane.steps.push_back(step_of(step, step.amount / pieces * piece, step.amount / pieces));
      }
      for (const std::uint32_t awaited : flat_.awaited(index)) {
        lane.steps[first].after.push_back(
            {instance_ * lanes + flat_.lanes[flat_.steps[awaited].lane].number,
             last_piece_[awaited]});
      }
    }
    return lane;
  }

  [[nodiscard]] Step step_of(const FlatStep& flat, std::int64_t first, std::int64_t chunks) const {
    Step step{flat.source->action};
    const auto semaphore = static_cast<std::int64_t>(instance_ * semaphores_ + flat.id);
    if (auto* move = std::get_if<Move>(&step.action)) {
      const auto moved = [&](const Address& address) { return operand_of(address, first); };
      std::ranges::transform(flat_.sources(flat), move->sources.begin(), moved);
      std::ranges::transform(flat_.destinations(flat), move->destinations.begin(), moved);
      move->chunks = chunks;
    } else if (auto* signal = std::get_if<Signal>(&step.action)) {
      signal->semaphore = semaphore;
      signal->peer = signal->peer ? std::optional<Expr>(flat.peer) : std::nullopt;
    } else if (auto* wait = std::get_if<Wait>(&step.action)) {
      wait->semaphore = semaphore;
      wait->count = flat.amount;
    } else if (auto* barrier = std::get_if<Barrier>(&step.action)) {
      barrier->id += instance_ * barriers_;
    }
    return step;
  }

  [[nodiscard]] Operand operand_of(const Address& address, std::int64_t first) const {
    Operand operand{address.place, address.buffer};
    const std::int64_t offset = address.offset + first;
    if (address.place != Place::local) {
      operand.peer = address.peer;
      operand.channel = pinned_channel(plain_channel(address.channel) * instances_ + instance_,
                                       pinned_route(address.channel));
    }
    if (is_in_shards(address)) {
      operand.offset = (offset / shard_ * instances_ + instance_) * shard_ + offset % shard_;
    } else if (address.place != Place::connection) {
      operand.offset = instance_ * scratch_ + offset;
    }
    return operand;
  }

  const Plan& plan_;
  Unrolled flat_;
  std::uint32_t instances_;
  std::int64_t shard_ = 1;
  std::int64_t scratch_ = 0;
  std::size_t semaphores_ = 0;
  std::uint32_t barriers_ = 0;
  std::int64_t message_grain_ = 0;        ///< Zero if messages stay whole.
  std::vector<std::int64_t> last_piece_;  ///< By old step: its position in the new lane.
  std::uint32_t instance_ = 0;
};

}  // namespace

std::uint32_t blocks_of(const Plan& plan) {
  std::size_t lanes = 0;
  for (const Role& role : plan.roles) {
    lanes = std::max(lanes, role.lanes.size());
  }
  return plan.blocks > 0 ? plan.blocks : static_cast<std::uint32_t>(lanes) * plan.instances;
}

std::uint32_t most_instances(const Plan& plan, std::uint32_t blocks) {
  constexpr std::int64_t most_channels = 32;
  constexpr std::int64_t most_offset = 32'767;
  constexpr std::int64_t most_steps = 4000;
  std::int64_t most = most_offset / std::max(plan.chunks, 1U);
  std::vector<bool> is_seen(plan.roles.size());
  for (std::uint32_t member = 0; member < plan.members; ++member) {
    const Role& role = plan.role(member);
    if (is_seen[&role - plan.roles.data()]) {
      continue;
    }
    is_seen[&role - plan.roles.data()] = true;
    std::int64_t steps = 1;
    std::vector<std::int64_t> indices;
    for (const Lane& lane : role.lanes) {
      steps += 1 + count_steps(lane.steps, member, indices, true);
      visit_steps(lane, member, [&](const Step& step, const Scope& /*scope*/) {
        const auto* move = std::get_if<Move>(&step.action);
        for (std::size_t i = 0; move != nullptr && i < move->destinations.size(); ++i) {
          most = std::min(most, most_channels / (plain_channel(move->destinations[i].channel) + 1));
        }
      });
    }
    most = std::min({most, most_steps / steps, most_offset / std::max(role.scratch_chunks, 1U),
                     blocks / std::max<std::int64_t>(std::ssize(role.lanes), 1)});
  }
  return static_cast<std::uint32_t>(std::max<std::int64_t>(most, 1));
}

Plan with_instances_written_out(const Plan& plan) {
  return plan.instances == 1 ? plan : InstanceWriter(plan).run();
}

}  // namespace rankcast::plan
