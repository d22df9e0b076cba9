#include "engine/batch/random_grid.h"

#include <array>
#include <cstdlib>

#include "cluster/finish.h"
#include "cluster/shapes.h"

namespace rankcast::test {
namespace {

using plan::Op;
using plan::OpKind;

enum PeerSlot : std::uint32_t { previous_stage, next_stage, previous_replica, next_replica };

/// Each member has one counter, numbered as it is, and one more after those.
class ShapeWriter {
 public:
  ShapeWriter(std::uint32_t members, Bytes bytes)
      : members_(members),
        bytes_(bytes),
        schedule_{.members = members, .counters = std::vector<std::int64_t>(2 * members)} {}

  plan::Schedule write(Collective collective) && {
    for (member_ = 0; member_ < members_; ++member_) {
      write_member(collective);
    }
    return std::move(schedule_);
  }

 private:
  void write_member(Collective collective) {
    const std::uint32_t next = (member_ + 1) % members_;
    const std::uint32_t own = members_ + member_;
    const auto first = static_cast<std::uint32_t>(schedule_.ops.size());
    if (collective == Collective::all_reduce) {  // A ring, as a loop.
      lane({send(next), take(member_, 1), {.kind = OpKind::repeat, .target = first, .amount = 3}});
    } else if (collective == Collective::broadcast) {  // A chain, whose members end apart.
      lane({member_ > 0 ? take(member_, 1) : Op(), next > 0 ? send(next) : Op()});
    } else if (collective == Collective::alltoall) {  // Equal lanes that raise the same counters.
      for (std::uint32_t distance = 1; distance < members_; ++distance) {
        Op op = send((member_ + distance) % members_);
        op.sent_counter = own;
        lane({op, {.kind = OpKind::signal, .counter = own, .amount = 2}});
      }
      lane({take(member_, members_ - 1), take(own, 3 * (members_ - 1))});
    } else if (collective == Collective::reduce) {  // A star.
      lane({member_ > 0 ? send(0) : take(0, members_ - 1)});
    } else {  // Two lanes that compete for a counter.
      schedule_.counters[own] = 1;
      const Op give{.kind = OpKind::signal, .counter = own, .amount = 1};
      lane({take(own, 1), send(next), give});
      lane({take(own, 1), send((member_ + members_ - 1) % members_), give});
      lane({take(member_, 2)});
    }
  }

  Op send(std::uint32_t to) {
    schedule_.paths.push_back({.from = member_, .to = to});
    return {.kind = OpKind::transfer,
            .blocks = true,
            .counter = to,
            .target = static_cast<std::uint32_t>(schedule_.paths.size() - 1),
            .amount = bytes_.count()};
  }

  static Op take(std::uint32_t counter, std::int64_t amount) {
    return amount > 0 ? Op{.kind = OpKind::acquire, .counter = counter, .amount = amount} : Op();
  }

  void lane(const std::vector<Op>& ops) {
    const auto first = static_cast<std::uint32_t>(schedule_.ops.size());
    schedule_.ops.insert(schedule_.ops.end(), ops.begin(), ops.end());
    schedule_.lanes.push_back({member_, first, static_cast<std::uint32_t>(schedule_.ops.size())});
  }

