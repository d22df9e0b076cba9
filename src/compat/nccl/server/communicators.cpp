#include "compat/nccl/server/communicators.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/ranges.h"

namespace rankcast::live {

std::string rank_list(std::span<const std::uint32_t> ranks) { return named_ranges("rank", ranks); }

std::string excuse_of(std::span<const Member* const> absent) {
  std::map<std::string, std::vector<std::uint32_t>> ranks_by_excuse;
  for (const Member* member : absent) {
    const char* excuse = "never called it";
    if (member->state == Member::State::exited) {
      excuse = "exited or died without calling it";
    } else if (member->state != Member::State::active) {
      excuse = "destroyed the communicator without calling it";
    }
    ranks_by_excuse[excuse].push_back(member->rank);
  }
  std::string text;
  for (const auto& [excuse, ranks] : ranks_by_excuse) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", and ", rank_list(ranks), excuse);
  }
  return text;
}

std::uint64_t Communicators::join(Member member, std::uint64_t token, std::int64_t ranks,
                                  std::int64_t rank) {
  const Key key{{}, {}, token};
  Gathering& gathering =
      gatherings_.try_emplace(key, Gathering{"ncclCommInitRank", {}, std::size_t(ranks)})
          .first->second;
  Member& added = members_.emplace_back(std::move(member));
  if (std::cmp_not_equal(gathering.expected, ranks)) {
    added.fault = {wire::Status::rank_clash,
                   fmt::format("rank {} says that there are {} ranks, and rank {} says {}", rank,
                               ranks, gathering.arrivals.begin()->first, gathering.expected)};
  } else if (!gathering.arrivals.try_emplace(rank, Arrival{&added}).second) {
    added.fault = {wire::Status::rank_clash, fmt::format("two callers both claim rank {}", rank)};
  }
  if (added.fault.status == wire::Status::ok) {
    form_if_complete(key);
  } else {
    for (const auto& [position, arrival] : gathering.arrivals) {
      arrival.member->fault = added.fault;
    }
    gatherings_.erase(key);
  }
  return members_.size();
}

std::uint64_t Communicators::split(Member& parent, std::int64_t colour, std::int64_t key) {
  return derive(parent, {parent.group, {}, parent.splits++}, "ncclCommSplit",
                {nullptr, colour, key});
}

std::uint64_t Communicators::shrink(Member& parent, const std::vector<std::int32_t>& excluded) {
  return derive(parent, {parent.group, excluded, parent.shrinks[excluded]++}, "ncclCommShrink", {});
}

std::uint64_t Communicators::derive(const Member& parent, const Key& key, const char* function,
                                    Arrival arrival) {
  const std::vector<std::int32_t>& excluded = std::get<1>(key);
  const std::size_t expected = members_of(parent.group).size() - excluded.size();
  arrival.member = &members_.emplace_back(Member{parent.gpu, parent.process, parent.user});
  gatherings_.try_emplace(key, Gathering{function, parent.group, expected, excluded})
      .first->second.arrivals[parent.rank] = arrival;
  form_if_complete(key);
  return members_.size();
}

void Communicators::form_if_complete(const Key& key) {
  const Gathering& gathering = gatherings_.at(key);
  if (gathering.arrivals.size() < gathering.expected) {
    return;
  }
  std::map<std::int64_t, std::vector<Arrival>> by_colour;
  for (const auto& [rank, arrival] : gathering.arrivals) {
    by_colour[arrival.colour].push_back(arrival);
  }
  for (auto& [colour, arrivals] : by_colour) {
    std::ranges::stable_sort(arrivals, {}, &Arrival::key);
    if (colour >= 0) {
      form(arrivals);
    }
  }
  gatherings_.erase(key);
}

void Communicators::form(std::span<const Arrival> arrivals) {
  std::set<Rank> gpus;
  for (const Arrival& arrival : arrivals) {
    if (const Rank gpu = arrival.member->gpu; !gpus.insert(gpu).second) {
      for (const Arrival& failed : arrivals) {
        failed.member->fault = {
            wire::Status::bad_usage,
            fmt::format("two ranks use GPU {}; call cudaSetDevice first", gpu.index())};
      }
      return;
    }
  }
  Group& group = groups_.emplace_back();
  std::vector<Member*>& members = members_of_.emplace_back();
  for (const Arrival& arrival : arrivals) {
    Member& member = *arrival.member;
    member.group = GroupId(groups_.size() - 1);
    member.rank = members.size();
    member.state = member.state == Member::State::forming ? Member::State::active : member.state;
    members.push_back(&member);
    group.members.push_back(member.gpu);
  }
}

GroupId Communicators::group_within(GroupId parent, const std::vector<std::uint32_t>& ranks) {
  if (ranks.size() == members_of(parent).size() && std::ranges::is_sorted(ranks)) {
    return parent;
  }
  const auto [entry, is_new] = groups_within_.try_emplace({parent, ranks}, groups_.size());
  if (is_new) {
    Group& group = groups_.emplace_back();
    members_of_.emplace_back();
    for (const std::uint32_t rank : ranks) {
      group.members.push_back(members_of(parent)[rank]->gpu);
    }
  }
  return entry->second;
}

Member& Communicators::member(std::uint64_t handle) {
  if (handle == 0 || handle > members_.size()) {
    wire::reject(wire::Status::bad_argument, "the communicator is not one of this run");
  }
  return members_[handle - 1];
}

std::string Communicators::name_of(GroupId group) const {
  std::vector<std::uint32_t> gpus;
  for (const Member* member : members_of(group)) {
    gpus.push_back(member->gpu.index());
  }
  return fmt::format("the communicator of GPU{} {}", gpus.size() > 1 ? "s" : "",
                     format_ranges(gpus));
}

std::size_t Communicators::count_in_use() const {
  return std::ranges::count_if(members_of_, [](const std::vector<Member*>& members) {
    return members.size() > 1 && std::ranges::any_of(members, [](const Member* member) {
             return member->state == Member::State::active;
           });
  });
}

void Communicators::end_process(pid_t process) {
  for (Member& member : members_) {
    if (member.process == process && member.state <= Member::State::active) {
      member.state = Member::State::exited;
    }
  }
}

void Communicators::list_stalls(std::vector<Stall>& stalls) const {
  for (const auto& [key, gathering] : gatherings_) {
    std::vector<std::uint32_t> present;
    std::vector<std::uint32_t> missing;
    Stall stall;
    for (std::uint32_t rank = 0; rank < gathering.expected + gathering.excluded.size(); ++rank) {
      if (gathering.arrivals.contains(rank)) {
        present.push_back(rank);
      } else if (std::ranges::count(gathering.excluded, rank) == 0) {
        missing.push_back(rank);
        stall.absent.push_back(gathering.parent.valid() ? members_of(gathering.parent)[rank]
                                                        : nullptr);
      }
    }
    stall.text = fmt::format("{} called {}", rank_list(present), gathering.function);
    stall.text +=
        gathering.parent.valid()
            ? fmt::format(" on {}, but {}", name_of(gathering.parent), excuse_of(stall.absent))
            : fmt::format(
                  ", but {} never called it with that id (one thread that starts "
                  "several ranks needs ncclGroupStart and ncclGroupEnd)",
                  rank_list(missing));
    stalls.push_back(std::move(stall));
  }
}

}  // namespace rankcast::live
