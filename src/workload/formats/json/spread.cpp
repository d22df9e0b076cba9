#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/text.h"
#include "workload/describe.h"
#include "workload/formats/json/rank_classes.h"
#include "workload/formats/json/spec.h"
#include "workload/trace_builder.h"

namespace rankcast::trace_json {
namespace {

/// Builds one trace for each class of a program's ranks, and then adapts it to each rank.
class ProgramSpreader {
 public:
  ProgramSpreader(const WorkloadSpec& workload, ProgramSpec& program, const RankLookup& ranks,
                  TraceBuilder& builder)
      : workload_(workload), program_(program), ranks_(ranks), builder_(builder) {}

  void spread(std::vector<RankTrace>& traces, Warnings& warnings) {
    std::vector<std::uint32_t> classes_of_node(program_.nodes.size());
    const std::vector<RankClass> classes = classify_ranks(workload_, program_, ranks_);
    for (const RankClass& rank_class : classes) {
      std::vector<Varying> varying;
      for (const RankClass::Member member : rank_class.nodes) {
        ++classes_of_node[member.node];
        if (const NodeSpec& spec = program_.nodes[member.node];
            spec.variations && spec.variations->by_rank()) {
          varying.push_back({&spec, spec.node.id});
        }
      }
      const RankTrace model = build(rank_class, classes.size() == 1);
      for (Varying& node : varying) {
        const auto& nodes = model.program->nodes;
        node.index = std::ranges::lower_bound(nodes, node.id, {}, &Node::id) - nodes.begin();
      }
      const auto times = tabulate(varying, &Variations::time_by_rank, model,
                                  [&](std::size_t i) { return model.recorded_of(i); });
      const auto flops = tabulate(varying, &Variations::flops_by_rank, model,
                                  [&](std::size_t i) { return model.flops_of(i).value_or(0); });
      for (const Rank rank : rank_class.ranks) {
        RankTrace& trace = traces[rank.index()];
        if (trace.program) {
          report_wrong(workload_.path, fmt::format("rank {} is in two programs", rank.index()),
                       "give each rank one program, and use Ranks on the nodes that only some run");
        }
        trace = adapt(model, rank);
        vary(rank, times, trace.recorded);
        vary(rank, flops, trace.flops);
      }
    }
    warn_of_dead_nodes(classes_of_node, warnings);
    warn_of_dead_edges(classes_of_node, warnings);
  }

 private:
  /// A node whose values differ by rank.
  struct Varying {
    const NodeSpec* spec = nullptr;  ///< Its node may have moved into the program.
    std::uint64_t id = 0;
    std::size_t index = 0;
  };

  /// One kind of value, as the ranks of a class differ in it.
  template <typename Value>
  struct RankLists {
    struct List {
      Varying node;
      std::span<const Value> values;
      bool is_by_program = false;  ///< In the order of the program's ranks, as most are.
    };
    std::vector<List> lists;
    std::vector<Value> of_model;  ///< For each node, unless there are no lists.
  };

  [[nodiscard]] std::span<const std::uint64_t> dependencies_of(const NodeSpec& spec) const {
    return std::span(program_.dependencies)
        .subspan(spec.first_dependency, spec.data_deps + spec.ctrl_deps);
  }

  /// The slots of the result hold indices of group lists and of peer rules.
  RankTrace build(const RankClass& rank_class, bool is_only_class) {
    const bool is_alone = is_only_class && workload_.programs.size() == 1;
    // To compare a program with the others costs more than many ranks could gain by it.
    constexpr std::size_t many_ranks = 8;
    if (is_alone || (is_only_class && rank_class.ranks.size() >= many_ranks)) {
      builder_.expect_one_rank();
    }
    if (is_only_class && rank_class.nodes.size() == program_.nodes.size() &&
        program_.derived.empty()) {
      builder_.adopt(std::move(program_.stated));
    }
    builder_.reserve(rank_class.nodes.size());
    for (const RankClass::Member member : rank_class.nodes) {
      const NodeSpec& spec = program_.nodes[member.node];
      const auto ids = dependencies_of(spec);
      const NodeLinks links{ids.first(spec.data_deps), ids.subspan(spec.data_deps),
                            GroupId(spec.group_list), Rank(spec.peer_rule)};
      if (spec.variations && spec.variations->by_group()) {
        builder_.add(spec.in_group(member.group_position), links);
      } else {
        builder_.add(spec.node, links);
      }
    }
    if (rank_class.nodes.size() < program_.nodes.size()) {
      add_stand_ins(rank_class);
    }
    RankTrace model = builder_.finish(
        is_alone ? workload_.path
                 : fmt::format("{} (rank {})", workload_.path, rank_class.ranks.front().index()));
    model.source = workload_.path;
    model.attributes = program_.attributes;
    return model;
  }

