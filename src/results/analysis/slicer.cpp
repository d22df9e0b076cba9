#include "results/analysis/slicer.h"

#include <algorithm>
#include <utility>

#include "engine/contract/swept_run.h"
#include "engine/contract/twins.h"

namespace rankcast {
namespace {

SliceKind slice_kind_of(const Node& node) {
  switch (node.kind) {
    case NodeKind::collective:
      return SliceKind::collective;
    case NodeKind::send:
      return SliceKind::send;
    case NodeKind::receive:
      return SliceKind::receive;
    case NodeKind::memory_load:
    case NodeKind::memory_store:
      return SliceKind::memory;
    default:
      return node.on_cpu ? SliceKind::cpu : SliceKind::compute;
  }
}

std::pair<SliceKind, std::string_view> describe_op(plan::OpKind kind) {
  switch (kind) {
    case plan::OpKind::transfer:
      return {SliceKind::plan_transfer, "transfer"};
    case plan::OpKind::acquire:
      return {SliceKind::plan_wait, "wait"};
    default:
      return {SliceKind::plan_work, "local work"};
  }
}

}  // namespace

Slice slice_of(const Node& node, Rank rank) {
  Slice slice{.kind = slice_kind_of(node),
              .rank = rank,
              .name = node.name,
              .node = node.id,
              .stream = node.stream,
              .bytes = node.bytes};
  if (node.kind == NodeKind::collective) {
    slice.collective = name_of(node.collective);
  }
  if (slice.name.empty()) {
    slice.name = slice.collective.empty() ? name_of(slice.kind) : slice.collective;
  }
  return slice;
}

Slicer::Slicer(const RunView& run, EventFilter filter, SliceSink& sink)
    : run_(run), filter_(std::move(filter)), sink_(sink) {
  if (!filter_.kinds.link) {
    return;
  }
  link_levels_.resize(run.cluster.links.size());
  if (!filter_.ranks.empty()) {
    chosen_devices_.resize(run.cluster.devices.size());
    for (std::size_t rank = 0; rank < run.ranks; ++rank) {
      chosen_devices_[run.cluster.gpu(run.cluster.gpu_of(Rank(rank))).device.index()] =
          filter_.ranks[rank];
    }
  }
}

bool Slicer::accepts_folding() const { return !wants_plan_steps() && !wants_link_rates(); }

/// The slices of a swept run are sorted in memory.
bool Slicer::accepts_sweeps() const {
  constexpr std::size_t most_sorted_nodes = 4'000'000;
  std::size_t nodes = 0;
  for (const RankProgram& rank_program : run_.rank_programs) {
    nodes += filter_.has(rank_program.rank) ? rank_program.program->nodes.size() : 0;
  }
  return accepts_folding() && nodes <= most_sorted_nodes;
}

std::vector<Rank> Slicer::chosen_ranks() const {
  std::vector<Rank> ranks;
  for (std::size_t rank = 0; rank < run_.ranks; ++rank) {
    if (filter_.has(Rank(rank))) {
      ranks.emplace_back(rank);
    }
  }
  return ranks;
}

bool Slicer::watches(Rank rank) const {
  return twins_ ? !chosen_copies_[rank.index()].empty() : filter_.has(rank);
}

void Slicer::on_fold(const std::shared_ptr<const Twins>& twins) {
  twins_ = twins;
  chosen_copies_.resize(run_.ranks);
  for (const Rank rank : chosen_ranks()) {
    chosen_copies_[twins->of_rank[rank.index()].index()].push_back(rank);
  }
}

void Slicer::slice_sweep(std::optional<std::vector<Rank>> ranks) {
  if (!swept_) {
    return;
  }
  std::vector<std::pair<SweptNode, Rank>> nodes;
  for (const Rank rank : ranks ? std::move(*ranks) : chosen_ranks()) {
    const Rank twin = twins_ ? twins_->of_rank[rank.index()] : rank;
    const std::vector<Node>& program = run_.rank_programs[rank.index()].program->nodes;
    for (std::uint32_t index = 0; index < program.size(); ++index) {
      if (program[index].kind != NodeKind::marker) {
        nodes.emplace_back(swept_->node({twin, index}), rank);
      }
    }
  }
  std::ranges::stable_sort(
      nodes, {}, [](const auto& entry) { return std::pair(entry.first.end, entry.first.start); });
  for (const auto& [node, rank] : nodes) {
    OpenNode open{node.node, node.reached, node.start};
    if (node.group.valid()) {
      open.algorithm = algorithm_of(node.schedule);
      open.flow = 2 * std::uint64_t{node.pairing} + 1;
    } else if (node.node->kind == NodeKind::send || node.node->kind == NodeKind::receive) {
      open.flow = 2 * std::uint64_t{node.pairing} + 2;
    }
    add_slice_of_copy(open, node.end, rank);
  }
  swept_.reset();
}

void Slicer::on_nodes(std::span<const NodeEvent> events) {
  for (const NodeEvent& event : events) {
    // The sends of other ranks are followed too, for the receives that they meet.
    if (event.kind == NodeKind::marker || (!watches(event.rank) && event.kind != NodeKind::send)) {
      continue;
    }
    const auto open =
        open_.try_emplace(key_of(event), OpenNode{.node = event.node, .reached = event.time}).first;
    if (event.phase == NodePhase::started) {
      start(event, open->second);
    } else if (event.phase == NodePhase::finished) {
      finish(event, open->second);
      open_.erase(open);
    }
  }
}

void Slicer::start(const NodeEvent& event, OpenNode& open) {
  open.start = event.time;
  if (event.kind == NodeKind::collective && filter_.kinds.plan_step) {
    open.group = run_.rank_programs[event.rank_program.index()].groups[event.node->slot];
    newest_collective_[event.rank] = open;
  }
}

void Slicer::finish(const NodeEvent& event, OpenNode& open) {
  const RankProgram& rank_program =
      run_.rank_programs[twins_ ? event.rank.index() : event.rank_program.index()];
  if (event.kind == NodeKind::receive) {
    const Rank sender = rank_program.peers[event.node->slot];
    open.flow = claim_message(event, twins_ ? twins_->of_rank[sender.index()] : sender);
  }
  if (twins_) {
    for (const Rank rank : chosen_copies_[event.rank.index()]) {
      add_slice_of_copy(open, event.time, rank);
    }
  } else if (filter_.has(event.rank)) {
    add_slice(open, event.time, rank_program);
  }
}

void Slicer::add_slice_of_copy(OpenNode open, Time end, Rank rank) {
  const RankProgram& rank_program = run_.rank_programs[rank.index()];
  if (open.flow != 0) {
    const Node& node = *open.node;
    const Rank sender = node.kind == NodeKind::receive ? rank_program.peers[node.slot] : rank;
    open.flow *= std::max(run_.ranks, run_.groups.size());
    open.flow +=
        node.kind == NodeKind::collective ? rank_program.groups[node.slot].index() : sender.index();
  }
  add_slice(open, end, rank_program);
}

void Slicer::add_slice(const OpenNode& open, Time end, const RankProgram& rank_program) {
  const Node& node = *open.node;
  if (!filter_.kinds.has(slice_kind_of(node)) || !filter_.overlaps(open.reached, end)) {
    return;
  }
  Slice slice = slice_of(node, rank_program.rank);
  slice.reached = open.reached;
  slice.start = open.start;
  slice.end = end;
  slice.flow = open.flow;
  if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
    slice.peer = rank_program.peers[node.slot];
  } else if (node.kind == NodeKind::collective) {
    describe_collective(rank_program.groups[node.slot], open.algorithm, slice);
  }
  sink_.add(slice);
}

