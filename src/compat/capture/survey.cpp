#include "compat/capture/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/random.h"
#include "base/ranges.h"
#include "compat/capture/tiling.h"

namespace rankcast::recording {
namespace {

/// Beyond the first of each cohort and the samples.
constexpr std::size_t most_further_runs = 32;

/// Whether the group's first member receives from behind just what it sends ahead, so that all
/// members can do the same. The two ends of a pipeline of two stages pass this test by chance.
bool sends_round_ring(const CapturedStep& step, std::uint32_t slot) {
  const ProcessGroup& group = step.groups[slot];
  const auto size = static_cast<std::uint32_t>(group.members.size());
  std::map<std::uint32_t, std::vector<Bytes>> sent;
  std::map<std::uint32_t, std::vector<Bytes>> received;
  for (const Node& node : step.program->nodes) {
    const bool is_send = node.kind == NodeKind::send;
    if ((is_send || node.kind == NodeKind::receive) && step.peers[node.slot].group == slot) {
      const std::uint32_t distance = step.peers[node.slot].distance;
      (is_send ? sent[distance] : received[size - distance]).push_back(*node.bytes);
    }
  }
  return group.members.front() == step.rank && sent == received &&
         (size % 2 != 0 || !sent.contains(size / 2));
}

/// For each rank: what tells its part in the step's uneven all-to-alls from that of others.
std::vector<std::uint64_t> shares_in(const CapturedStep& step, std::uint32_t ranks) {
  std::map<std::uint32_t, std::vector<std::uint64_t>> by_group;
  for (const auto& [node, splits] : step.all_to_alls) {
    std::vector<std::uint64_t>& shares = by_group[step.program->nodes[node].slot];
    shares.resize(splits.sent.size());
    for (std::size_t member = 0; member < shares.size(); ++member) {
      shares[member] = keyed_random(shares[member], splits.sent[member].count(),
                                    splits.received[member].count());
    }
  }
  std::vector<std::uint64_t> of_rank(ranks);
  for (const auto& [slot, shares] : by_group) {
    const auto places = tile_ranks(step.groups[slot].members, ranks);
    for (std::uint32_t rank = 0; places && rank < ranks; ++rank) {
      of_rank[rank] = keyed_random(of_rank[rank], shares[(*places)[rank].position]);
    }
  }
  return of_rank;
}

}  // namespace

Survey::Survey(std::uint32_t ranks, bool all_ranks, Warnings& warnings)
    : ranks_(ranks), all_ranks_(all_ranks), warnings_(warnings) {
  for (std::uint32_t rank = 0; rank < (all_ranks ? ranks : 1); ++rank) {
    wanted_.emplace_back(rank);
  }
}

void Survey::add(Rank rank, SharedOutcome outcome) {
  outcomes_[rank] = std::move(outcome);
  if (!want(wanted_) && !all_ranks_) {
    choose_next();
  }
}

bool Survey::want(std::vector<Rank> ranks) {
  std::erase_if(ranks, [&](Rank rank) { return outcomes_.contains(rank); });
  wanted_ = std::move(ranks);
  return !wanted_.empty();
}

void Survey::choose_next() {
  if (cohorts_.empty()) {
    const std::vector<Rank> known_line = line();
    if (want(known_line)) {
      return;
    }
    form_cohorts(known_line);
  }
  std::vector<Rank> firsts;
  firsts.reserve(cohorts_.size());
  for (const std::vector<Rank>& cohort : cohorts_) {
    firsts.push_back(cohort.front());
  }
  if (want(firsts) || want(samples())) {
    return;
  }
  if (want(ranks_between_unlike()) && outcomes_.size() > 2 * cohorts_.size() + most_further_runs) {
    wanted_.clear();
    warnings_.add(
        "the ranks differ in more ways than a sample can find, so each that was not run copies "
        "the nearest below it; --all-ranks runs every one");
  }
}

std::vector<Rank> Survey::line() const {
  std::set<Rank> line{Rank(0)};
  for (std::vector<Rank> open{Rank(0)}; !open.empty();) {
    const auto found = outcomes_.find(open.back());
    open.pop_back();
    if (found == outcomes_.end()) {
      continue;
    }
    const CapturedStep& step = found->second->step;
    for (const RelativePeer peer : step.peers) {
      const Rank other = peer_in(step.groups[peer.group], step.rank, peer);
      if (!line.contains(other) && !sends_round_ring(step, peer.group)) {
        line.insert(other);
        open.push_back(other);
      }
    }
  }
  return {line.begin(), line.end()};
}

void Survey::form_cohorts(std::span<const Rank> line) {
  const auto places = tile_ranks(line, ranks_);
  if (!places) {
    refuse("the script",
           fmt::format("{} send to each other, and the other ranks cannot all do as they do",
                       named_ranges("rank", line, 4)),
           "give --all-ranks, which runs every rank");
  }
  std::vector<std::vector<std::uint64_t>> shares;
  shares.reserve(line.size());
  for (const Rank rank : line) {
    const RankOutcome& outcome = *outcomes_.at(rank);
    shares.push_back(shares_in(outcome.step, ranks_));
  }
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> numbers;
  for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
    const std::uint32_t position = (*places)[rank].position;
    const auto entry =
        numbers.try_emplace({position, shares[position][rank]}, numbers.size()).first;
    cohorts_.resize(numbers.size());
    cohorts_[entry->second].emplace_back(rank);
    cohort_of_.push_back(entry->second);
  }
}

