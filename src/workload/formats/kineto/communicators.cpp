#include "workload/formats/kineto/communicators.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast::kineto {
namespace {

void add_use(Membership& use, const CommNode& node) {
  (node.facts.is_transfer() ? use.transfers : use.collectives).push_back(&node);
}

const CommFacts& first_facts(const Membership& use) {
  return (use.collectives.empty() ? use.transfers : use.collectives).front()->facts;
}

std::vector<std::int64_t> all_ranks(std::int64_t world_size) {
  std::vector<std::int64_t> ranks(static_cast<std::size_t>(world_size));
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

/// Whether both ran the same kinds and sizes of collective, as members of one group do.
bool same_calls(const Membership& a, const Membership& b) {
  return std::ranges::equal(a.collectives, b.collectives, same_call);
}

struct Agreement {
  std::int64_t end_difference_ns = 0;  ///< The median of b's ends less a's.
  bool overlaps = false;               ///< Nearly all the collectives ran at the same time.
};

Agreement compare_times(const std::vector<RankGraph>& graphs, const Membership& a,
                        const Membership& b) {
  const std::int64_t shift = graphs[b.graph].start_ns - graphs[a.graph].start_ns;
  std::vector<std::int64_t> differences;
  std::size_t apart = 0;
  for (std::size_t i = 0; i < std::min(a.collectives.size(), b.collectives.size()); ++i) {
    const Interval x = a.collectives[i]->time;
    const Interval y = b.collectives[i]->time;
    differences.push_back(shift + (y.end - x.end).count() / 1000);
    if (shift + (y.start - x.end).count() / 1000 > 0 ||
        shift + (y.end - x.start).count() / 1000 < 0) {
      ++apart;
    }
  }
  if (differences.empty()) {
    return {};
  }
  const auto middle = differences.begin() + static_cast<std::ptrdiff_t>(differences.size() / 2);
  std::nth_element(differences.begin(), middle, differences.end());
  return {*middle, apart * 10 <= differences.size()};
}

/// Matches the streams for which no profile names a group.
class StreamMatcher {
 public:
  StreamMatcher(const std::vector<RankGraph>& graphs, std::int64_t world_size,
                std::vector<std::vector<Membership>> unmatched)
      : graphs_(graphs), world_size_(world_size), unmatched_(std::move(unmatched)) {
    one_each_ = std::all_of(unmatched_.begin(), unmatched_.end(),
                            [](const auto& uses) { return uses.size() == 1; });
  }

  void match_into(std::vector<Communicator>& communicators) {
    for (std::vector<Membership>& uses : unmatched_) {
      for (Membership& use : uses) {
        communicators.push_back(gather_around(std::move(use)));
        communicators.back().name = fmt::format("inferred {}", communicators.size() - 1);
      }
    }
  }

 private:
  struct Candidate {
    std::int64_t distance_ns = 0;
    std::size_t graph = 0;
    std::size_t use = 0;

    friend auto operator<=>(const Candidate&, const Candidate&) = default;
  };

  /// Of each later rank, the stream that fits `first` best.
  [[nodiscard]] std::vector<Candidate> candidates_for(const Membership& first,
                                                      bool must_overlap) const {
    std::vector<Candidate> candidates;
    for (std::size_t graph = first.graph + 1; graph < unmatched_.size(); ++graph) {
      std::optional<Candidate> best;
      for (std::size_t use = 0; use < unmatched_[graph].size(); ++use) {
        if (!same_calls(first, unmatched_[graph][use])) {
          continue;
        }
        const Agreement times = compare_times(graphs_, first, unmatched_[graph][use]);
        const Candidate candidate{std::abs(times.end_difference_ns), graph, use};
        if (times.overlaps || !must_overlap) {
          best = std::min(best.value_or(candidate), candidate);
        }
      }
      if (best) {
        candidates.push_back(*best);
      }
    }
    return candidates;
  }

  Communicator gather_around(Membership first) {
    const std::optional<std::int64_t> size = first_facts(first).group_size;
    std::vector<Candidate> chosen = candidates_for(
        first, !size && (!one_each_ || first_facts(first).source != KernelClass::library));
    if (size && *size > 0 && std::cmp_greater_equal(chosen.size(), *size)) {
      std::sort(chosen.begin(), chosen.end());
      chosen.resize(static_cast<std::size_t>(*size - 1));
      std::sort(chosen.begin(), chosen.end(), [](auto a, auto b) { return a.graph < b.graph; });
    }
    Communicator communicator;
    communicator.uses.push_back(std::move(first));
    for (const Candidate& candidate : chosen) {
      auto& uses = unmatched_[candidate.graph];
      communicator.uses.push_back(std::move(uses[candidate.use]));
      uses.erase(uses.begin() + static_cast<std::ptrdiff_t>(candidate.use));
    }
    const std::size_t found = communicator.uses.size();
    const bool all_read = std::cmp_equal(graphs_.size(), world_size_);
    if (size ? *size == world_size_ : one_each_ && found == graphs_.size()) {
      communicator.members = all_ranks(world_size_);
    } else if (size ? std::cmp_equal(found, *size) : all_read && found > 1) {
      for (const Membership& use : communicator.uses) {
        communicator.members.push_back(graphs_[use.graph].rank);
      }
    }
    return communicator;
  }

  const std::vector<RankGraph>& graphs_;
  std::int64_t world_size_;
  std::vector<std::vector<Membership>> unmatched_;
  bool one_each_ = false;
};

bool names_group(const CommFacts& facts) { return facts.group || !facts.members.empty(); }

struct StreamGroup {
  const CommFacts* first = nullptr;
  bool has_others = false;
};

/// Kernels of a CUDA graph or of another library name no group, but others on their stream may.
std::map<std::int64_t, StreamGroup> named_group_of_stream(const RankGraph& graph) {
  std::map<std::int64_t, StreamGroup> named;
  for (const CommNode& node : graph.communication) {
    if (names_group(node.facts)) {
      StreamGroup& group =
          named.try_emplace(recorded_stream_of(node.stream), StreamGroup{&node.facts})
              .first->second;
      group.has_others = group.has_others || group.first->group != node.facts.group;
    }
  }
  return named;
}

/// Null if the kernel's group is to be inferred.
const CommFacts* facts_of_group(const CommNode& node,
                                const std::map<std::int64_t, StreamGroup>& named) {
  const auto stream = named.find(recorded_stream_of(node.stream));
  if (!names_group(node.facts) && stream != named.end()) {
    const bool is_doubtful = stream->second.has_others && node.facts.source != KernelClass::library;
    return is_doubtful ? nullptr : stream->second.first;
  }
  // A transfer of an unnamed group is taken to number its peer among all ranks.
  return names_group(node.facts) || node.facts.is_transfer() ? &node.facts : nullptr;
}

/// Leaves `members` empty for a subgroup whose ranks the profile does not list.
Communicator named_communicator(const CommFacts& facts, std::int64_t world_size) {
  Communicator communicator{facts.group.value_or("unnamed"), facts.members, facts.description};
  if (facts.members.empty() && facts.group_size.value_or(world_size) == world_size) {
    communicator.members = all_ranks(world_size);
  }
  return communicator;
}

}  // namespace

bool same_call(const CommNode* a, const CommNode* b) {
  const Collective kind = a->facts.collective;
  return kind == b->facts.collective &&
         (a->facts.input == b->facts.input || kind == Collective::alltoall || has_root(kind));
}

std::vector<Communicator> find_communicators(const std::vector<RankGraph>& graphs,
                                             std::int64_t world_size, Warnings& warnings) {
  std::vector<Communicator> communicators;
  std::map<std::pair<std::string, std::vector<std::int64_t>>, std::size_t> index_of_group;
  std::vector<std::vector<Membership>> unmatched(graphs.size());
  for (std::uint32_t graph = 0; graph < graphs.size(); ++graph) {
    const auto named = named_group_of_stream(graphs[graph]);
    std::map<std::pair<std::int64_t, KernelClass>, std::size_t> use_of_stream;
    for (const CommNode& node : graphs[graph].communication) {
      if (!node.launched || node.facts.source == KernelClass::communication) {
        continue;
      }
      if (const CommFacts* facts = facts_of_group(node, named)) {
        Communicator group = named_communicator(*facts, world_size);
        // They do not queue behind the library's collectives, or share their numbers.
        group.name += node.facts.source == KernelClass::library ? "" : " (own kernels)";
        const auto [entry, is_new] =
            index_of_group.try_emplace({group.name, group.members}, communicators.size());
        if (is_new) {
          communicators.push_back(std::move(group));
        }
        auto& uses = communicators[entry->second].uses;
        if (uses.empty() || uses.back().graph != graph) {
          uses.push_back({graph});
        }
        add_use(uses.back(), node);
        continue;
      }
      const auto [entry, is_new] = use_of_stream.try_emplace(
          {recorded_stream_of(node.stream), node.facts.source}, unmatched[graph].size());
      if (is_new) {
        unmatched[graph].push_back({graph});
      }
      add_use(unmatched[graph][entry->second], node);
    }
  }
  for (Communicator& group : communicators) {
    if (group.members.empty() &&
        std::cmp_equal(group.uses.size(), first_facts(group.uses.front()).group_size.value_or(0))) {
      for (const Membership& use : group.uses) {
        group.members.push_back(graphs[use.graph].rank);
      }
    }
  }
  const std::size_t named_count = communicators.size();
  StreamMatcher(graphs, world_size, std::move(unmatched)).match_into(communicators);
  if (communicators.size() > named_count && graphs.size() > 1) {
    warnings.add(
        fmt::format("{}: the profiles name no process groups for some kernels, so {} inferred from "
                    "the collectives that the "
                    "ranks ran together; PyTorch 2.3 and later record those of NCCL",
                    graphs.front().path,
                    communicators.size() == named_count + 1
                        ? "1 was"
                        : fmt::format("{} were", communicators.size() - named_count)));
  }
  return communicators;
}

void align_clocks(std::vector<RankGraph>& graphs, const std::vector<Communicator>& communicators,
                  Warnings& warnings) {
  std::vector<bool> aligned(graphs.size());
  aligned.front() = true;
  std::int64_t moved = 0;
  std::int64_t largest_ns = 0;
  for (bool progress = true; progress;) {
    progress = false;
    for (const Communicator& communicator : communicators) {
      const auto& uses = communicator.uses;
      const auto known = std::find_if(uses.begin(), uses.end(), [&](const Membership& use) {
        return aligned[use.graph] && !use.collectives.empty();
      });
      for (auto use = uses.begin(); known != uses.end() && use != uses.end(); ++use) {
        if (aligned[use->graph] || use->collectives.empty()) {
          continue;
        }
        aligned[use->graph] = progress = true;
        const Agreement times = compare_times(graphs, *known, *use);
        if (!times.overlaps && std::abs(times.end_difference_ns) > clock_tolerance_ns) {
          graphs[use->graph].start_ns -= times.end_difference_ns;
          largest_ns = std::max(largest_ns, std::abs(times.end_difference_ns));
          ++moved;
        }
      }
    }
  }
  if (moved > 0) {
    warnings.add(fmt::format(
        "{}: the clocks of {} differ from this rank's by up to {}, and were aligned by the ends of "
        "their collectives",
        graphs.front().path, counted(moved, "rank"),
        format_time(round_to_time(static_cast<double>(largest_ns) * 1e3))));
  }
}

}  // namespace rankcast::kineto
