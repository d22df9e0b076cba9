#include "engine/folding/link_twins.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/random.h"

namespace rankcast::engine {
namespace {

/// Links keep one colour for as long as they are told the same.
class LinkColours {
 public:
  explicit LinkColours(const Cluster& cluster) : colours_(cluster.links.size()) {
    for (std::size_t link = 0; link < colours_.size(); ++link) {
      tell(LinkId(link), none, none, cluster.links[link].bandwidth.count());
    }
  }

  void tell(LinkId link, std::uint32_t user, std::uint32_t use, std::int64_t amount) {
    std::uint32_t& colour = colours_[link.index()];
    const Step step{colour, user, use, amount};
    auto& [recent, result] = recent_[colour % recent_.size()];
    if (result == 0 || recent != step) {
      recent = step;
      result = next_.try_emplace(step, next_.size() + 1).first->second;
    }
    colour = result;
  }

  [[nodiscard]] std::vector<LinkId> twins() const {
    std::vector<LinkId> lowest(next_.size() + 1);
    std::vector<LinkId> twins;
    twins.reserve(colours_.size());
    for (const std::uint32_t colour : colours_) {
      lowest[colour] = std::min(lowest[colour], LinkId(twins.size()));
      twins.push_back(lowest[colour]);
    }
    return twins;
  }

 private:
  using Step = std::array<std::int64_t, 4>;
  struct StepHash {
    std::size_t operator()(const Step& step) const {
      return keyed_random(step[0] ^ step[1] << 32, step[2] << 32 ^ step[3]);
    }
  };

  std::vector<std::uint32_t> colours_;
  tsl::robin_map<Step, std::uint32_t, StepHash> next_;
  /// The latest steps from some colours, since links in a row are mostly told the same.
  std::array<std::pair<Step, std::uint32_t>, 61> recent_{};
};

template <typename ClassOf>
std::vector<std::uint32_t> class_by_class(std::size_t count, const ClassOf& class_of) {
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, class_of);
  return order;
}

}  // namespace

std::vector<LinkId> find_link_twins(const Survey& survey, const Twins& twins) {
  LinkColours colours(survey.run.cluster);
  const auto group_class = [&](std::uint32_t group) { return twins.of_group[group].index(); };
  for (const std::uint32_t group : class_by_class(twins.of_group.size(), group_class)) {
    const std::vector<TimedCall>& calls = survey.traffic.groups[group].calls;
    for (std::uint32_t call = 0; call < calls.size(); ++call) {
      for (const LinkLoad& load : calls[call].loads) {
        colours.tell(load.link, group_class(group), call, load.bytes.count());
      }
    }
  }
  const auto pair_class = [&](std::uint32_t pair) {
    return std::pair(twins.of_rank[survey.pairs[pair].from.index()].index(),
                     twins.of_rank[survey.pairs[pair].to.index()].index());
  };
  for (const std::uint32_t pair : class_by_class(survey.pairs.size(), pair_class)) {
    if (const RouteId route = survey.pairs[pair].route; route.valid()) {
      const auto [from, to] = pair_class(pair);
      for (const LinkId link : survey.traffic.routes.links(route)) {
        colours.tell(link, from, to, -1);
      }
    }
  }
  return colours.twins();
}

}  // namespace rankcast::engine