void Slicer::describe_collective(GroupId group, std::string_view algorithm, Slice& slice) {
  communicator_ = run_.group_name(group);
  slice.communicator = communicator_;
  slice.algorithm = algorithm;
}

std::uint64_t Slicer::claim_message(const NodeEvent& receive, Rank sender) {
  if (const auto known = flow_of_receive_.extract(key_of(receive))) {
    return known.mapped();
  }
  const auto waiting = unclaimed_.find({sender, receive.rank, receive.node->tag});
  if (waiting == unclaimed_.end()) {
    return 0;
  }
  const std::uint64_t flow = waiting->second.extract(waiting->second.begin()).mapped();
  if (waiting->second.empty()) {
    unclaimed_.erase(waiting);
  }
  return flow;
}

void Slicer::on_collective_start(const CollectiveStart& event) {
  const std::uint64_t flow = ++flows_;
  for (std::size_t member = 0; member < event.nodes.size(); ++member) {
    const auto open = open_.find(key_of(event.nodes[member]));
    if (open == open_.end()) {
      continue;
    }
    open->second.algorithm = algorithm_of(event.schedule);
    open->second.flow = flow;
    if (filter_.kinds.plan_step) {
      collectives_[event.serial][event.members[member]] = open->second;
    }
  }
}

void Slicer::on_collective_end(const CollectiveEnd& event) { collectives_.erase(event.serial); }

