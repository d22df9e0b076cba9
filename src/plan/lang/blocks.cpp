#include "plan/lang/blocks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <utility>

#include "base/error.h"

namespace rankcast::lang {
namespace {

/// MSCCL's limit, for all instances together.
constexpr std::int32_t loadable_channels = 32;

class BlockAssigner {
 public:
  BlockAssigner(const PlanProgram& program, const std::vector<Transfer>& transfers)
      : program_(program), transfers_(transfers), channel_of_(transfers.size(), none) {
    seating_.seats.resize(transfers.size());
  }

  Seating assign() {
    // Stated channels go first, so that a step that names only its blocks can take theirs.
    for (const bool stated : {true, false}) {
      for (std::int32_t id = 0; id < std::ssize(transfers_); ++id) {
        if (!transfers_[id].is_local() && (transfers_[id].channel != none) == stated) {
          follow_program(id);
        }
      }
    }
    for (std::int32_t id = 0; id < std::ssize(transfers_); ++id) {
      if (!transfers_[id].is_local() && transfers_[id].feeder == none) {
        place_chain(id);
      }
    }
    for (std::int32_t id = 0; id < std::ssize(transfers_); ++id) {
      seating_.seats[id] = transfers_[id].is_local() ? local_seat(transfers_[id]) : remote_seat(id);
      seating_.channels = std::max(seating_.channels, channel_of_[id] + 1);
    }
    seating_.connections = static_cast<std::int32_t>(connections_.size());
    return std::move(seating_);
  }

 private:
  Seat& connection(std::int32_t id, std::int32_t channel) {
    const Seat fresh{static_cast<std::int32_t>(connections_.size())};
    const Transfer& transfer = transfers_[id];
    return connections_
        .try_emplace({transfer.source.rank, transfer.destination.rank, channel}, fresh)
        .first->second;
  }

  std::int32_t new_block(std::int32_t rank, std::int32_t number = none) {
    seating_.blocks.push_back({rank, number});
    return static_cast<std::int32_t>(seating_.blocks.size()) - 1;
  }

  /// The number `none` is the rank's block for local work that follows nothing.
  std::int32_t numbered_block(std::int32_t rank, std::int32_t number) {
    std::int32_t& block = numbered_.try_emplace({rank, number}, none).first->second;
    return block = block == none ? new_block(rank, number) : block;
  }

  void follow_program(std::int32_t id) {
    const Transfer& transfer = transfers_[id];
    const auto named = [&](ChunkAddress at, std::int32_t number) {
      return number == none ? none : numbered_block(at.rank, number);
    };
    const Seat blocks{none, named(transfer.source, transfer.send_block),
                      named(transfer.destination, transfer.receive_block)};
    std::int32_t& channel = channel_of_[id] = transfer.channel;
    for (const std::int32_t block : {blocks.send_block, blocks.receive_block}) {
      channel = channel == none && block != none ? seating_.blocks[block].channel : channel;
    }
    for (const bool receives : {false, true}) {
      if (blocks.block(receives) != none) {
        channel = std::max(channel, 0);
        claim(blocks.block(receives), {id, receives});
      }
    }
  }

  /// Makes the block the owner of that end of the transfer's connection.
  void claim(std::int32_t block_id, End end) {
    const Transfer& transfer = transfers_[end.transfer];
    const std::int32_t channel = channel_of_[end.transfer];
    Seat& ends = connection(end.transfer, channel);
    std::int32_t& owner = end.receives ? ends.receive_block : ends.send_block;
    if (owner == block_id) {
      return;
    }
    refuse_conflict(block_id, owner, end);
    owner = block_id;
    ThreadBlock& block = seating_.blocks[block_id];
    block.channel_line = block.channel == none ? transfer.line : block.channel_line;
    block.channel = channel;
    (end.receives ? block.receive_line : block.send_line) = transfer.line;
    (end.receives ? block.receive_peer : block.send_peer) =
        end.receives ? transfer.source.rank : transfer.destination.rank;
  }

