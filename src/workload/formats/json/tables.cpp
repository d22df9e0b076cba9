#include "workload/formats/json/tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/io/json_value.h"
#include "base/text.h"

namespace rankcast::trace_json {

/// Ranges let a short file ask for any amount of memory.
void Tables::spend(std::size_t entries) {
  constexpr std::size_t most_entries = std::size_t{1} << 26;
  entries_ += entries;
  if (entries_ > most_entries) {
    refuse(spec_.path,
           fmt::format("its groups and rank sets hold more than {} ranks in all", most_entries),
           "check the ranges and offsets of the communicators");
  }
}

std::vector<Rank> Tables::read_ranks(const JsonValue& value) {
  std::vector<Rank> ranks;
  value.for_one_or_each([&](const JsonValue& item) {
    if (!item.is_text()) {
      ranks.emplace_back(item.integer(0, max_ranks - 1));
    } else if (!append_rank_ranges(item.text(), ranks)) {
      item.expect(fmt::format(R"(ranks below {}, such as 3, "0-7" or "0-56:8" for every eighth)",
                              max_ranks));
    }
  });
  if (ranks.empty()) {
    value.expect("at least one rank");
  }
  spend(ranks.size());
  return ranks;
}

void Tables::define_communicator(const JsonValue& communicator) {
  const JsonValue id = communicator.at("group_id");
  const std::string name = id.name();
  if (name.empty() || families_.contains(name)) {
    id.expect("a number or name that no other communicator has");
  }
  const std::vector<Rank> members = read_ranks(communicator.at("involvedNPUs"));
  const auto define = [&](const std::string& own_name, Rank offset) {
    std::vector<Rank> shifted;
    shifted.reserve(members.size());
    for (const Rank member : members) {
      shifted.emplace_back(member.index() + offset.index());
      ranks_in_groups = std::max(ranks_in_groups, shifted.back().index() + 1);
    }
    return groups_.define(own_name, std::move(shifted), spec_.path);
  };
  const auto offsets = communicator.find("offsets");
  if (!offsets) {
    define(name, Rank(0));
    return;
  }
  const std::vector<Rank> shifts = read_ranks(*offsets);
  spend(shifts.size() * members.size());
  std::vector<GroupId>& family = families_[name];
  for (const Rank offset : shifts) {
    family.push_back(define(fmt::format("{}.{}", name, family.size()), offset));
  }
  if (ranks_in_groups > max_ranks) {
    offsets->expect(fmt::format("offsets that keep every rank below {}", max_ranks));
  }
}

std::uint32_t Tables::rank_set(const JsonValue& ranks) {
  const auto [entry, is_new] = rank_sets_.try_emplace(ranks.printed());
  if (is_new) {
    entry->second = add_rank_set(read_ranks(ranks));
    if (const auto twice = spec_.rank_sets[entry->second].repeated()) {
      ranks.expect(fmt::format("rank {} only once", twice->index()));
    }
  }
  return entry->second;
}

std::uint32_t Tables::add_rank_set(const std::vector<Rank>& ranks) {
  spec_.rank_sets.push_back(RankLookup::of_positions(ranks));
  ranks_named = std::max(ranks_named, std::ranges::max(ranks).index() + 1);
  return static_cast<std::uint32_t>(spec_.rank_sets.size() - 1);
}

std::uint32_t Tables::members_of(std::uint32_t group_list) {
  const auto [entry, is_new] = member_sets_.try_emplace(group_list);
  if (is_new) {
    std::vector<Rank> members;
    for (const auto& [member, position] : spec_.group_lists[group_list].position_of.entries()) {
      if (members.empty() || members.back() != member) {
        members.push_back(member);
      }
    }
    entry->second = add_rank_set(members);
  }
  return entry->second;
}

std::uint32_t Tables::group_list(const JsonValue& names) {
  std::string key;
  names.for_one_or_each([&](const JsonValue& item) { key.append(item.name()).push_back('\0'); });
  const auto [entry, is_new] = group_lists_.try_emplace(key, unstated);
  using namespace std::string_view_literals;
  if (!is_new || key.empty() ||
      (key == "0\0"sv && !groups_.is_defined("0") && !families_.contains("0"))) {
    return entry->second;
  }
  std::vector<GroupId> groups;
  names.for_one_or_each([&](const JsonValue& item) {
    const std::string name = item.name();
    if (const auto family = families_.find(name); family != families_.end()) {
      groups.insert(groups.end(), family->second.begin(), family->second.end());
      spend(family->second.size());
    } else if (groups_.is_defined(name) && !group(groups_.id_of(name)).members.empty()) {
      groups.push_back(groups_.id_of(name));
    } else {
      refuse(item.place(), fmt::format("group {} is not defined", quote(name)),
             "add it to \"communicators\", or to the file that --groups names");
    }
  });
  return entry->second = group_list(std::move(groups));
}

std::uint32_t Tables::group_list(std::vector<GroupId> groups) {
  std::vector<RankLookup::Entry> entries;
  for (std::uint32_t position = 0; position < groups.size(); ++position) {
    spend(group(groups[position]).members.size());
    for (const Rank member : group(groups[position]).members) {
      entries.emplace_back(member, position);
      ranks_in_groups = std::max(ranks_in_groups, member.index() + 1);
    }
  }
  spec_.group_lists.push_back({std::move(groups), RankLookup(std::move(entries))});
  return static_cast<std::uint32_t>(spec_.group_lists.size() - 1);
}

std::uint32_t Tables::peer_rule(PeerRule rule) {
  const auto [entry, is_new] = peer_rules_.try_emplace(rule, spec_.peer_rules.size());
  if (is_new) {
    for (const Rank peer : rule.listed) {
      ranks_named = std::max(ranks_named, peer.index() + 1);
    }
    spec_.peer_rules.push_back(std::move(rule));
  }
  return entry->second;
}

}  // namespace rankcast::trace_json
