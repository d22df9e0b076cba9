#include "compat/nccl/server/settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/text.h"

namespace rankcast::live {
namespace {

constexpr std::array<std::string_view, 5> tuned_functions{"Broadcast", "Reduce", "AllGather",
                                                          "ReduceScatter", "AllReduce"};
constexpr std::array<std::string_view, 7> nccl_algorithms{
    "Ring", "Tree", "PAT", "NVLS", "CollNetDirect", "NVLSTree", "CollNetChain"};
constexpr std::array<std::string_view, 3> nccl_protocols{"Simple", "LL", "LL128"};

/// For each tuned function, a bit for each name of a list above.
using NameSets = std::array<std::uint32_t, tuned_functions.size()>;
constexpr NameSets implemented_algorithms{0b1, 0b1, 0b11101, 0b11101, 0b1111011};
constexpr std::uint32_t ring_and_tree = 0b11;
constexpr std::uint32_t simple_protocol = 0b1;

std::vector<std::string_view> filled_parts(std::string_view text, char separator) {
  std::vector<std::string_view> parts = split(text, separator);
  std::erase(parts, "");
  return parts;
}

std::size_t spelled_position(std::string_view word, std::span<const std::string_view> names,
                             std::string_view variable) {
  const auto found = std::ranges::find(names, lower_case(word), lower_case);
  if (found == names.end()) {
    wire::reject(wire::Status::bad_usage, fmt::format("{} holds {}, which is none of {}", variable,
                                                      quote(word), fmt::join(names, ", ")));
  }
  return found - names.begin();
}

NameSets enabled_by(std::string_view value, std::span<const std::string_view> names,
                    std::string_view variable) {
  NameSets enabled;
  enabled.fill((1U << names.size()) - 1);
  for (const std::string_view part : filled_parts(value, ';')) {
    const std::vector<std::string_view> halves = filled_parts(part, ':');
    const std::string_view list = halves.size() == 2 ? halves[1] : part;
    const bool excludes = list.starts_with('^');
    std::uint32_t named = 0;
    for (const std::string_view word : filled_parts(list.substr(excludes ? 1 : 0), ',')) {
      named |= 1U << spelled_position(word, names, variable);
    }
    named ^= excludes ? (1U << names.size()) - 1 : 0;
    if (halves.size() == 2) {
      enabled.at(spelled_position(halves[0], tuned_functions, variable)) = named;
    } else if (part.data() == value.data()) {
      enabled.fill(named);
    } else {
      wire::reject(wire::Status::bad_usage,
                   fmt::format("{} holds {} without a collective, which only its first part may "
                               "leave out",
                               variable, quote(part)));
    }
  }
  return enabled;
}

/// Logging, bootstrap and error handling, and what installations and nccl-tests leave behind.
bool changes_no_time(std::string_view name) {
  constexpr std::array<std::string_view, 20> prefixes{
      "NCCL_ASYNC_ERROR",   "NCCL_BLOCKING_WAIT", "NCCL_CHECK_",     "NCCL_COMM_",
      "NCCL_CONF_FILE",     "NCCL_DEBUG",         "NCCL_GRAPH_DUMP", "NCCL_HOME",
      "NCCL_IB_RETRY",      "NCCL_IB_TIMEOUT",    "NCCL_INCLUDE",    "NCCL_LIB",
      "NCCL_OOB_",          "NCCL_RAS_",          "NCCL_ROOT",       "NCCL_SET_THREAD_NAME",
      "NCCL_SOCKET_IFNAME", "NCCL_TESTS_",        "NCCL_TOPO_DUMP",  "NCCL_VERSION"};
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace

LibrarySettings settings_in(std::string_view payload) {
  LibrarySettings settings;
  for (const std::string_view entry : filled_parts(payload, '\0')) {
    const std::string_view name = entry.substr(0, entry.find('='));
    const std::string_view value = entry.substr(name.size() + 1);
    if (name == "NCCL_ALGO") {
      settings.algorithms = value;
    } else if (name == "NCCL_PROTO") {
      settings.protocols = value;
    } else if (name == "MSCCL_XML_FILES") {
      settings.plan_files = value;
    } else if (name == "NCCL_NVLS_ENABLE") {
      settings.nvls = to_integer(trim(value)) != 0;
    } else if (!value.empty() && !changes_no_time(name)) {
      settings.unsimulated.emplace_back(name);
    }
  }
  return settings;
}

void check_spelling(const LibrarySettings& settings) {
  enabled_by(settings.protocols, nccl_protocols, "NCCL_PROTO");
  enabled_by(settings.algorithms, nccl_algorithms, "NCCL_ALGO");
}

LibrarySettings left_by(const collectives::SelectorOptions& selection, Collective collective,
                        LibrarySettings settings) {
  const auto own = selection.algorithm_of.find(collective);
  const collectives::Algorithm algorithm = selection.algorithm.value_or(
      own == selection.algorithm_of.end() ? collectives::Algorithm() : own->second);
  if (algorithm.hierarchical || algorithm.levels.front().method != collectives::Method::automatic) {
    return {};
  }
  if (algorithm.library && !algorithm.library->algorithms.empty()) {
    settings.algorithms.clear();
  }
  if (algorithm.library && !algorithm.library->protocols.empty()) {
    settings.protocols.clear();
  }
  return settings;
}

void check_choice(const LibrarySettings& settings, wire::Function function) {
  const std::string_view name = wire::name_of(function);
  const std::size_t tuned = std::ranges::find(tuned_functions, name.substr(std::size("nccl") - 1)) -
                            tuned_functions.begin();
  if (tuned == tuned_functions.size()) {
    return;
  }
  const std::uint32_t protocols =
      enabled_by(settings.protocols, nccl_protocols, "NCCL_PROTO")[tuned];
  std::uint32_t algorithms = enabled_by(settings.algorithms, nccl_algorithms, "NCCL_ALGO")[tuned] &
                             implemented_algorithms[tuned];
  if ((protocols & simple_protocol) == 0) {
    algorithms &= ring_and_tree;
  }
  if (algorithms == 0 || protocols == 0) {
    wire::reject(wire::Status::bad_usage,
                 fmt::format("NCCL_ALGO={} and NCCL_PROTO={} leave no way to run {}",
                             quote(settings.algorithms), quote(settings.protocols), name));
  }
}

}  // namespace rankcast::live
