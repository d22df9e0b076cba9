#include "plan/lang/emit.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "plan/formats/msccl/block_builder.h"

namespace rankcast::lang {
namespace {

using msccl::Type;

class Emitter {
 public:
  Emitter(const PlanProgram& program, const Memory& memory, const std::vector<Transfer>& transfers,
          const Seating& seating)
      : program_(program),
        memory_(memory),
        transfers_(transfers),
        seating_(seating),
        id_of_(seating.blocks.size()),
        held_(seating.blocks.size()),
        position_of_(transfers.size()),
        joins_next_(transfers.size()) {}

  Code emit(const std::vector<Action>& actions) {
    code_.gpus.resize(program_.ranks);
    code_.lines.resize(program_.ranks);
    for (std::int32_t rank = 0; rank < program_.ranks; ++rank) {
      code_.gpus[rank].scratch_chunks = memory_.scratch_chunks(rank);
      builders_.emplace_back(code_.gpus[rank]);
    }
    if (program_.hoist_waits) {
      find_runs_of_sums(actions);
    }
    for (instance_ = 0; instance_ < program_.instances; ++instance_) {
      open_blocks();
      for (const Action action : actions) {
        const std::int32_t block = block_of(action.first_end());
        held_[block].push_back(action);
        if (action.received == none || !joins_next_[action.received]) {
          write_held(block);
        }
      }
    }
    return std::move(code_);
  }

 private:
  [[nodiscard]] std::int32_t block_of(End end) const {
    return seating_.seats[end.transfer].block(end.receives);
  }

  /// A fused send follows nothing but its own receive.
  [[nodiscard]] const std::vector<End>& awaited_by(Action action) const {
    return action.received != none ? transfers_[action.received].before_receive
                                   : transfers_[action.sent].before_send;
  }

  /// MSCCL adds a run of local terms to one sum in a single pass, if no wait comes between them.
  /// A step that another block waits for ends its run, since holding it back could deadlock.
  void find_runs_of_sums(const std::vector<Action>& actions) {
    std::vector<std::int32_t> last_sum(seating_.blocks.size(), none);
    for (const Action action : actions) {
      const Transfer& now = transfers_[action.first_end().transfer];
      const std::int32_t sum = now.is_local() && now.reduces ? action.received : none;
      const std::int32_t before = std::exchange(last_sum[block_of(action.first_end())], sum);
      if (sum != none && before != none) {
        joins_next_[before] =
            transfers_[before].size == now.size &&
            memory_.cell(transfers_[before].destination) == memory_.cell(now.destination);
      }
    }
    for (const Action action : actions) {
      for (const End end : awaited_by(action)) {
        if (block_of(end) != block_of(action.first_end())) {
          joins_next_[end.transfer] = false;
        }
      }
    }
  }

  /// Numbered blocks come first and in order, so that numbers without gaps stay as they are.
  void open_blocks() {
    std::vector<std::int32_t> order(seating_.blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int32_t block) {
      return static_cast<std::uint32_t>(seating_.blocks[block].number);
    });
    for (const std::int32_t index : order) {
      const ThreadBlock& block = seating_.blocks[index];
      msccl::BlockBuilder& builder = builders_[block.rank];
      id_of_[index] = builder.add_block(std::max(block.channel, 0) + instance_ * seating_.channels);
      builder.block(id_of_[index]).send = block.send_peer;
      builder.block(id_of_[index]).receive = block.receive_peer;
      code_.lines[block.rank].emplace_back();
    }
  }

  [[nodiscard]] msccl::Instruction instruction_of(Action action) const {
    const Transfer& transfer = transfers_[action.first_end().transfer];
    const plan::Location source = memory_.locate(transfer.source, instance_);
    const plan::Location destination = memory_.locate(transfer.destination, instance_);
    if (action.received == none) {
      return {Type::s, source, source, transfer.size};
    }
    if (transfer.is_local()) {
      return {transfer.reduces ? Type::re : Type::cpy, source, destination, transfer.size};
    }
    Type type = transfer.reduces ? Type::rrc : Type::r;
    if (action.sent != none) {
      const Type reducing = transfer.kept ? Type::rrcs : Type::rrs;
      type = transfer.reduces ? reducing : Type::rcs;
    }
    return {type, destination, destination, transfer.size};
  }

  /// The first of the block's held actions does the waiting for all of them.
  void write_held(std::int32_t block) {
    msccl::Frontier awaited;
    for (const Action action : held_[block]) {
      for (const End end : awaited_by(action)) {
        if (block_of(end) != block) {
          std::int32_t& latest = awaited[id_of_[block_of(end)]];
          latest = std::max(latest, position_of_[end.transfer][end.receives ? 1 : 0]);
        }
      }
    }
    const std::int32_t rank = seating_.blocks[block].rank;
    for (const Action action : held_[block]) {
      const std::int32_t position =
          builders_[rank].add(id_of_[block], instruction_of(action), awaited).begin()->second;
      const std::uint32_t line = transfers_[action.first_end().transfer].line;
      SourceLines lines{line, line};
      if (action.received != none) {
        position_of_[action.received][1] = position;
      }
      if (action.sent != none) {
        position_of_[action.sent][0] = position;
        lines[1] = transfers_[action.sent].line;
      }
      code_.lines[rank][id_of_[block]].resize(position + 1, lines);
    }
    held_[block].clear();
  }

  const PlanProgram& program_;
  const Memory& memory_;
  const std::vector<Transfer>& transfers_;
  const Seating& seating_;
  Code code_;
  std::vector<msccl::BlockBuilder> builders_;  ///< By rank.
  std::int32_t instance_ = 0;
  std::vector<std::int32_t> id_of_;                       ///< By block, in this instance.
  std::vector<std::vector<Action>> held_;                 ///< By block.
  std::vector<std::array<std::int32_t, 2>> position_of_;  ///< By transfer: its send and receive.
  std::vector<bool> joins_next_;                          ///< By transfer.
};

}  // namespace

Code emit_code(const PlanProgram& program, const Memory& memory,
               const std::vector<Transfer>& transfers, const Seating& seating,
               const std::vector<Action>& actions) {
  return Emitter(program, memory, transfers, seating).emit(actions);
}

}  // namespace rankcast::lang