  /// A dependency on a node that these ranks do not run passes through to that node's own.
  void add_stand_ins(const RankClass& rank_class) {
    for (std::size_t i = nodes_by_id_.size(); i < program_.nodes.size(); ++i) {
      nodes_by_id_.emplace(program_.nodes[i].node.id, &program_.nodes[i]);
    }
    std::unordered_set<std::uint64_t> present;
    for (const RankClass::Member member : rank_class.nodes) {
      present.insert(program_.nodes[member.node].node.id);
    }
    std::vector<std::uint64_t> wanted;
    for (const RankClass::Member member : rank_class.nodes) {
      for (const std::uint64_t id : dependencies_of(program_.nodes[member.node])) {
        if (!present.contains(id) && nodes_by_id_.contains(id)) {
          wanted.push_back(id);
          ++classes_without_[{member.node, id}];
        }
      }
    }
    for (std::size_t next = 0; next < wanted.size(); ++next) {
      const auto [first, last] = nodes_by_id_.equal_range(wanted[next]);
      if (first == last || !present.insert(wanted[next]).second) {
        continue;
      }
      const std::size_t inherited = wanted.size();
      for (auto entry = first; entry != last; ++entry) {
        std::ranges::copy_if(dependencies_of(*entry->second), std::back_inserter(wanted),
                             [&](std::uint64_t id) { return nodes_by_id_.contains(id); });
      }
      builder_.add({.id = first->first, .name = first->second->node.name, .kind = NodeKind::marker},
                   {.data_deps = std::span(wanted).subspan(inherited)});
    }
  }

  void warn_of_dead_nodes(std::span<const std::uint32_t> classes_of_node,
                          Warnings& warnings) const {
    if (const auto dead = std::ranges::find(classes_of_node, 0U); dead != classes_of_node.end()) {
      warnings.add(fmt::format(
          "{}: no rank runs {}, since none of its program's Ranks is in its CommGroups",
          workload_.path, describe_node(program_.nodes[dead - classes_of_node.begin()].node)));
    }
  }

  void warn_of_dead_edges(std::span<const std::uint32_t> classes_of_node,
                          Warnings& warnings) const {
    for (const auto& [edge, classes] : classes_without_) {
      if (classes == classes_of_node[edge.first]) {
        warnings.add(fmt::format(
            "{}: {} depends on node {}, which only other ranks run; a dependency holds within one "
            "rank, so use a Send and a Receive to wait for another",
            workload_.path, describe_node(program_.nodes[edge.first].node), edge.second));
        return;
      }
    }
  }

  /// A list has one entry for all, one for each of the node's Ranks, or one for each of the
  /// program's.
  template <typename Value, typename Describe>
  const Value& entry_for(Rank rank, std::span<const Value> list, std::uint32_t rank_set,
                         const Describe& what) const {
    if (list.size() == 1) {
      return list.front();
    }
    const RankLookup& own = rank_set != unstated ? workload_.rank_sets[rank_set] : ranks_;
    const RankLookup& indexed = list.size() == own.entries().size() ? own : ranks_;
    if (list.size() != indexed.entries().size()) {
      refuse(workload_.path,
             fmt::format("{} has {} values for {}", what(), list.size(),
                         counted(std::ssize(own.entries()), "rank")),
             "give one value, or one for each rank");
    }
    return list[*indexed.find(rank)];
  }

  [[nodiscard]] Rank peer_of(Rank rank, const PeerRule& rule) const {
    const std::int64_t ranks = workload_.ranks;
    return rule.listed.empty()
               ? Rank((rank.index() + rule.offset % ranks + ranks) % ranks)
               : entry_for<Rank>(rank, rule.listed, rule.rank_set, [] { return "a node's Peer"; });
  }

