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
  return rules.rendezvous && rules.network != NetworkModel::store_forward &&
         rules.receive_handshake == Bytes() && sharing != RemoteMemory::Sharing::per_node &&
         sharing != RemoteMemory::Sharing::pool &&
         std::ranges::all_of(run.jobs, [](const Job& job) { return job.jitter.amplitude == 0; });
}

/// Passes a folded run on, with each collective's members listed in full.
class FullMembers final : public Observer {
 public:
  FullMembers(const Survey& survey, const Quotient& quotient, Observer& next)
      : survey_(survey), quotient_(quotient), next_(next) {}

  void on_nodes(std::span<const NodeEvent> events) override { next_.on_nodes(events); }
  void on_collective_end(const CollectiveEnd& event) override { next_.on_collective_end(event); }
  void on_message(const MessageEvent& event) override { next_.on_message(event); }

  /// Each simulated rank is listed once, in its own place or else in that of its first fellow.
  void on_collective_start(const CollectiveStart& event) override {
    const std::vector<std::uint32_t>& places = quotient_.places_in(event.group);
    members_ = survey_.run.groups[event.group.index()].members;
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
  const Survey& survey_;
  const Quotient& quotient_;
  Observer& next_;
  std::vector<Rank> members_;
  std::vector<NodeRef> nodes_;
  std::vector<Time> reached_;
  std::vector<bool> listed_;
};

std::vector<double> bytes_by_link(const Survey& survey) {
  std::vector<double> bytes(survey.run.cluster.links.size());
  for (const GroupSurvey& group : survey.groups) {
    for (std::size_t call = 0; call < group.times.size(); ++call) {
      const auto count = static_cast<double>(survey.casts[group.cast].calls[call].count);
      for (const LinkLoad& load : group.times[call].loads) {
        bytes[load.link.index()] += count * static_cast<double>(load.bytes.count());
      }
    }
  }
  for (const Job& job : survey.run.jobs) {
    for (std::size_t slot = 0; slot < job.peers.size(); ++slot) {
      if (const RouteId route = survey.route_of[job.rank.index()][slot]; route.valid()) {
        for (const LinkId link : survey.routes.links(route)) {
          bytes[link.index()] +=
              static_cast<double>(survey.role(job.rank).simulated_bytes[slot].count());
        }
      }
    }
  }
  return bytes;
}

/// The survey's questions counted for nothing. These tell the planner what ran.
void count_calls(const Survey& survey) {
  for (std::size_t index = 0; index < survey.groups.size(); ++index) {
    if (const std::uint32_t cast = survey.groups[index].cast; cast != none) {
      for (const Call& call : survey.casts[cast].calls) {
        survey.run.planner.schedule({GroupId(index), survey.run.groups[index],
                                     *call.member_nodes.front(), call.member_nodes, call.count});
      }
    }
  }
}

bool passes_trial(const Survey& survey, const Partition& partition, Quotient& quotient) {
  ContentionWatch watch(survey, partition, quotient);
  try {
    quotient.run(watch);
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
  folding::Survey survey(run);
  if (!survey_roles(survey) || !survey_traffic(survey)) {
    return std::nullopt;
  }
  const std::optional<folding::Partition> partition = find_partition(survey);
  if (!partition) {
    return std::nullopt;
  }
  folding::Quotient quotient(survey, *partition);
  if (!folding::passes_trial(survey, *partition, quotient)) {
    return std::nullopt;
  }
  folding::FullMembers relay(survey, quotient, observer);
  const WorkCounters counters = quotient.run(relay);
  folding::count_calls(survey);
  Unfolding unfolding{partition->rank_twin, partition->group_twin, folding::bytes_by_link(survey)};
  quotient.total_messages(unfolding);
  observer.unfold(unfolding);
  return counters;
}

}  // namespace rankcast