std::vector<Rank> Survey::samples() const {
  // The same one each time, so that a capture can be repeated.
  std::set<Rank> samples{Rank(Random(ranks_).below(ranks_))};
  for (const std::vector<Rank>& cohort : cohorts_) {
    samples.insert(cohort.back());
  }
  return {samples.begin(), samples.end()};
}

/// A first or last rank often has duties of its own, so its neighbour is tried before the middle.
std::vector<Rank> Survey::ranks_between_unlike() const {
  std::vector<Rank> ranks;
  for (const std::vector<Rank>& cohort : cohorts_) {
    for (std::size_t low = 0, high = 1; high < cohort.size(); ++high) {
      if (!outcomes_.contains(cohort[high])) {
        continue;
      }
      if (high > low + 1 && !are_alike(*outcomes_.at(cohort[low]), *outcomes_.at(cohort[high]))) {
        const std::size_t inner = high + 1 == cohort.size() ? high - 1 : (low + high) / 2;
        ranks.push_back(cohort[low == 0 ? 1 : inner]);
      }
      low = high;
    }
  }
  return ranks;
}

SharedOutcome Survey::expected_of(Rank rank) const {
  for (auto below = outcomes_.upper_bound(rank); below != outcomes_.begin();) {
    --below;
    if (below->first == rank ||
        (!cohorts_.empty() && cohort_of_[below->first.index()] == cohort_of_[rank.index()])) {
      return below->second;
    }
  }
  return nullptr;
}

SharedOutcome Survey::recognise(Rank rank, std::span<const StepDigest> digests) const {
  const std::size_t last = digests.size() - 1;
  for (const auto& [other, outcome] : outcomes_) {
    if (!cohorts_.empty() && cohort_of_[other.index()] == cohort_of_[rank.index()] &&
        last < outcome->digests.size() &&
        agree(digests[last], outcome->digests[last],
              outcome->is_steady ? Likeness::usual : Likeness::outline)) {
      return outcome;
    }
  }
  return nullptr;
}

bool Survey::are_alike(const RankOutcome& a, const RankOutcome& b) const {
  const Likeness sampled = a.is_steady && b.is_steady ? Likeness::usual : Likeness::outline;
  return agree(a.step.digest, b.step.digest, all_ranks_ ? Likeness::exact : sampled);
}

}  // namespace rankcast::recording
