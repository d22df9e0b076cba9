#include "plan/formats/chakra/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "plan/formats/chakra/graph.h"
#include "plan/formats/msccl/document.h"
#include "plan/steps.h"

namespace rankcast::chakra_plan {
namespace {

using Pair = std::pair<std::uint32_t, std::uint32_t>;

bool is_message(const Task& task) { return task.type != EtNodeType::compute; }

/// Calls visit(pair, task) for each send and receive.
template <typename Visit>
void for_each_message(const Graph& graph, const Visit& visit) {
  for (std::uint32_t rank = 0; rank < graph.ranks.size(); ++rank) {
    for (const Task& task : graph.ranks[rank].tasks) {
      if (is_message(task)) {
        visit(task.type == EtNodeType::send ? Pair{rank, task.peer} : Pair{task.peer, rank}, task);
      }
    }
  }
}

/// A send and a receive match if their pair, tag and size do, and equal ones pair up in order. With
/// `one_owner`, messages between different chains also get different channels.
std::map<const Task*, std::uint32_t> channels_of(const Graph& graph, bool one_owner) {
  using Key = std::tuple<Pair, std::int64_t, std::int64_t>;
  std::map<Key, std::array<std::vector<const Task*>, 2>> matches;
  for_each_message(graph, [&](Pair pair, const Task& task) {
    matches[{pair, task.tag, task.bytes.value_or(0)}][task.type == EtNodeType::send ? 0 : 1]
        .push_back(&task);
  });
  constexpr std::int64_t most_channels = 128;
  std::map<const Task*, std::uint32_t> channel_of;
  std::map<Pair, std::set<std::uint32_t>> taken;
  for (const auto& [key, sides] : matches) {
    std::set<std::uint32_t>& used = taken[std::get<0>(key)];
    std::map<Pair, std::uint32_t> by_chains;
    for (std::size_t number = 0; number < std::max(sides[0].size(), sides[1].size()); ++number) {
      const auto chain = [&](const std::vector<const Task*>& side) {
        return one_owner && !side.empty() ? side[std::min(number, side.size() - 1)]->chain : 0;
      };
      const auto [entry, is_new] = by_chains.try_emplace({chain(sides[0]), chain(sides[1])});
      if (is_new) {
        const std::int64_t tag = std::get<1>(key);
        const bool keeps_tag = tag >= 0 && tag < most_channels && !used.contains(tag);
        entry->second = keeps_tag ? tag : (used.empty() ? 0 : *used.rbegin() + 1);
        used.insert(entry->second);
      }
      for (const std::vector<const Task*>& side : sides) {
        if (number < side.size()) {
          channel_of[side[number]] = entry->second;
        }
      }
    }
  }
  return channel_of;
}

/// How message sizes become chunks. With neither member set they stay as recorded.
struct Scaling {
  bool symbolic = false;
  std::int64_t chunk_bytes = 0;

