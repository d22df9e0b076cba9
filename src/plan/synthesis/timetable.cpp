#include "plan/synthesis/timetable.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/channel.h"
#include "plan/instances.h"
#include "plan/synthesis/lane_writer.h"
#include "plan/synthesis/traffic.h"

namespace rankcast::synthesis {
namespace {

using plan::Buffer;
using Action = LaneWriter::Action;

/// The most chunks in one step that MSCCL loads.
constexpr std::uint32_t most_chunks_in_step = 71;

/// Each placement is proved on its own, so a larger plan claims only the one out of place.
constexpr std::size_t most_holdings_in_place = 500'000;

/// The first link that the hop shares and nearly fills, if there is one.
LinkId port_of(const HopGraph& graph, const Hop& hop) {
  const auto port = std::ranges::find_if(
      hop.shared, [&](LinkId link) { return hop.bandwidth * 2 > graph.capacity(link); });
  return port == hop.shared.end() ? LinkId() : *port;
}

std::pair<std::uint32_t, std::uint32_t> ends_of(const Hop& hop, bool backwards) {
  return backwards ? std::pair(hop.to, hop.from) : std::pair(hop.from, hop.to);
}

/// Gives each connection a sending and a receiving lane. All lanes follow the one order of the
/// transfers, so the earliest unfinished transfer can always go on, however little a connection
/// holds.
class Assembler {
 public:
  Assembler(const Problem& problem, const Design& design, bool take_turns)
      : problem_(problem),
        design_(design),
        take_turns_(take_turns),
        exchange_(problem.collective == Collective::alltoall),
        shard_(design.chunks_per_shard),
        chunks_(shard_ * problem.shards()),
        members_(problem.ranks()),
        holdings_(std::size_t{chunks_} * problem.ranks()) {
    for (std::size_t i = 0; i < holdings_.size(); ++i) {
      const bool own_shard_only = problem.collective == Collective::all_gather;
      holdings_[i].slot.offset = i % (own_shard_only ? shard_ : chunks_);
    }
  }

  plan::Plan assemble(const std::string& name) {
    reserve_channels(design_.reduction, true);
    reserve_channels(design_.spreading, false);
    if (design_.reduction.graph) {
      play(design_.reduction, true);
    }
    for (std::uint32_t rank = 0; rank < problem_.ranks(); ++rank) {
      copy_own_shard(rank);
    }
    if (design_.spreading.graph) {
      play(design_.spreading, false);
    }
    plan::Plan plan{.name = name,
                    .collective = problem_.collective,
                    .members = problem_.ranks(),
                    .root = problem_.root,
                    .chunks = chunks_,
                    .in_place = !exchange_ && holdings_.size() <= most_holdings_in_place,
                    .messaging = runtime_messaging};
    for (Member& member : members_) {
      plan.role_of.push_back(plan.roles.size());
      plan.roles.push_back({.scratch_chunks = member.scratch_chunks});
      for (const LaneWriter& lane : std::exchange(member.lanes, {})) {
        plan.roles.back().lanes.push_back(lane.write());
      }
    }
    return plan;
  }

  [[nodiscard]] bool made_sends_wait() const { return made_sends_wait_; }

 private:
  /// Where a rank keeps its value of a chunk, and the step that wrote it there.
  struct Holding {
    Slot slot;
    StepId writer;
  };
  struct Member {
    std::vector<LaneWriter> lanes;
    std::uint32_t scratch_chunks = 0;
    std::map<LinkId, StepId> last_send;  ///< By port.
  };
  struct Connection {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    std::uint32_t sending_lane = StepId::no_lane;
    std::uint32_t receiving_lane = 0;
    LinkId port;
  };

  /// An all-to-all's chunk is in one place at a time.
  Holding& holding(std::uint32_t rank, std::uint32_t chunk) {
    return holdings_[exchange_ ? chunk : std::size_t{rank} * chunks_ + chunk];
  }

  [[nodiscard]] std::uint32_t owner_of(std::uint32_t chunk) const {
    return has_root(problem_.collective) ? problem_.root : chunk / shard_ % problem_.ranks();
  }

