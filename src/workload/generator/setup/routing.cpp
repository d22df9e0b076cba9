#include "workload/generator/setup/routing.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "workload/generator/setup/checks.h"

namespace rankcast::generator {
namespace {

/// The chance that a token picks each expert, by Zipf's law. A token picks distinct experts, so
/// what a favourite would get beyond certainty goes to the others.
std::vector<double> expert_chances(const ExpertShape& experts, double skew) {
  std::vector<double> chances(static_cast<std::size_t>(experts.count),
                              real(experts.top_k) / real(experts.count));
  if (skew == 0 || experts.top_k == experts.count) {
    return chances;
  }
  for (std::size_t expert = 0; expert < chances.size(); ++expert) {
    chances[expert] = std::pow(static_cast<double>(expert + 1), -skew);
  }
  auto picks = real(experts.top_k);
  auto first = chances.begin();
  for (; picks > 1 && *first * picks > std::accumulate(first, chances.end(), 0.0); ++first) {
    *first = 1;
    --picks;
  }
  const double scale = picks / std::accumulate(first, chances.end(), 0.0);
  std::for_each(first, chances.end(), [&](double& chance) { chance *= scale; });
  return chances;
}

/// The chance that `draws` of `total` things include none of `marked`.
double chance_of_missing(double marked, double total, std::int64_t draws) {
  double chance = 1;
  for (std::int64_t draw = 0; draw < draws; ++draw) {
    chance *= std::max(0.0, (total - marked - real(draw)) / (total - real(draw)));
  }
  return chance;
}

/// The chance that an evenly routed token needs one of `run` adjacent experts.
double chance_of_needing(const ExpertShape& experts, double run) {
  const double group = real(experts.count / experts.groups);
  const std::int64_t spanned = std::max<std::int64_t>(1, std::llround(run / group));
  // By how many of the groups that the run spans are among those that the token may use.
  std::vector<double> chances{1};
  for (std::int64_t seen = 0; seen < spanned; ++seen) {
    chances.push_back(0);
    for (std::size_t usable = chances.size() - 1; usable-- > 0;) {
      const double next = std::max(0.0, real(experts.top_groups) - static_cast<double>(usable)) /
                          real(experts.groups - seen);
      chances[usable + 1] += chances[usable] * next;
      chances[usable] *= 1 - next;
    }
  }
  double missing = 0;
  for (std::size_t usable = 0; usable < chances.size(); ++usable) {
    missing +=
        chances[usable] * chance_of_missing(static_cast<double>(usable) * run / real(spanned),
                                            group * real(experts.top_groups), experts.top_k);
  }
  return 1 - missing;
}

class Destinations {
 public:
  explicit Destinations(const Setup& setup)
      : setup_(setup), chances_(expert_chances(setup.model.experts, setup.options.expert_skew)) {}

  /// How many of a token's picks fall in a run of experts.
  [[nodiscard]] double picks(std::int64_t first, std::int64_t run) const {
    return std::accumulate(chances_.begin() + first, chances_.begin() + first + run, 0.0);
  }

  /// Copies of a token for each of `members` adjacent runs of experts. A plain all-to-all sends one
  /// for each pick, and the other dispatchers one to each place that needs the token.
  [[nodiscard]] std::vector<double> copies(std::int64_t first, std::int64_t run,
                                           std::int64_t members, double tokens) const {
    const ExpertShape& experts = setup_.model.experts;
    const double even_picks = real(experts.top_k) * real(run) / real(experts.count);
    const double unneeded = 1 - chance_of_needing(experts, real(run));
    std::vector<double> to_member;
    for (std::int64_t member = 0; member < members; ++member) {
      const double own = picks(first + member * run, run);
      to_member.push_back(tokens * (setup_.features.dispatcher == Dispatcher::alltoall
                                        ? own
                                        : std::min(own, 1 - std::pow(unneeded, own / even_picks))));
    }
    return to_member;
  }

 private:
  const Setup& setup_;
  std::vector<double> chances_;
};

}  // namespace

TokenRoutes route_tokens(const Setup& setup, double tokens, std::int64_t position) {
  const Destinations destinations(setup);
  const std::int64_t members = setup.options.ep;
  const std::int64_t local = setup.model.experts.count / members;
  const double senders = real(members * (setup.sequence_parallel ? setup.etp : 1));
  TokenRoutes routing;
  for (std::int64_t expert = position * local; expert < (position + 1) * local; ++expert) {
    routing.expert_tokens.push_back(std::round(destinations.picks(expert, 1) * tokens * senders));
    routing.routed_tokens += routing.expert_tokens.back();
  }
  const std::int64_t near = setup.ep_in_domain;
  const std::int64_t domains = members / near;
  routing.between_domains = {destinations.copies(0, local * near, domains, tokens),
                             static_cast<std::size_t>(position / near)};
  routing.within_domain = {
      destinations.copies(position / near * near * local, local, near, tokens * real(domains)),
      static_cast<std::size_t>(position % near)};
  return routing;
}

std::shared_ptr<const PairSizes> pair_sizes_of(const TokenRoutes::Hop& hop, double token_bytes,
                                               bool returning) {
  if (std::ranges::adjacent_find(hop.to_member, std::not_equal_to()) == hop.to_member.end()) {
    return nullptr;
  }
  PairSizes sizes;
  for (const double sender_share : hop.to_member) {
    for (const double receiver_share : hop.to_member) {
      sizes.bytes.push_back(
          checked_bytes(std::round((returning ? sender_share : receiver_share) * token_bytes)));
    }
  }
  return std::make_shared<const PairSizes>(std::move(sizes));
}

}  // namespace rankcast::generator