  [[nodiscard]] std::int64_t chunks_of(const Task& task) const {
    return symbolic ? *task.chunks : (chunk_bytes > 0 ? *task.bytes / chunk_bytes : 0);
  }
};

plan::Step step_of(const Task& task, const RankGraph& rank, std::uint32_t channel,
                   Scaling scaling) {
  const plan::Operand data = plan::input(0);
  if (!is_message(task)) {
    const Task* parent = task.parents.size() == 1 ? &rank.tasks[task.parents[0]] : nullptr;
    if (parent != nullptr && parent->type == EtNodeType::receive &&
        scaling.chunks_of(*parent) > 0) {
      return plan::reduce(data, data, scaling.chunks_of(*parent));
    }
    const auto micros = static_cast<std::int64_t>(task.duration_micros);
    return plan::delay(std::max(microseconds(micros), nanoseconds(1)));
  }
  const plan::Operand peer = plan::connection(task.peer, channel);
  const std::int64_t chunks = scaling.chunks_of(task);
  plan::Step step = task.type == EtNodeType::send
                        ? plan::send(data, peer, std::max<std::int64_t>(chunks, 1))
                        : plan::receive(peer, data, std::max<std::int64_t>(chunks, 1));
  if (chunks == 0) {
    std::get<plan::Move>(step.action).fixed_bytes = Bytes(*task.bytes);
  }
  return step;
}

plan::Plan plan_of(const Graph& graph, const std::string& path, Scaling scaling, bool one_owner) {
  plan::Plan plan{.name = graph.name, .source = path, .in_place = true, .has_addresses = false};
  plan.members = graph.ranks.size();
  plan.collective =
      parse_collective(find_text(graph.metadata, "collective")).value_or(Collective::custom);
  std::map<const Task*, std::uint32_t> channel_of = channels_of(graph, one_owner);
  for (const RankGraph& rank : graph.ranks) {
    plan.role_of.push_back(plan.roles.size());
    plan::Role& role = plan.roles.emplace_back();
    role.lanes.resize(rank.chains);
    for (const Task& task : rank.tasks) {
      plan::Step& step = role.lanes[task.chain].steps.emplace_back(
          step_of(task, rank, channel_of[&task], scaling));
      step.origin = static_cast<std::uint32_t>(task.id);
      for (const std::uint32_t parent : task.parents) {
        if (rank.tasks[parent].chain != task.chain) {
          step.after.push_back({rank.tasks[parent].chain, rank.tasks[parent].position});
        }
      }
    }
  }
  return plan;
}

/// Whether the two have the same number of messages between each pair of ranks.
bool describes(const msccl::Document& document, const Graph& graph) {
  std::map<Pair, std::int64_t> surplus;
  for_each_message(graph, [&](Pair pair, const Task& /*task*/) { ++surplus[pair]; });
  for (std::uint32_t rank = 0; rank < document.gpus.size(); ++rank) {
    for (const msccl::Block& block : document.gpus[rank].blocks) {
      for (const msccl::Instruction& step : block.steps) {
        surplus[{rank, block.send}] -= traits_of(step.type).sends ? 1 : 0;
        surplus[{block.receive, rank}] -= traits_of(step.type).receives ? 1 : 0;
      }
    }
  }
  return document.gpus.size() == graph.ranks.size() &&
         std::ranges::all_of(surplus, [](const auto& entry) { return entry.second == 0; });
}

bool all_have(const Graph& graph, std::optional<std::int64_t> Task::* field) {
  bool all = true;
  for_each_message(
      graph, [&](Pair /*pair*/, const Task& task) { all = all && (task.*field).has_value(); });
  return all;
}

/// total_chunk_cnt counts the input where the XML declared one, which in an all-gather is a shard.
std::int64_t whole_chunks(const Graph& graph, Collective collective) {
  std::int64_t received = 0;
  for (const Task& task : graph.ranks[0].tasks) {
    received += task.type == EtNodeType::receive ? *task.chunks : 0;
  }
  const bool counts_shard = collective == Collective::all_gather && received >= *graph.total_chunks;
  return *graph.total_chunks * (counts_shard ? std::ssize(graph.ranks) : 1);
}

bool is_symbolic(const Graph& graph) {
  return graph.total_chunks && all_have(graph, &Task::chunks);
}

plan::PlanFile from_nodes(const Graph& graph, const std::string& path) {
  constexpr std::int64_t most_chunks = 1 << 30;
  Scaling scaling{.symbolic = is_symbolic(graph)};
  if (!scaling.symbolic && !all_have(graph, &Task::bytes)) {
    refuse(path,
           "some of its messages have neither a comm_size nor a msg_chunk_cnt and total_chunk_cnt",
           "give every message the same kind of size");
  }
  const std::int64_t written_for = find_integer(graph.metadata, "coll_size").value_or(0);
  if (!scaling.symbolic && written_for > 0) {
    std::int64_t largest = scaling.chunk_bytes = written_for;
    for_each_message(graph, [&](Pair /*pair*/, const Task& task) {
      scaling.chunk_bytes = std::gcd(scaling.chunk_bytes, *task.bytes);
      largest = std::max(largest, *task.bytes);
    });
    scaling.chunk_bytes = largest / scaling.chunk_bytes > most_chunks ? 0 : scaling.chunk_bytes;
  }
  plan::PlanFile file{plan_of(graph, path, scaling, /*one_owner=*/true), "Chakra ET"};
  if (scaling.symbolic) {
    file.plan.chunks = std::min(most_chunks, whole_chunks(graph, file.plan.collective));
  } else if (scaling.chunk_bytes > 0) {
    file.plan.chunks = written_for / scaling.chunk_bytes;
  } else {
    file.warnings.push_back(path +
                            ": it does not say which size it was written for, so its messages keep "
                            "their recorded sizes whatever the size of the collective");
  }
  file.plan.root = std::clamp<std::int64_t>(find_integer(graph.metadata, "root").value_or(0), 0,
                                            file.plan.members - 1);
  return file;
}

/// ASTRA-sim runs the nodes, so a proof of the XML must not hide that they cannot finish.
bool nodes_can_finish(const Graph& graph, const std::string& path) {
  return !(is_symbolic(graph) || all_have(graph, &Task::bytes)) ||
         plan::verify(from_nodes(graph, path).plan).correct();
}

}  // namespace

plan::PlanFile read_plan(const std::string& path) {
  Graph graph = read_graph(path);
  for (RankGraph& rank : graph.ranks) {
    for (Task& task : rank.tasks) {
      task.bytes = task.empty ? 0 : task.bytes;
    }
  }
  const std::string_view xml = find_text(graph.metadata, "input_file");
  if (xml.find("<algo") == std::string_view::npos) {
    return from_nodes(graph, path);
  }
  msccl::Document document = msccl::parse_xml(xml, graph.ranks[0].path + " (input_file)");
  if (!describes(document, graph) || !nodes_can_finish(graph, path)) {
    plan::PlanFile file = from_nodes(graph, path);
    file.warnings.push_back(
        path + ": its nodes differ from the XML in its metadata, and the nodes are used");
    return file;
  }
  document.path = path;
  plan::PlanFile file = to_plan(document);
  file.format = "Chakra ET, with its MSCCL XML";
  file.loader_most_bytes = Bytes();  // ASTRA-sim has no buffers that could fill up.
  return file;
}

plan::Plan read_recorded_plan(const std::string& path) {
  const Graph graph = read_graph(path);
  if (!all_have(graph, &Task::bytes)) {
    refuse(
        path, "its messages have no comm_size, and ASTRA-sim runs only plans with sizes",
        "give it one with 'rankcast plan convert PLAN OUT.et --size SIZE', or use 'rankcast run'");
  }
  plan::Plan plan = plan_of(graph, path, {}, /*one_owner=*/false);
  for (plan::Role& role : plan.roles) {
    for (plan::Lane& lane : role.lanes) {
      for (plan::Step& step : lane.steps) {
        if (auto* move = std::get_if<plan::Move>(&step.action)) {
          move->until_arrival = true;
        }
      }
    }
  }
  return plan;
}

}  // namespace rankcast::chakra_plan