  std::uint32_t members_;
  std::uint32_t member_ = 0;
  Bytes bytes_;
  plan::Schedule schedule_;
};

}  // namespace

std::shared_ptr<const plan::Schedule> ShapePlanner::schedule(const CollectiveCall& call) {
  calls += call.count;
  const auto members = static_cast<std::uint32_t>(call.group.members.size());
  auto& known = known_[{members, *call.node.bytes, call.node.collective}];
  if (!known) {
    known = std::make_shared<plan::Schedule>(
        ShapeWriter(members, *call.node.bytes).write(call.node.collective));
    known->algorithm = name_of(call.node.collective);
    known->blocks = members + static_cast<std::uint32_t>(call.node.collective);
  }
  return known;
}

plan::Path ShapePlanner::send_path(Rank from, Rank to, Bytes bytes) const {
  const bool is_near = std::abs(std::int64_t{from.index()} - to.index()) <= 8;
  return {.extra_latency = nanoseconds(is_near ? 0 : 500),
          .rate_limit = bytes == Bytes(3000) ? gigabytes_per_second(1) / 2 : Rate::max()};
}

RandomGrid::RandomGrid(std::uint64_t seed) : random(seed) {
  width = std::array{2U, 2U, 3U, 4U, 4U, 8U}[random.below(6)];
  replicas = random.between(2, width == 8 ? 2 : 6);
  stages = random.between(1, 3);
  is_tangled = random.chance(0.15);
  gathers_after_messages = seed % 3 == 0;
  const Cable cable{gigabytes_per_second(1), nanoseconds(100 * random.between(0, 2))};
  const FatTree tree{.cable = cable,
                     .ports_per_leaf = random.chance(0.5) ? 2U : 4U,
                     .oversubscription = random.chance(0.5) ? 1.0 : 2.0,
                     .rails = random.chance(0.7)};
  shares_nodes = seed % 4 == 1 && replicas % 2 == 0;
  cluster = make_fat_tree(width * replicas * stages, tree,
                          {shares_nodes ? 2 * width : width, {gigabytes_per_second(4), Time()}});
  Warnings ignored;
  finish_cluster(cluster, ignored);
  rules.network = random.chance(0.85) ? NetworkModel::flow : NetworkModel::ideal;
  rules.overlap_slowdown = random.chance(0.4) ? 0 : 0.25;
  rules.multiprocessors = random.chance(0.6) ? 0 : 20;
  rules.send_latency = nanoseconds(random.between(0, 1));
  programs.resize(stages);
  costs.resize(stages);
  tails.resize(stages);
  branches.resize(stages);
  for (; steps < 32; ++steps) {
    add_step();
  }
  bind_ranks();
  add_unevenness();
}

void RandomGrid::add(std::uint32_t stage, Node node, Time cost) {
  std::vector<std::uint32_t>& tail = tails[stage];
  if (!branches[stage].empty() && random.chance(0.25)) {
    tail.push_back(branches[stage].back());
    branches[stage].pop_back();
  }
  const auto index = static_cast<std::uint32_t>(programs[stage].nodes.size());
  node.id = index;
  const bool overtakes = is_tangled && index > 0 && random.chance(0.2);
  node.priority = overtakes ? 1 : 0;
  programs[stage].append(
      node, overtakes ? std::vector{static_cast<std::uint32_t>(random.below(index))} : tail);
  costs[stage].push_back(cost);
  if (random.chance(node.kind == NodeKind::compute && !node.stream ? 0.1 : 0.45)) {
    branches[stage].push_back(index);
  } else {
    tail = {index};
  }
}

void RandomGrid::add_step() {
  const auto stage = static_cast<std::uint32_t>(random.below(stages));
  const Bytes bytes(1000 * random.between(0, 4));
  const Time time = nanoseconds(500 * random.between(0, 4));
  const auto replayed = [&] { return random.chance(0.08) ? time : no_time; };
  const auto message = [&](std::uint32_t from, PeerSlot to_slot, std::uint32_t to, PeerSlot slot) {
    const std::int64_t tag = random.between(0, 1);
    add(from, {.kind = NodeKind::send, .bytes = bytes, .slot = to_slot, .tag = tag}, replayed());
    add(to, {.kind = NodeKind::receive, .bytes = bytes, .slot = slot, .tag = tag}, replayed());
    // As in a real pipeline. A cell's sends can then share their events.
    for (const std::uint32_t side : {from, to}) {
      if (gathers_after_messages) {
        add(side, {.kind = NodeKind::collective, .bytes = bytes}, no_time);
        add(side, {}, time);
      }
    }
  };
  if (random.chance(0.4)) {
    Node node{.on_cpu = random.chance(0.15)};
    node.stream = random.chance(0.2) ? std::optional(random.between(0, 1)) : std::nullopt;
    add(stage, node, time);
  } else if (random.chance(0.05)) {
    add(stage, {.kind = NodeKind::marker}, no_time);
  } else if (random.chance(0.7)) {
    constexpr std::array kinds{Collective::all_reduce, Collective::alltoall, Collective::broadcast,
                               Collective::reduce, Collective::all_gather};
    add(stage,
        {.kind = NodeKind::collective,
         .bytes = bytes,
         .collective = kinds[random.below(random.chance(0.85) ? 2 : kinds.size())],
         .slot = random.chance(0.6) || (shares_nodes && steps < 20) ? 0U : 1U},
        replayed());
  } else if (stage + 1 == stages && shares_nodes) {
    add(stage, {}, time);
  } else if (stage + 1 == stages) {
    message(stage, next_replica, stage, previous_replica);
  } else if (random.chance(0.5)) {
    message(stage, next_stage, stage + 1, previous_stage);
  } else {
    message(stage + 1, previous_stage, stage, next_stage);
  }
}

void RandomGrid::bind_ranks() {
  const std::uint32_t size = width * replicas;
  groups.resize(std::size_t{stages} * (width + replicas));
  for (std::uint32_t stage = 0; stage < stages; ++stage) {
    RankProgram rank_program{.program = std::make_shared<Program>(programs[stage]),
                             .costs = std::make_shared<std::vector<Time>>(costs[stage]),
                             .start = nanoseconds(random.chance(0.2) ? 700 : 0)};
    for (std::uint32_t rank = stage * size; rank < (stage + 1) * size; ++rank) {
      rank_program.rank = Rank(rank);
      rank_program.groups = {GroupId(rank / width),
                             GroupId(stages * replicas + stage * width + rank % width)};
      rank_program.peers = {Rank(rank - size), Rank(rank + size),
                            Rank(stage * size + (rank + size - width) % size),
                            Rank(stage * size + (rank + width) % size)};
      for (const GroupId group : rank_program.groups) {
        groups[group.index()].members.push_back(rank_program.rank);
      }
      rank_programs.push_back(rank_program);
    }
  }
}

void RandomGrid::add_unevenness() {
  RankProgram& odd_rank = rank_programs[random.below(rank_programs.size())];
  Link& odd_link = cluster.links[random.below(cluster.links.size())];
  const std::uint64_t kind = random.below(12);
  if (kind < 2) {
    odd_rank.compute_scale = 1.5;
  } else if (kind == 2) {
    odd_rank.start = nanoseconds(1300);
  } else if (kind == 3) {
    odd_link.latency += nanoseconds(7);
  } else if (kind == 4) {
    odd_link.bandwidth = odd_link.bandwidth / 2;
    odd_link.never_full = false;
  } else if (kind < 8) {
    const Jitter jitter{0.2, random.bits()};
    for (RankProgram& rank_program : rank_programs) {
      rank_program.jitter = jitter;
    }
  }
}

}  // namespace rankcast::test