  template <typename Value, typename OfModel>
  RankLists<Value> tabulate(std::span<const Varying> varying,
                            std::vector<Value> Variations::* field, const RankTrace& model,
                            const OfModel& of_model) const {
    RankLists<Value> table;
    for (const Varying& node : varying) {
      if (const std::vector<Value>& list = (*node.spec->variations).*field; !list.empty()) {
        table.lists.push_back(
            {node, list,
             node.spec->rank_set == unstated && list.size() == ranks_.entries().size()});
      }
    }
    for (std::size_t i = 0; !table.lists.empty() && i < model.program->nodes.size(); ++i) {
      table.of_model.push_back(of_model(i));
    }
    return table;
  }

  /// Replaces `values` if the rank's entry in any list differs from the model's.
  template <typename Value>
  void vary(Rank rank, const RankLists<Value>& table,
            std::shared_ptr<const std::vector<Value>>& values) const {
    const std::uint32_t position = *ranks_.find(rank);
    std::vector<Value> own;
    for (const auto& [node, list, is_by_program] : table.lists) {
      const Value value = is_by_program
                              ? list[position]
                              : entry_for(rank, list, node.spec->rank_set,
                                          [id = node.id] { return describe_node(id, ""); });
      if (own.empty() && value != table.of_model[node.index]) {
        own = table.of_model;
      }
      if (!own.empty()) {
        own[node.index] = value;
      }
    }
    if (!own.empty()) {
      values = std::make_shared<const std::vector<Value>>(std::move(own));
    }
  }

  [[nodiscard]] RankTrace adapt(const RankTrace& model, Rank rank) const {
    RankTrace trace = model;
    for (GroupId& group : trace.groups) {
      const GroupList* list = group.valid() ? &workload_.group_lists[group.index()] : nullptr;
      group = list != nullptr ? list->groups[*list->position_of.find(rank)] : workload_.world;
    }
    for (Rank& peer : trace.peers) {
      peer = peer_of(rank, workload_.peer_rules[peer.index()]);
    }
    if (!program_.start.empty()) {
      trace.start =
          entry_for<Time>(rank, program_.start, unstated, [] { return "a program's StartTime"; });
    }
    return trace;
  }

  const WorkloadSpec& workload_;
  ProgramSpec& program_;
  const RankLookup& ranks_;
  TraceBuilder& builder_;
  std::multimap<std::uint64_t, const NodeSpec*> nodes_by_id_;
  /// By a node's index and the id that it depends on.
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> classes_without_;
};

}  // namespace

Node NodeSpec::in_group(std::uint32_t position) const {
  Node result = node;
  const auto choose = [&](const auto& list, auto& field) {
    if (!list.empty()) {
      field = list[position];
    }
  };
  if (variations) {
    choose(variations->time_by_group, result.recorded);
    choose(variations->bytes_by_group, result.bytes);
    choose(variations->pairs_by_group, result.pair_sizes);
  }
  return result;
}

std::vector<RankTrace> spread_over_ranks(WorkloadSpec spec, Warnings& warnings) {
  std::vector<RankLookup::Entry> everyone;
  everyone.reserve(spec.ranks);
  for (std::uint32_t rank = 0; rank < spec.ranks; ++rank) {
    everyone.emplace_back(rank, rank);
  }
  const RankLookup all_ranks(std::move(everyone));
  std::vector<RankTrace> traces(spec.ranks);
  TraceBuilder builder;
  for (ProgramSpec& program : spec.programs) {
    const RankLookup& ranks =
        program.rank_set != unstated ? spec.rank_sets[program.rank_set] : all_ranks;
    ProgramSpreader(spec, program, ranks, builder).spread(traces, warnings);
    program = ProgramSpec();
  }
  builder.report(warnings);
  const RankTrace idle{.program = std::make_shared<const Program>(), .source = spec.path};
  std::ranges::replace_if(traces, [](const RankTrace& trace) { return !trace.program; }, idle);
  return traces;
}

}  // namespace rankcast::trace_json