  [[nodiscard]] Slot output_slot(std::uint32_t chunk) const {
    if (exchange_) {
      return {Buffer::output, chunk / chunks_ * shard_ + chunk % shard_};
    }
    return {Buffer::output,
            problem_.collective == Collective::reduce_scatter ? chunk % shard_ : chunk};
  }

  /// Where `rank` puts a chunk that it receives. Scratch is claimed by the caller.
  Slot landing_slot(std::uint32_t rank, std::uint32_t chunk, std::uint32_t scratch_ahead) {
    const bool everyone_keeps = !exchange_ && spreads(problem_.collective);
    if (everyone_keeps || owner_of(chunk) == rank) {
      return output_slot(chunk);
    }
    const Slot held = holding(rank, chunk).slot;
    return !exchange_ && held.buffer == Buffer::scratch
               ? held
               : Slot{Buffer::scratch, members_[rank].scratch_chunks + scratch_ahead};
  }

  void copy_own_shard(std::uint32_t rank) {
    const std::uint32_t first = has_root(problem_.collective) ? 0
                                : exchange_                   ? rank * chunks_ + rank * shard_
                                                              : rank * shard_;
    if (owner_of(first) != rank || holding(rank, first).slot.buffer == Buffer::output) {
      return;
    }
    const auto lane = add_lane(rank, 0, 0);
    const std::uint32_t batch = std::min(most_chunks_in_step, (shard_ + 15) / 16);
    for (std::uint32_t chunk = first; chunk < first + shard_; chunk += batch) {
      const std::uint32_t count = std::min(batch, first + shard_ - chunk);
      const StepId step{lane,
                        members_[rank].lanes[lane].add(Action::copy, holding(rank, chunk).slot,
                                                       output_slot(chunk), count, {})};
      for (std::uint32_t i = chunk; i < chunk + count; ++i) {
        holding(rank, i) = {output_slot(i), step};
      }
    }
  }

  std::uint32_t add_lane(std::uint32_t rank, std::uint32_t peer, std::uint32_t channel) {
    members_[rank].lanes.emplace_back(peer, channel);
    return members_[rank].lanes.size() - 1;
  }

  void reserve_channels(const Timetable& timetable, bool backwards) {
    for (std::uint32_t i = 0; timetable.graph && i < timetable.graph->size(); ++i) {
      if (const Hop& hop = (*timetable.graph)[i]; pinned_route(hop.channel) == 0) {
        std::uint32_t& free = free_channels_[ends_of(hop, backwards)];
        free = std::max(free, hop.channel + 1);
      }
    }
  }

  Connection connect(const HopGraph& graph, const Hop& hop, bool backwards) {
    const auto [from, to] = ends_of(hop, backwards);
    const auto [entry, is_new] = connections_.try_emplace({from, to, hop.channel});
    if (is_new) {
      const std::uint32_t channel =
          pinned_route(hop.channel) == 0
              ? hop.channel
              : pinned_channel(free_channels_[{from, to}]++, pinned_route(hop.channel));
      entry->second = {from, to, add_lane(from, to, channel), add_lane(to, from, channel),
                       take_turns_ ? port_of(graph, hop) : LinkId()};
    }
    return entry->second;
  }

  void play(const Timetable& timetable, bool backwards) {
    const HopGraph& graph = *timetable.graph;
    std::vector<Connection> by_hop(graph.size());
    const std::size_t size = timetable.transfers.size();
    for (std::size_t i = 0; i < size; ++i) {
      const Transfer& transfer = timetable.transfers[backwards ? size - 1 - i : i];
      Connection& connection = by_hop[transfer.hop];
      if (connection.sending_lane == StepId::no_lane) {
        connection = connect(graph, graph[transfer.hop], backwards);
      }
      for (std::uint32_t done = 0; done < transfer.count;) {
        done += add_message(connection, transfer.chunk + done,
                            std::min(most_chunks_in_step, transfer.count - done), backwards);
      }
    }
  }

