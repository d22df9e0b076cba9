#include "workload/formats/kineto/link.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "workload/formats/kineto/pairing.h"
#include "workload/formats/kineto/splits.h"

namespace rankcast::kineto {
namespace {

template <typename Value>
std::uint32_t slot_for(std::vector<Value>& slots, Value value) {
  const auto found = std::find(slots.begin(), slots.end(), value);
  const auto slot = static_cast<std::uint32_t>(found - slots.begin());
  if (found == slots.end()) {
    slots.push_back(value);
  }
  return slot;
}

/// Fills in a collective's size and root. Returns false if they are not known.
bool set_size(Node& node, const CommFacts& facts, std::size_t members) {
  if (facts.collective == Collective::barrier) {
    node.bytes = Bytes();
  } else if (facts.role == CommFacts::Role::collective) {
    node.bytes = facts.input;
  }
  if (const auto root = facts.partner.value_or(0); root >= 0 && std::cmp_less(root, members)) {
    node.root = static_cast<std::uint32_t>(root);
  }
  return node.bytes.has_value();
}

/// Whether its recorded time is kept for want of what another way of profiling would show.
bool could_be_described(const CommNode& node) { return node.facts.source == KernelClass::library; }

void warn_of_replayed(const std::string& path, std::int64_t count, Warnings& warnings) {
  if (count > 0) {
    warnings.add(fmt::format(
        "{}: the recorded time is kept, whatever the cluster, for {} whose size or other members "
        "the profiles do not show; profile every rank, with record_shapes=True",
        path, counted(count, "communication kernel")));
  }
}

class Linker {
 public:
  explicit Linker(std::vector<RankGraph>& graphs) : graphs_(graphs) {
    workload_.ranks.resize(graphs.size());
    for (std::uint32_t graph = 0; graph < graphs.size(); ++graph) {
      graph_of_rank_[graphs[graph].rank] = graph;
    }
  }

  void link(const Communicator& communicator) {
    link_collectives(communicator);
    link_transfers(communicator);
    unpaired_.insert(communicator.unpaired.begin(), communicator.unpaired.end());
    origins_.resize(workload_.groups.size(), &communicator);
    ++communicators_;
  }

  LinkedJob finish(Warnings& warnings) && {
    const std::int64_t first_ns =
        std::min_element(graphs_.begin(), graphs_.end(), [](const auto& a, const auto& b) {
          return a.start_ns < b.start_ns;
        })->start_ns;
    for (std::uint32_t graph = 0; graph < graphs_.size(); ++graph) {
      isolate_the_rest(graph);
      RankTrace& trace = workload_.ranks[graph];
      trace.program = std::make_shared<const Program>(std::move(graphs_[graph].program));
      trace.start = round_to_time(static_cast<double>(graphs_[graph].start_ns - first_ns) * 1e3);
      trace.source = graphs_[graph].path;
    }
    warn_of_replayed(graphs_.front().path, replayed_, warnings);
    if (estimated_ > 0) {
      warnings.add(fmt::format(
          "{}: PyTorch shows only 30 entries of a list of splits, so in {} the sizes between the "
          "other members are estimated from their totals",
          graphs_.front().path, counted(estimated_, "all-to-all")));
    }
    origins_.resize(workload_.groups.size());
    return {std::move(workload_), std::move(origins_)};
  }

 private:
  struct End {
    std::uint32_t graph = 0;
    const CommNode* node = nullptr;
  };

  Node& node_of(End end) {
    linked_.insert(end.node);
    return graphs_[end.graph].program.nodes[end.node->node];
  }

  GroupId add_group(std::string name, std::vector<Rank> members) {
    // Groups that were made apart can have the same name.
    if (!names_.insert(name).second) {
      name += fmt::format(" ({})", workload_.groups.size());
    }
    workload_.groups.push_back({std::move(name), std::move(members)});
    return GroupId(workload_.groups.size() - 1);
  }

  /// The ranks that ran collectives, in the order of the group's members.
  [[nodiscard]] std::vector<const Membership*> users_of(const Communicator& communicator) const {
    std::map<std::int64_t, std::size_t> position;
    for (const std::int64_t member : communicator.members) {
      position.emplace(member, position.size());
    }
    std::vector<const Membership*> users;
    for (const Membership& use : communicator.uses) {
      if (!use.collectives.empty()) {
        users.push_back(&use);
      }
    }
    std::stable_sort(users.begin(), users.end(), [&](const auto* a, const auto* b) {
      return position[graphs_[a->graph].rank] < position[graphs_[b->graph].rank];
    });
    return users;
  }