void Slicer::on_message(const MessageEvent& event) {
  const auto send = open_.find(key_of(event.send));
  if (send == open_.end()) {
    return;
  }
  const std::uint64_t flow = ++flows_;
  send->second.flow = flow;
  if (!watches(event.to)) {
    return;
  }
  if (event.receive.rank_program.valid()) {
    flow_of_receive_[key_of(event.receive)] = flow;
  } else {
    unclaimed_[{event.from, event.to, send->second.node->tag}][send->first] = flow;
  }
}

/// A step may precede its collective's announcement, without rendezvous, or arrive after its end.
const Slicer::OpenNode& Slicer::collective_of(const PlanStepEvent& event) const {
  if (const auto members = collectives_.find(event.serial); members != collectives_.end()) {
    if (const auto open = members->second.find(event.rank); open != members->second.end()) {
      return open->second;
    }
  }
  return newest_collective_.at(event.rank);
}

void Slicer::on_plan_step(const PlanStepEvent& event) {
  if (!filter_.kinds.plan_step || !filter_.has(event.rank) ||
      !filter_.overlaps(event.start, event.end)) {
    return;
  }
  if (plan_steps_left_ == 0) {
    plan_steps_cut_at_ = plan_steps_cut_at_.value_or(event.end);
    return;
  }
  --plan_steps_left_;

  const OpenNode& collective = collective_of(event);
  Slice slice = slice_of(*collective.node, event.rank);
  slice.flow = collective.flow;
  describe_collective(collective.group, collective.algorithm, slice);
  std::tie(slice.kind, slice.name) = describe_op(event.kind);
  slice.reached = event.start;
  slice.start = event.start;
  slice.end = event.end;
  slice.bytes = event.kind == plan::OpKind::transfer ? std::optional(event.bytes) : std::nullopt;
  slice.peer = event.peer;
  slice.lane = event.lane;
  if (event.step != plan::no_step) {
    slice.step = event.step;
  }
  sink_.add(slice);
}

bool Slicer::touches_chosen_rank(const Link& link) const {
  return chosen_devices_.empty() || chosen_devices_[link.from.index()] ||
         chosen_devices_[link.to.index()];
}

void Slicer::on_link(const LinkEvent& event) {
  if (!filter_.kinds.link || link_levels_[event.link.index()].rate == event.rate) {
    return;
  }
  const LinkEvent before = std::exchange(link_levels_[event.link.index()], event);
  const Link& link = run_.cluster.links[event.link.index()];
  if (before.rate == Rate() || before.time == event.time || !touches_chosen_rank(link) ||
      !filter_.overlaps(before.time, event.time)) {
    return;
  }
  const std::string name = run_.link_name(event.link);
  sink_.add(LinkUse{.link = event.link,
                    .name = name,
                    .start = before.time,
                    .end = event.time,
                    .rate = before.rate,
                    .utilisation = static_cast<double>(before.rate.count()) /
                                   static_cast<double>(link.bandwidth.count())});
}

}  // namespace rankcast