  /// Moves as many of the chunks as lie side by side at both ends, and returns their number.
  std::uint32_t add_message(const Connection& connection, std::uint32_t first, std::uint32_t most,
                            bool adds) {
    const auto [from, to, sending_lane, receiving_lane, port] = connection;
    const Slot source = holding(from, first).slot;
    const Slot addend = adds ? holding(to, first).slot : Slot();
    const Slot landing = landing_slot(to, first, 0);
    std::uint32_t count = 1;
    const auto continues = [&](Slot start, Slot next) {
      return next.buffer == start.buffer && next.offset == start.offset + count;
    };
    while (count < most && continues(source, holding(from, first + count).slot) &&
           continues(landing, landing_slot(to, first + count, count)) &&
           (!adds || continues(addend, holding(to, first + count).slot))) {
      ++count;
    }

    await_writers(from, first, count, sending_lane);
    if (port.valid()) {
      made_sends_wait_ |= await(members_[from].last_send[port], sending_lane);
    }
    const auto sent =
        members_[from].lanes[sending_lane].add(Action::send, source, {}, count, awaited_);
    if (port.valid()) {
      members_[from].last_send[port] = {sending_lane, sent};
    }

    await_writers(to, first, adds ? count : 0, receiving_lane);
    const StepId received{receiving_lane, members_[to].lanes[receiving_lane].add(
                                              adds ? Action::receive_reduce : Action::receive,
                                              addend, landing, count, awaited_)};
    for (std::uint32_t i = 0; i < count; ++i) {
      holding(to, first + i) = {{landing.buffer, landing.offset + i}, received};
    }
    if (landing.buffer == Buffer::scratch) {
      members_[to].scratch_chunks = std::max(members_[to].scratch_chunks, landing.offset + count);
    }
    return count;
  }

  void await_writers(std::uint32_t rank, std::uint32_t first, std::uint32_t count,
                     std::uint32_t lane) {
    awaited_.clear();
    for (std::uint32_t chunk = first; chunk < first + count; ++chunk) {
      await(holding(rank, chunk).writer, lane);
    }
  }

  /// Returns whether the step is of another lane, and so needs a dependency.
  bool await(StepId step, std::uint32_t own_lane) {
    if (step.lane == StepId::no_lane || step.lane == own_lane) {
      return false;
    }
    if (const auto known = std::ranges::find(awaited_, step.lane, &StepId::lane);
        known != awaited_.end()) {
      known->step = std::max(known->step, step.step);
    } else {
      awaited_.push_back(step);
    }
    return true;
  }

  const Problem& problem_;
  const Design& design_;
  bool take_turns_;
  bool exchange_;
  std::uint32_t shard_;
  std::uint32_t chunks_;
  std::vector<Member> members_;
  std::vector<Holding> holdings_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, Connection> connections_;
  /// By pair of ranks. A runtime ignores a pin, so a pinned connection needs a channel of its own.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> free_channels_;
  std::vector<StepId> awaited_;
  bool made_sends_wait_ = false;
};

}  // namespace

Time Design::estimate(const Problem& problem) const {
  const Tiling tiling(problem.size, std::int64_t{chunks_per_shard} * problem.shards());
  return scaled(reduction.finish + spreading.finish, static_cast<double>(tiling.tiles));
}

bool reduces(Collective collective) {
  return collective == Collective::all_reduce || collective == Collective::reduce_scatter ||
         collective == Collective::reduce;
}

bool spreads(Collective collective) {
  return collective == Collective::all_reduce || !reduces(collective);
}

Time offer_design(const Problem& problem, const Design& design, const std::string& name) {
  std::optional<Assembler> assembler(std::in_place, problem, design, true);
  plan::Plan in_turns = assembler->assemble(name);
  const bool has_other_form = assembler->made_sends_wait();
  assembler.reset();
  // A few blocks cannot fill a port on their own.
  constexpr std::uint32_t least_blocks_in_turn = 4;
  const bool is_hopeless = has_other_form && problem.most_blocks > 0 &&
                           most_instances(in_turns, problem.most_blocks) < least_blocks_in_turn;
  const Time time = is_hopeless ? Time::max() : problem.offer(std::move(in_turns));
  return has_other_form
             ? std::min(time, problem.offer(Assembler(problem, design, false).assemble(name)))
             : time;
}

}  // namespace rankcast::synthesis