  void link_collectives(const Communicator& communicator) {
    const std::vector<const Membership*> users = users_of(communicator);
    if (users.empty()) {
      return;
    }
    std::vector<Rank> members;
    std::size_t count = 0;
    for (const Membership* use : users) {
      members.emplace_back(use->graph);
      count = std::max(count, use->collectives.size());
    }
    const GroupId group = add_group(communicator.name, std::move(members));
    for (std::size_t position = 0; position < count; ++position) {
      std::vector<End> ends;
      for (const Membership* use : users) {
        if (position < use->collectives.size()) {
          ends.push_back({use->graph, use->collectives[position]});
          node_of(ends.back()).slot = slot_for(workload_.ranks[use->graph].groups, group);
        }
      }
      if (ends.size() != communicator.members.size() || !set_sizes(ends)) {
        for (const End end : ends) {
          node_of(end).bytes.reset();
          replayed_ += could_be_described(*end.node) ? 1 : 0;
        }
      }
      restore_lost_times(ends);
    }
  }

  /// A replay takes the shortest of the members' times, which must not be one that was lost.
  void restore_lost_times(const std::vector<End>& ends) {
    Time longest;
    for (const End end : ends) {
      longest = std::max(longest, end.node->time.length());
    }
    for (const End end : ends) {
      node_of(end).recorded = end.node->time.length() > Time() ? node_of(end).recorded : longest;
    }
  }

  bool set_sizes(const std::vector<End>& ends) {
    std::vector<const CommFacts*> facts;
    Bytes largest;
    for (const End end : ends) {
      if (!set_size(node_of(end), end.node->facts, ends.size())) {
        return false;
      }
      facts.push_back(&end.node->facts);
      largest = std::max(largest, *node_of(end).bytes);
    }
    const Collective kind = facts.front()->collective;
    const Exchange exchange = kind == Collective::alltoall ? exchange_of(facts) : Exchange();
    estimated_ += exchange.is_estimated ? 1 : 0;
    for (const End end : ends) {
      node_of(end).pair_sizes = exchange.sizes;
      if (kind == Collective::scatter) {
        node_of(end).bytes = largest;  // Only the root has an input.
      }
    }
    return true;
  }

  /// The rank at the other end, if its profile was read.
  [[nodiscard]] std::optional<std::uint32_t> peer_of(const Communicator& communicator,
                                                     End end) const {
    const auto& members = communicator.members;
    const CommFacts& facts = end.node->facts;
    std::optional<std::int64_t> rank = facts.peer_rank;
    if (facts.partner >= 0 && facts.partner < std::ssize(members)) {
      rank = members[static_cast<std::size_t>(*facts.partner)];
    } else if (members.size() == 2) {
      rank = members[members.front() == graphs_[end.graph].rank ? 1 : 0];
    }
    const auto peer = graph_of_rank_.find(rank.value_or(-1));
    return peer == graph_of_rank_.end() ? std::nullopt : std::optional(peer->second);
  }

  void link_transfers(const Communicator& communicator) {
    struct Channel {
      std::vector<const CommNode*> sends;
      std::vector<const CommNode*> receives;
    };
    std::map<std::pair<std::uint32_t, std::uint32_t>, Channel> channels;
    for (const Membership& use : communicator.uses) {
      for (const CommNode* node : use.transfers) {
        const End end{use.graph, node};
        const auto peer = peer_of(communicator, end);
        if (!peer || *peer == use.graph) {
          continue;
        }
        if (node->facts.role == CommFacts::Role::send) {
          channels[{use.graph, *peer}].sends.push_back(node);
        } else {
          channels[{*peer, use.graph}].receives.push_back(node);
        }
      }
    }
    for (const auto& [ranks, channel] : channels) {
      const auto& [sends, receives] = channel;
      const auto shift =
          sends.size() == receives.size()
              ? std::optional<std::ptrdiff_t>(0)
              : shift_by_time(graphs_[ranks.first], sends, graphs_[ranks.second], receives);
      for (std::ptrdiff_t i = 0; shift && i < std::ssize(sends); ++i) {
        if (i + *shift >= 0 && i + *shift < std::ssize(receives)) {
          link_transfer({ranks.first, sends[i]}, {ranks.second, receives[i + *shift]});
        }
      }
    }
  }

  void link_transfer(End from, End to) {
    const auto bytes = from.node->facts.input ? from.node->facts.input : to.node->facts.input;
    // The end that came first also waited for the other.
    const Time recorded = std::min(from.node->time.length(), to.node->time.length());
    for (const auto& [end, peer, kind] : {std::tuple(from, to.graph, NodeKind::send),
                                          std::tuple(to, from.graph, NodeKind::receive)}) {
      Node& node = node_of(end);
      node.kind = kind;
      node.collective = Node().collective;
      node.bytes = bytes;
      // A receive without a time ends with its send, in a replay too.
      node.recorded = kind == NodeKind::receive && bytes ? no_time : recorded;
      node.tag = communicators_;
      node.slot = slot_for(workload_.ranks[end.graph].peers, Rank(peer));
    }
    replayed_ += bytes ? 0 : 2;
  }

