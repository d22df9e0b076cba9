#include "plan/formats/mscclpp/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"

namespace rankcast::mscclpp {

namespace {

/// A place costs a pass over the file, so it is found only for an error.
std::size_t position_among(const JsonValue& value, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, normalized_name(value.text()));
  return found != names.end()
             ? static_cast<std::size_t>(found - names.begin())
             : choose(value.text(), names, fmt::format("{}: {}", value.place(), value.key()));
}

}  // namespace

std::optional<JsonValue> entry_at(const JsonValue& map, std::string_view key) {
  std::optional<JsonValue> found;
  map.for_each_entry([&](const JsonValue& entry) {
    if (entry.key() == key) {
      if (found) {
        entry.refuse_repeated_key();
      }
      found = entry;
    }
  });
  return found;
}

JsonValue required(const JsonValue& map, std::string_view key) {
  const std::optional<JsonValue> entry = entry_at(map, key);
  return entry ? *entry : map.at(key);
}

plan::Buffer read_buffer(const JsonValue& value) {
  constexpr std::string_view names[] = {"i", "o", "s"};
  return static_cast<plan::Buffer>(position_among(value, names));
}

ChannelType read_channel_type(const JsonValue& value) {
  constexpr std::string_view names[] = {"memory", "port", "switch", "sm", "proxy", "nvls", "none"};
  const std::size_t index = position_among(value, names);
  return index + 1 == std::size(names) ? ChannelType::none
                                       : static_cast<ChannelType>(1 + index % 3);
}

void reject_index(const JsonValue& value, std::size_t size, std::string_view noun) {
  report_wrong(
      value.place(),
      fmt::format("{} is {}, but there {} {}", value.key(), value.name(), size == 1 ? "is" : "are",
                  counted(static_cast<std::int64_t>(size), noun)),
      "numbers count from 0, and an operation's ids are positions in its thread block's lists");
}

std::uint32_t Connector::gpu(const JsonValue& value) const {
  return entry_of(plan_.role_of, value, "gpu");
}

std::uint32_t Connector::semaphore(const Key& from_to, std::uint32_t position) {
  std::vector<std::int64_t>& semaphores = plan_.roles[std::get<1>(from_to)].semaphores;
  const auto [entry, is_new] = semaphores_.try_emplace({from_to, position}, semaphores.size());
  if (is_new) {
    semaphores.push_back(0);
  }
  return entry->second;
}

Channel Connector::connect(std::uint32_t member, const JsonValue& peer, ChannelType type) {
  const std::uint32_t other = gpu(peer);
  if (other == member) {
    report_wrong(peer.place(), fmt::format("gpu {} has a channel to itself", member),
                 "name another gpu");
  }
  const Key outward{member, other, type};
  const std::uint32_t position = opened_[outward]++;
  return {type, other, position, semaphore({other, member, type}, position),
          semaphore(outward, position)};
}

std::uint32_t Connector::group(std::uint32_t member, const JsonValue& ranks) {
  std::vector<std::uint32_t> set;
  ranks.for_each_item([&](const JsonValue& rank) { set.push_back(gpu(rank)); });
  std::ranges::sort(set);
  if (!std::ranges::binary_search(set, member) || std::ranges::adjacent_find(set) != set.end()) {
    report_wrong(ranks.place(),
                 fmt::format("a switch channel of gpu {} must list it, and no gpu twice", member),
                 "correct the ranks");
  }
  const auto [entry, is_new] = groups_.try_emplace(set, plan_.member_sets.size());
  if (is_new) {
    plan_.member_sets.push_back(set);
  }
  return entry->second;
}

}  // namespace rankcast::mscclpp