  void refuse_conflict(std::int32_t block_id, std::int32_t owner, End end) const {
    const Transfer& transfer = transfers_[end.transfer];
    const std::int32_t channel = channel_of_[end.transfer];
    const ThreadBlock& block = seating_.blocks[block_id];
    const char* verb = end.receives ? "receive from" : "send to";
    const auto conflict = [&](const std::string& reason, std::uint32_t line, const char* remedy) {
      report_wrong(
          program_.lines[transfer.line],
          fmt::format("thread block {} of rank {} cannot {} rank {} on channel {}: {} ({})",
                      block.number, block.rank, verb,
                      end.receives ? transfer.source.rank : transfer.destination.rank, channel,
                      reason, program_.lines[line]),
          remedy);
    };
    const auto line_of = [&](const ThreadBlock& other) {
      return end.receives ? other.receive_line : other.send_line;
    };
    const char* one_each =
        "a thread block has one channel, and one peer each way; choose another sendtb or recvtb";
    if (block.channel != none && block.channel != channel) {
      conflict(fmt::format("it is on channel {}", block.channel), block.channel_line, one_each);
    }
    if (const std::int32_t peer = end.receives ? block.receive_peer : block.send_peer;
        peer != none) {
      conflict(fmt::format("it has to {} rank {}", verb, peer), line_of(block), one_each);
    }
    if (owner != none) {
      conflict(fmt::format("thread block {} does that", seating_.blocks[owner].number),
               line_of(seating_.blocks[owner]), "use that thread block, or another channel");
    }
  }

  /// Whether each hop of the chain could share a block with the next.
  bool fuses_on(const std::vector<std::int32_t>& chain, std::int32_t channel) {
    const auto clash = [&](std::int32_t in, std::int32_t out) {
      return connection(in, channel).receive_block != connection(out, channel).send_block;
    };
    return std::ranges::adjacent_find(chain, clash) == chain.end();
  }

  std::int32_t& hops_beside(std::int32_t id, std::int32_t channel) {
    return hops_[{connection(id, channel).connection, transfers_[id].level}];
  }

  /// Of the channels that fuse it, the lowest with the fewest other chains in its way. Those would
  /// fill its connections, and a fused step needs room.
  std::int32_t best_channel(const std::vector<std::int32_t>& chain) {
    const std::int32_t channels = std::max(1, loadable_channels / program_.instances);
    std::int32_t best = 0;
    std::int32_t fewest = std::numeric_limits<std::int32_t>::max();
    for (std::int32_t channel = 0; channel < channels && fewest > 0; ++channel) {
      if (!fuses_on(chain, channel)) {
        continue;
      }
      std::int32_t crowd = 0;
      for (const std::int32_t id : chain) {
        crowd = std::max(crowd, hops_beside(id, channel));
      }
      best = crowd < fewest ? channel : best;
      fewest = std::min(fewest, crowd);
    }
    for (const std::int32_t id : chain) {
      ++hops_beside(id, best);
    }
    return best;
  }

  /// A chain is a transfer and those that forward it.
  void place_chain(std::int32_t head) {
    std::vector<std::int32_t> chain;
    for (std::int32_t id = head; id != none; id = transfers_[id].forwarder) {
      chain.push_back(id);
    }
    const auto is_open = [&](std::int32_t id) { return channel_of_[id] == none; };
    const std::int32_t channel =
        chain.size() > 1 && std::ranges::all_of(chain, is_open) ? best_channel(chain) : 0;
    for (const std::int32_t id : chain) {
      channel_of_[id] = channel_of_[id] == none ? channel : channel_of_[id];
      const std::int32_t in = transfers_[id].feeder;
      if (in != none && channel_of_[in] == channel_of_[id] &&
          connection(in, channel_of_[in]).receive_block == none &&
          connection(id, channel_of_[id]).send_block == none) {
        const std::int32_t block = new_block(transfers_[id].source.rank);
        claim(block, {in, true});
        claim(block, {id, false});
      }
    }
  }

  Seat remote_seat(std::int32_t id) {
    const Seat& ends = connection(id, channel_of_[id]);
    if (ends.send_block == none) {
      claim(new_block(transfers_[id].source.rank), {id, false});
    }
    if (ends.receive_block == none) {
      claim(new_block(transfers_[id].destination.rank), {id, true});
    }
    return ends;
  }

  /// Local work stays with its data, which saves a dependency.
  Seat local_seat(const Transfer& transfer) {
    const std::int32_t number =
        transfer.send_block != none ? transfer.send_block : transfer.receive_block;
    return {.receive_block = number == none && transfer.producer != none
                                 ? seating_.seats[transfer.producer].receive_block
                                 : numbered_block(transfer.source.rank, number)};
  }

  const PlanProgram& program_;
  const std::vector<Transfer>& transfers_;
  std::vector<std::int32_t> channel_of_;                          ///< By transfer.
  std::map<std::array<std::int32_t, 3>, Seat> connections_;       ///< By sender, receiver, channel.
  std::map<std::array<std::int32_t, 2>, std::int32_t> numbered_;  ///< By rank and number.
  /// By connection and level: how many chains use it then.
  std::map<std::array<std::int32_t, 2>, std::int32_t> hops_;
  Seating seating_;
};

}  // namespace

Seating assign_blocks(const PlanProgram& program, const std::vector<Transfer>& transfers) {
  return BlockAssigner(program, transfers).assign();
}

}  // namespace rankcast::lang
