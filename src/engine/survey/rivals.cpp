#include "engine/survey/rivals.h"

#include <algorithm>
#include <utility>

namespace rankcast::engine {
namespace {

class RivalFinder {
 public:
  explicit RivalFinder(Survey& survey) : survey_(survey), is_hopeless_(survey.run.groups.size()) {}

  void find() {
    for (std::uint32_t group = 0; group < is_hopeless_.size(); ++group) {
      if (is_candidate(group)) {
        owner_.resize(survey_.run.cluster.links.size(), none);
        for_each_link(group, [&](LinkId link) { own(link, group); });
      }
    }
    if (owner_.empty()) {
      return;
    }
    for (std::uint32_t group = 0; group < is_hopeless_.size(); ++group) {
      add_as_rival(group);
    }
    for (const SendingPair& pair : survey_.pairs) {
      if (pair.route.valid()) {
        for (const LinkId link : survey_.traffic.routes.contended_links(pair.route)) {
          give_up(owner_[link.index()]);
        }
      }
    }
  }

 private:
  template <typename Visit>
  void for_each_link(std::uint32_t group, const Visit& visit) const {
    for (const std::span<const LinkId> links : survey_.contended_links[group]) {
      std::ranges::for_each(links, visit);
    }
  }

  [[nodiscard]] bool is_candidate(std::uint32_t group) const {
    const PlannedGroup& planned = survey_.traffic.groups[group];
    const auto has_no_more = [&](const std::vector<std::uint32_t>& collectives) {
      return collectives.size() <= planned.call_at.size();
    };
    return !planned.is_alone &&
           std::ranges::all_of(survey_.changing_links[group],
                               [](auto links) { return links.empty(); }) &&
           std::ranges::all_of(survey_.role(survey_.run.groups[group].members.front()).collectives,
                               has_no_more);
  }

  void own(LinkId link, std::uint32_t group) {
    if (const std::uint32_t other = std::exchange(owner_[link.index()], group);
        other != none && other != group) {
      give_up(other);
      give_up(group);
    }
  }

  void give_up(std::uint32_t group) {
    if (group != none) {
      is_hopeless_[group] = true;
      survey_.traffic.groups[group].rival_slots = 0;
    }
  }

  void add_as_rival(std::uint32_t rival) {
    std::uint32_t latest = rival;
    for_each_link(rival, [&](LinkId link) {
      const std::uint32_t group = owner_[link.index()];
      if (group == none || group == rival || is_hopeless_[group] ||
          std::exchange(latest, group) == group) {
        return;
      }
      if (const std::uint32_t slot = slot_among_members(group, GroupId(rival)); slot < 64) {
        survey_.traffic.groups[group].rival_slots |= std::uint64_t{1} << slot;
      } else {
        give_up(group);
      }
    });
  }

  /// The first slot in which a member of the group has the rival, or none.
  [[nodiscard]] std::uint32_t slot_among_members(std::uint32_t group, GroupId rival) const {
    for (const Rank rank : survey_.run.groups[group].members) {
      const std::vector<GroupId>& groups = survey_.run.rank_programs[rank.index()].groups;
      if (const auto found = std::ranges::find(groups, rival); found != groups.end()) {
        const auto slot = static_cast<std::uint32_t>(found - groups.begin());
        return survey_.role(rank).collectives[slot].empty() ? none : slot;
      }
    }
    return none;
  }

  Survey& survey_;
  std::vector<std::uint32_t> owner_;  ///< By link: a candidate that uses it.
  std::vector<bool> is_hopeless_;     ///< By group.
};

}  // namespace

void find_rivals(Survey& survey) { RivalFinder(survey).find(); }

}  // namespace rankcast::engine
