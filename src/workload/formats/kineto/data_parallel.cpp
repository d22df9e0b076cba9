#include "workload/formats/kineto/data_parallel.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "workload/formats/kineto/link.h"

namespace rankcast::kineto {
namespace {

/// A communicator whose members have one stride.
struct RegularGroup {
  const Communicator* communicator = nullptr;
  Tiling tiling;
  std::string description;
  Parallelism parallelism = Parallelism::unknown;
  bool has_transfers = false;

  [[nodiscard]] std::int64_t span() const { return tiling.stride * tiling.size; }
  [[nodiscard]] bool is_default() const {
    return description == "default_pg" || communicator->name == "0";
  }
};

using RegularGroups = std::vector<RegularGroup>;

/// Reads Megatron-LM's "EXPERT_DATA_PARALLEL_GROUP" and a device mesh's "mesh_dp_shard".
Parallelism parallelism_described_by(std::string description) {
  std::ranges::replace(description, ' ', '_');
  description = "_" + lower_case(description) + "_";
  const auto has_any = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) {
      return description.find(fmt::format("_{}_", word)) != std::string::npos;
    });
  };
  if (has_any({"data", "dp", "ddp", "edp", "fsdp", "efsdp", "hsdp", "replicate", "batch"})) {
    return Parallelism::data;
  }
  return has_any({"tensor", "tp", "etp", "expert", "ep", "pipeline", "pp", "context", "cp",
                  "sequence", "sp", "model", "embedding"})
             ? Parallelism::model
             : Parallelism::unknown;
}

/// By its description, or else by the operators that call it, or else by what it runs.
RegularGroup examine(const Communicator& communicator, Tiling tiling) {
  RegularGroup group{&communicator, tiling, communicator.description};
  Parallelism of_callers = Parallelism::unknown;
  bool only_exchanges = true;
  for (const Membership& use : communicator.uses) {
    group.has_transfers = group.has_transfers || !use.transfers.empty();
    for (const auto* nodes : {&use.collectives, &use.transfers}) {
      for (const CommNode* node : *nodes) {
        const CommFacts& facts = node->facts;
        of_callers = std::max(of_callers, facts.parallelism);
        only_exchanges =
            only_exchanges && (facts.is_transfer() || facts.collective == Collective::alltoall);
      }
    }
  }
  group.parallelism = parallelism_described_by(group.description);
  if (group.parallelism == Parallelism::unknown) {
    group.parallelism = only_exchanges && !group.is_default() ? Parallelism::model : of_callers;
  }
  return group;
}

std::string list_of(const RegularGroups& groups) {
  constexpr std::size_t most_listed = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(groups.size(), most_listed); ++i) {
    const RegularGroup& group = groups[i];
    const bool is_described = !group.description.empty() && group.description != "undefined";
    text +=
        fmt::format("{}{} ({}{}, {} apart)", i == 0 ? "" : ", ", quote(group.communicator->name),
                    is_described ? group.description + ", " : "",
                    counted(group.tiling.size, "rank"), group.tiling.stride);
  }
  return groups.empty() ? "no group of evenly spaced ranks" : text;
}

const RegularGroup& group_named(const RegularGroups& groups, const std::string& name) {
  const auto found = std::ranges::find_if(groups, [&](const RegularGroup& group) {
    return normalized_name(group.communicator->name) == normalized_name(name) ||
           normalized_name(group.description) == normalized_name(name);
  });
  if (found == groups.end()) {
    refuse("--data-parallel", "the profile has no collectives in a group " + quote(name),
           "give none, or a name; it has " + list_of(groups));
  }
  return *found;
}

/// Of several data-parallel axes, as in hybrid sharding, the outermost grows. Null if none is
/// known.
const RegularGroup* evident_group(const RegularGroups& groups) {
  const RegularGroup* best = nullptr;
  for (const RegularGroup& group : groups) {
    if (group.parallelism == Parallelism::data &&
        (best == nullptr ||
         std::pair(group.span(), group.tiling.size) > std::pair(best->span(), best->tiling.size))) {
      best = &group;
    }
  }
  return best;
}

/// Frameworks put tensor parallelism innermost, and data parallelism next to the pipeline's stages.
/// A group that fills a whole stage could be either, unless it is PyTorch's default group.
const RegularGroup* conventional_group(const RegularGroups& groups, std::int64_t world_size) {
  std::int64_t stage = world_size;
  for (const RegularGroup& group : groups) {
    if (group.has_transfers && group.tiling.stride > 1 && group.span() == world_size) {
      stage = std::min(stage, group.tiling.stride);
    }
  }
  RegularGroups doubtful;
  const RegularGroup* default_group = nullptr;
  for (const RegularGroup& group : groups) {
    if (group.parallelism != Parallelism::unknown) {
      continue;
    }
    if (group.span() == stage && group.tiling.stride > 1) {
      return &group;
    }
    if (group.is_default() || world_size == 1) {
      default_group = &group;
    } else if (group.span() == stage) {
      doubtful.push_back(group);
    }
  }
  if (!doubtful.empty()) {
    refuse("--ranks",
           "the profile does not show whether this group is data-parallel, and so grows "
           "with the job: " +
               list_of(doubtful),
           fmt::format("add --data-parallel {} if it is, or --data-parallel none to keep its size",
                       quote(doubtful.front().communicator->name)));
  }
  return stage == world_size ? default_group : nullptr;
}

}  // namespace

DataParallelism find_data_parallelism(const std::vector<Communicator>& communicators,
                                      std::int64_t world_size, const std::string& wish,
                                      Warnings& warnings) {
  RegularGroups groups;
  for (const Communicator& communicator : communicators) {
    const auto tiling = tiling_of(communicator, world_size);
    if (tiling && (tiling->size > 1 || world_size == 1)) {
      groups.push_back(examine(communicator, *tiling));
    }
  }
  DataParallelism found{.replicas = {1, world_size}};
  if (normalized_name(wish) == "none") {
    return found;
  }
  const RegularGroup* chosen = wish.empty() ? evident_group(groups) : &group_named(groups, wish);
  chosen = chosen != nullptr ? chosen : conventional_group(groups, world_size);
  if (chosen == nullptr) {
    warnings.add(
        "the profile shows no data-parallel group, so --ranks gives copies of the job that "
        "exchange no gradients; if one of its groups is to grow, name it with --data-parallel");
  } else {
    found.replicas = chosen->tiling;
  }
  const std::int64_t span = found.replicas.stride * found.replicas.size;
  for (const RegularGroup& group : groups) {
    const bool may_grow = group.parallelism != Parallelism::model ||
                          (chosen != nullptr && chosen->parallelism == Parallelism::model);
    if (may_grow && group.tiling.stride <= std::max<std::int64_t>(span - 1, 1) &&
        group.span() >= span) {
      found.growing.insert(group.communicator);
    }
  }
  return found;
}

}  // namespace rankcast::kineto
