#include "engine/folding/folding.h"

#include <algorithm>

#include "engine/folding/contention_watch.h"
#include "rankcast/error.h"

namespace rankcast {
namespace folding {
namespace {

/// Whether ranks affect each other only through their collectives and messages, in ways that are
/// known before the run.
bool rules_allow_folding(const BatchRun& run) {
  const Rules& rules = run.options.rules;
  const RemoteMemory::Sharing sharing = rules.remote_memory.sharing;
  return rules.rendezvous && rules.capabilities().cuts_through &&
         rules.receive_handshake == Bytes() && sharing != RemoteMemory::Sharing::per_node &&
         sharing != RemoteMemory::Sharing::pool &&
         std::ranges::all_of(run.rank_programs, [](const RankProgram& rank_program) {
           return rank_program.jitter.amplitude == 0;
         });
}

/// Passes a folded run on, with each collective's members listed in full.
class FullMembers final : public Observer {
 public:
  FullMembers(const SoloTimings& timings, const FoldedRun& folded_run, Observer& next)
      : timings_(timings), folded_run_(folded_run), next_(next) {}

  void on_nodes(std::span<const NodeEvent> events) override { next_.on_nodes(events); }
  void on_collective_end(const CollectiveEnd& event) override { next_.on_collective_end(event); }
  void on_message(const MessageEvent& event) override { next_.on_message(event); }

  /// Each simulated rank is listed once, in its own place or else in that of its first fellow.
  void on_collective_start(const CollectiveStart& event) override {
    const std::vector<std::uint32_t>& places = folded_run_.places_in(event.group);
    members_ = timings_.run.groups[event.group.index()].members;
    nodes_.clear();
    reached_.clear();
    listed_.assign(event.members.size(), false);
    for (std::size_t member = 0; member < places.size(); ++member) {
      nodes_.push_back(event.nodes[places[member]]);
      reached_.push_back(event.reached[places[member]]);
      if (members_[member] == event.members[places[member]]) {
        listed_[places[member]] = true;
      }
    }
    for (std::size_t member = 0; member < places.size(); ++member) {
      if (!listed_[places[member]]) {
        listed_[places[member]] = true;
        members_[member] = event.members[places[member]];
      }
    }
    next_.on_collective_start({event.time, event.serial, event.group, event.node, members_, nodes_,
                               reached_, event.schedule});
  }

 private:
  const SoloTimings& timings_;
  const FoldedRun& folded_run_;
  Observer& next_;
  std::vector<Rank> members_;
  std::vector<NodeRef> nodes_;
  std::vector<Time> reached_;
  std::vector<bool> listed_;
};

std::vector<double> bytes_by_link(const SoloTimings& timings) {
  std::vector<double> bytes(timings.run.cluster.links.size());
  for (const GroupTimings& group : timings.groups) {
    for (std::size_t call = 0; call < group.times.size(); ++call) {
      const auto count = static_cast<double>(timings.casts[group.cast].calls[call].count);
      for (const LinkLoad& load : group.times[call].loads) {
        bytes[load.link.index()] += count * static_cast<double>(load.bytes.count());
      }
    }
  }
  for (const RankProgram& rank_program : timings.run.rank_programs) {
    for (std::size_t slot = 0; slot < rank_program.peers.size(); ++slot) {
      if (const RouteId route = timings.route_of[rank_program.rank.index()][slot]; route.valid()) {
        for (const LinkId link : timings.routes.links(route)) {
          bytes[link.index()] +=
              static_cast<double>(timings.role(rank_program.rank).simulated_bytes[slot].count());
        }
      }
    }
  }
  return bytes;
}

/// The solo timing's questions counted for nothing. These tell the planner what ran.
void count_calls(const SoloTimings& timings) {
  for (std::size_t index = 0; index < timings.groups.size(); ++index) {
    if (const std::uint32_t cast = timings.groups[index].cast; cast != none) {
      for (const Call& call : timings.casts[cast].calls) {
        timings.run.planner.schedule({GroupId(index), timings.run.groups[index],
                                      *call.member_nodes.front(), call.member_nodes, call.count});
      }
    }
  }
}

bool passes_trial(const SoloTimings& timings, const Partition& partition, FoldedRun& folded_run) {
  ContentionWatch watch(timings, partition, folded_run);
  try {
    folded_run.run(watch);
  } catch (const Contention&) {
    return false;
  } catch (const Error&) {
    // The full run will report it, with all the ranks that it concerns.
    return false;
  }
  return true;
}

}  // namespace
}  // namespace folding

std::optional<WorkCounters> run_folded(const BatchRun& run, Observer& observer) {
  if (!run.options.fast_paths.fold_ranks || !observer.can_unfold() ||
      !folding::rules_allow_folding(run)) {
    return std::nullopt;
  }
  folding::SoloTimings timings(run);
  if (!survey_roles(timings) || !survey_traffic(timings)) {
    return std::nullopt;
  }
  const std::optional<folding::Partition> partition = find_partition(timings);
  if (!partition) {
    return std::nullopt;
  }
  folding::FoldedRun folded_run(timings, *partition);
  if (!folding::passes_trial(timings, *partition, folded_run)) {
    return std::nullopt;
  }
  folding::FullMembers relay(timings, folded_run, observer);
  const WorkCounters counters = folded_run.run(relay);
  folding::count_calls(timings);
  Unfolding unfolding{partition->rank_twin, partition->group_twin, folding::bytes_by_link(timings)};
  folded_run.total_messages(unfolding);
  observer.unfold(unfolding);
  return counters;
}

}  // namespace rankcast