  /// What could not be tied to other ranks runs in a group of its own rank, one for each stream.
  void isolate_the_rest(std::uint32_t graph) {
    std::map<std::int64_t, GroupId> group_of_stream;
    const CommNode* previous = nullptr;
    for (const CommNode& comm : graphs_[graph].communication) {
      if (linked_.contains(&comm)) {
        continue;
      }
      GroupId& group = group_of_stream[comm.stream];
      if (!group.valid()) {
        group = add_group(fmt::format("rank {} stream {}", graph, comm.stream), {Rank(graph)});
      }
      Node& node = graphs_[graph].program.nodes[comm.node];
      node.slot = slot_for(workload_.ranks[graph].groups, group);
      if (previous != nullptr && previous->stream == comm.stream &&
          previous->time.start == comm.time.start) {
        node.recorded = Time();  // Another part of its batch already stands for the kernel.
      }
      previous = &comm;
      replayed_ += could_be_described(comm) && !unpaired_.contains(&comm) ? 1 : 0;
    }
  }

  std::vector<RankGraph>& graphs_;
  Workload workload_;
  std::map<std::int64_t, std::uint32_t> graph_of_rank_;
  std::set<const CommNode*> linked_;
  std::set<const CommNode*> unpaired_;
  std::vector<const Communicator*> origins_;
  std::int64_t estimated_ = 0;
  std::set<std::string> names_;
  std::int64_t communicators_ = 0;
  std::int64_t replayed_ = 0;
};

}  // namespace

std::optional<Tiling> tiling_of(const Communicator& communicator, std::int64_t world_size) {
  const std::vector<std::int64_t>& members = communicator.members;
  const Tiling tiling{members.size() > 1 ? members[1] - members[0] : 1, std::ssize(members)};
  for (std::size_t i = 1; i < members.size(); ++i) {
    if (members[i] - members[i - 1] != tiling.stride) {
      return std::nullopt;
    }
  }
  const bool covers = !members.empty() && tiling.stride > 0 && tiling.stride <= world_size &&
                      world_size % (tiling.stride * tiling.size) == 0;
  return covers ? std::optional(tiling) : std::nullopt;
}

LinkedJob link_ranks(std::vector<RankGraph>& graphs, const std::vector<Communicator>& communicators,
                     Warnings& warnings) {
  Linker linker(graphs);
  for (const Communicator& communicator : communicators) {
    linker.link(communicator);
  }
  return std::move(linker).finish(warnings);
}

LinkedJob link_copies(RankGraph& graph, const std::vector<Communicator>& communicators,
                      std::int64_t world_size, Warnings& warnings) {
  LinkedJob job;
  Workload& workload = job.workload;
  workload.ranks.resize(static_cast<std::size_t>(world_size));
  std::set<const CommNode*> linked;
  std::int64_t replayed = 0;
  for (const Communicator& communicator : communicators) {
    const auto tiling = tiling_of(communicator, world_size);
    if (!tiling) {
      continue;
    }
    const std::string name =
        fmt::format("{}:{}", workload.ranks[0].groups.size(), communicator.name);
    const std::uint32_t slot = add_tiled_groups(workload, name, *tiling);
    job.origins.resize(workload.groups.size(), &communicator);
    for (const CommNode* comm : communicator.uses.front().collectives) {
      Node& node = graph.program.nodes[comm->node];
      node.slot = slot;
      const bool has_size = set_size(node, comm->facts, static_cast<std::size_t>(tiling->size));
      replayed += !has_size && could_be_described(*comm) ? 1 : 0;
      linked.insert(comm);
    }
  }
  std::map<std::int64_t, std::uint32_t> slot_of_stream;
  for (const CommNode& comm : graph.communication) {
    if (!linked.contains(&comm)) {
      const auto [slot, is_new] = slot_of_stream.try_emplace(comm.stream);
      if (is_new) {
        slot->second = add_tiled_groups(workload, fmt::format("stream {}", comm.stream), {});
      }
      graph.program.nodes[comm.node].slot = slot->second;
      replayed += could_be_described(comm) ? 1 : 0;
    }
  }
  const auto program = std::make_shared<const Program>(std::move(graph.program));
  for (RankTrace& trace : workload.ranks) {
    trace.program = program;
    trace.source = graph.path;
  }
  warn_of_replayed(graph.path, replayed, warnings);
  job.origins.resize(workload.groups.size());
  return job;
}

}  // namespace rankcast::kineto
