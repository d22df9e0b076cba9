#include "plan/builtin/selector.h"

#include <fmt/core.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "base/random.h"
#include "base/text.h"
#include "plan/builtin/block_choice.h"
#include "plan/builtin/choice.h"
#include "plan/builtin/custom_plans.h"
#include "plan/builtin/library/library_choice.h"
#include "plan/builtin/library/library_sends.h"
#include "plan/builtin/library/library_specs.h"
#include "plan/builtin/site_windows.h"
#include "plan/builtin/symmetry.h"
#include "plan/lower.h"

namespace rankcast::collectives {
namespace {

using SharedSchedule = std::shared_ptr<const plan::Schedule>;

constexpr std::uint32_t all_dimensions = 0xffff'ffff;

/// All that the choice for an even call depends on.
struct CallKey {
  const GroupTopology* topology = nullptr;
  const plan::Plan* named_plan = nullptr;
  Bytes input;
  std::uint32_t root = 0;
  Collective collective = Collective::all_reduce;
  std::optional<NumberType> element_type;
  ReduceOperator reduce_operator = ReduceOperator::sum;

  friend bool operator==(const CallKey&, const CallKey&) = default;
};

struct CallKeyHash {
  std::size_t operator()(const CallKey& key) const {
    const auto small = std::uint64_t{key.root} << 8 | static_cast<std::uint64_t>(key.collective);
    return mix_bits(std::hash<const GroupTopology*>()(key.topology) * 0x9e37'79b9'7f4a'7c15 +
                    static_cast<std::uint64_t>(key.input.count()) + (small << 40));
  }
};

struct Choice {
  SharedPlan plan;
  Rate connection_share = Rate::max();
  std::optional<plan::Symmetry> symmetry;
};

/// A schedule, with the record that counts its calls.
struct Binding {
  SharedSchedule schedule;
  PlanUse* use = nullptr;
};

/// The sizes of an uneven all-to-all: a whole matrix, or each member's input, split evenly.
struct UnevenSizes {
  std::shared_ptr<const PairSizes> pairs;
  std::vector<Bytes> inputs;

  [[nodiscard]] bool even() const { return !pairs && inputs.empty(); }
  [[nodiscard]] Bytes largest_input(std::size_t members) const {
    Bytes largest = pairs ? Bytes() : std::ranges::max(inputs);
    for (std::size_t from = 0; pairs && from < members; ++from) {
      const auto row = std::span(pairs->bytes).subspan(from * members, members);
      largest = std::max(largest, std::accumulate(row.begin(), row.end(), Bytes()));
    }
    return largest;
  }
  friend bool operator<(const UnevenSizes& a, const UnevenSizes& b) {
    if (a.pairs && b.pairs) {
      return a.pairs != b.pairs && a.pairs->bytes < b.pairs->bytes;
    }
    return a.pairs || b.pairs ? !a.pairs : a.inputs < b.inputs;
  }
};

UnevenSizes uneven_sizes(const CollectiveCall& call) {
  UnevenSizes sizes{call.node.pair_sizes, {}};
  bool differ = false;
  for (const Node* node : call.member_nodes) {
    if (node->pair_sizes && !sizes.pairs) {
      sizes.pairs = node->pair_sizes;
    }
    differ = differ || node->bytes != call.node.bytes;
  }
  if (differ && !sizes.pairs) {
    for (const Node* node : call.member_nodes) {
      sizes.inputs.push_back(node->bytes.value_or(Bytes()));
    }
  }
  return sizes;
}

}  // namespace

Request request_of(const Node& node, std::uint32_t members) {
  return {.collective = node.collective,
          .whole_buffer = whole_buffer(node.collective, node.bytes.value_or(Bytes()), members),
          .root = has_root(node.collective) ? node.root : 0,
          .element_type = node.element_type,
          .reduce_operator = node.reduce_operator};
}

class Selector::State {
 public:
  State(const Cluster& cluster, SelectorOptions options, Warnings& warnings)
      : cluster_(cluster),
        options_(std::move(options)),
        warnings_(warnings),
        router_(cluster),
        custom_(options_, warnings),
        library_(cluster, options_, warnings),
        sends_(cluster, router_),
        windows_(cluster, router_) {
    const auto dimensions = cluster.dimensions.empty() ? 2 : std::ssize(cluster.dimensions);
    if (options_.algorithm && std::ssize(options_.algorithm->levels) > dimensions) {
      warnings.add(fmt::format(
          "{} names {}, but the cluster has {}; the rest are ignored", name_of(*options_.algorithm),
          counted(std::ssize(options_.algorithm->levels), "level"), dimensions));
    }
  }

  SharedSchedule schedule(const CollectiveCall& call) {
    const Node& node = call.node;
    const GroupTopology& topology = topology_of(call);
    const SharedPlan named =
        node.plan_file.empty() && options_.plan_of_node.empty() ? nullptr : custom_.named_by(node);
    if (node.collective == Collective::alltoall) {
      if (auto sizes = uneven_sizes(call); !sizes.even()) {
        return counted_call(bind_uneven(topology, named, std::move(sizes)), call);
      }
    }
    const CallKey key{&topology,
                      named.get(),
                      node.bytes.value_or(Bytes()),
                      has_root(node.collective) ? node.root : 0,
                      node.collective,
                      node.element_type,
                      node.reduce_operator};
    auto found = calls_.find(key);
    if (found == calls_.end()) {
      const Request request = request_of(node, topology.layout.span());
      found = calls_.emplace(key, bind(topology, choose(topology, named, request), request)).first;
    }
    return counted_call(found->second, call);
  }

  Choice choice_for(std::span<const Rank> members, const Request& request) {
    return choose(surveyed(members, mask_for(request.dimensions, members.size())), nullptr,
                  request);
  }

  [[nodiscard]] std::vector<PlanUse> uses() const { return uses_.list(); }
  plan::Path send_path(Rank from, Rank to, Bytes bytes) {
    plan::Path path = sends_.path(from, to, bytes);
    if (cluster_.sites) {
      path.rate_limit = std::min(
          path.rate_limit, windows_.limit_between(from, to, sends_.connections(from, to, bytes)));
    }
    return path;
  }

  LibrarySends& sends() { return sends_; }
  [[nodiscard]] const CustomPlans& custom() const { return custom_; }

 private:
  SharedSchedule counted_call(const Binding& binding, const CollectiveCall& call) {
    binding.use->calls += call.count;
    return windows_.apply(binding.schedule, call);
  }

  /// As in ASTRA-sim, involved_dim applies only to a collective of all ranks.
  std::uint32_t mask_for(std::optional<std::uint32_t> dimensions, std::size_t members) {
    if (!dimensions) {
      return all_dimensions;
    }
    if (cluster_.from_astra) {
      return members == cluster_.gpus.size() ? *dimensions : all_dimensions;
    }
    if (!std::exchange(warned_of_dimensions_, true)) {
      warnings_.add("involved_dim is ignored, because the cluster is not an ASTRA-sim network");
    }
    return all_dimensions;
  }

  const GroupTopology& surveyed(std::span<const Rank> members, std::uint32_t mask) {
    GroupLayout layout = select_dimensions(layout_of(cluster_, members), mask);
    if (layout.span() == 1 && members.size() > 1) {
      warnings_.add("a collective's involved_dim selects no dimension, so it moves no data");
    }
    return *topologies_.insert(survey(cluster_, router_, members, std::move(layout))).first;
  }

  const GroupTopology& topology_of(const CollectiveCall& call) {
    const auto mask = mask_for(call.node.dimensions, call.group.members.size());
    const auto group = call.group_id.index();
    if (group >= topology_of_group_.size()) {
      topology_of_group_.resize(group + 1);
    }
    const GroupTopology*& topology =
        mask == all_dimensions ? topology_of_group_[group] : topology_of_part_[{group, mask}];
    if (topology == nullptr) {
      topology = &surveyed(call.group.members, mask);
    }
    return *topology;
  }

  [[nodiscard]] Algorithm algorithm_for(Collective collective) const {
    const auto found = options_.algorithm_of.find(collective);
    return options_.algorithm.value_or(found == options_.algorithm_of.end() ? Algorithm{}
                                                                            : found->second);
  }

  SharedPlan built(const GroupLayout& layout, const PlanSpec& spec) {
    SharedPlan& plan = plans_[layout][spec];
    if (!plan) {
      plan = std::make_shared<const plan::Plan>(build_plan(layout, spec));
    }
    return plan;
  }

  Choice choose(const GroupTopology& topology, const SharedPlan& named, const Request& request) {
    const GroupLayout& layout = topology.layout;
    if (layout.span() != layout.members && !(named && named->members == layout.members)) {
      custom_.pass_over(named, request.collective, "involved_dim selects only some dimensions");
    } else if (auto plan = custom_.choose(named, request, layout.members)) {
      return {plan};
    }
    if (request.collective == Collective::custom) {
      refuse("workload", "a collective of no known kind has neither a recorded time nor a plan",
             "give it a comm_type, a duration or a plan file");
    }
    const Algorithm algorithm = algorithm_for(request.collective);
    const bool is_of_library = library_.serves(algorithm) && layout.span() > 1;
    PlanSpec spec = is_of_library ? library_.choose(topology, algorithm, request)
                                  : choose_spec(topology, algorithm, request.collective,
                                                request.whole_buffer, warnings_);
    spec.root = has_root(request.collective) ? request.root : 0;
    if (request.in_place.value_or(false) && !built(layout, spec)->in_place) {
      spec.in_place = true;
    }
    if (!is_of_library) {
      choose_blocks(topology, request.whole_buffer, spec);
    }
    return {built(layout, spec), spec.connection_share, symmetry_of(cluster_, layout, spec)};
  }

  void choose_blocks(const GroupTopology& topology, Bytes whole_buffer, PlanSpec& spec) {
    if (cluster_.library && topology.layout.span() > 1) {
      const BlockChoice choice = best_blocks(*cluster_.library, library_.filter(), topology,
                                             *built(topology.layout, spec), whole_buffer);
      spec.protocol = choice.protocol;
      spec.instances = choice.instances;
    }
  }

  [[nodiscard]] plan::Costs costs_on(const GroupTopology& topology, const Choice& choice) const {
    const GroupLayout& layout = topology.layout;
    const SoftwareCosts& software = cluster_.costs;
    plan::Costs costs{.launch = software.launch, .message_latency = software.message_latency};
    if (layout.span() == 1) {
      return costs;  // Frameworks call in place, so a group of one has nothing to copy.
    }
    costs.copy_rate = software.copy_rate;
    costs.reduce_rate = software.reduce_rate;
    costs.library = cluster_.library.get();
    costs.connection_share = choice.connection_share;
    if (costs.library == nullptr) {
      return costs;
    }
    costs.node_of = layout.node_of_members();
    costs.routes = topology.nodes.routes;
    if (const LibraryModel& library = *costs.library; library.one_thread) {
      const std::uint32_t in_node = std::ranges::max(layout.node_sizes);
      costs.least_time =
          library.host_issue *
          (library.gpus_per_host > 0 ? std::min(library.gpus_per_host, in_node) : in_node);
    }
    return costs;
  }

  Binding bind(const GroupTopology& topology, const Choice& choice, const Request& request) {
    // Only the library's costs depend on where the members lie.
    SharedSchedule& schedule = schedules_[{
        choice.plan.get(), cluster_.library ? &topology : nullptr, request.whole_buffer}];
    if (!schedule) {
      const plan::Costs costs = costs_on(topology, choice);
      const bool outlines = choice.symmetry && choice.plan->members >= options_.least_for_outline;
      schedule = std::make_shared<const plan::Schedule>(
          outlines ? plan::outlined(choice.plan, request.whole_buffer, costs, *choice.symmetry)
                   : plan::lower(*choice.plan, request.whole_buffer, costs));
    }
    return {schedule, &uses_.of(*choice.plan, request.collective, request.whole_buffer)};
  }

  Binding bind_uneven(const GroupTopology& topology, const SharedPlan& named, UnevenSizes sizes) {
    custom_.pass_over(named, Collective::alltoall, "the alltoall's sizes are uneven");
    const Algorithm algorithm = algorithm_for(Collective::alltoall);
    const auto [entry, is_new] = uneven_[&topology].try_emplace(std::move(sizes));
    if (!is_new) {
      return entry->second;
    }
    const UnevenSizes& known = entry->first;
    const std::size_t members = topology.layout.members;
    const Bytes largest = known.largest_input(members);
    const bool is_of_library = library_.serves(algorithm) && topology.layout.span() > 1;
    PlanSpec spec =
        is_of_library ? library_exchange(*cluster_.library, topology, Collective::alltoall, largest)
                      : choose_uneven_spec(topology, algorithm, warnings_);
    if (!is_of_library) {
      choose_blocks(topology, largest, spec);
    }
    const auto pair_bytes = [&](std::uint32_t from, std::uint32_t to) {
      return known.pairs
                 ? known.pairs->bytes[from * members + to]
                 : Bytes(divide_rounding_up(known.inputs[from].count(), topology.layout.span()));
    };
    const SharedPlan plan = built(topology.layout, spec);
    return entry->second = {std::make_shared<const plan::Schedule>(
                                plan::lower_uneven(*plan, pair_bytes, costs_on(topology, {plan}))),
                            &uses_.of(*plan, Collective::alltoall, largest)};
  }

  const Cluster& cluster_;
  SelectorOptions options_;
  Warnings& warnings_;
  Router router_;
  CustomPlans custom_;
  LibraryChooser library_;
  LibrarySends sends_;
  SiteWindows windows_;
  bool warned_of_dimensions_ = false;

  std::set<GroupTopology> topologies_;
  std::vector<const GroupTopology*> topology_of_group_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, const GroupTopology*> topology_of_part_;
  tsl::robin_map<CallKey, Binding, CallKeyHash> calls_;
  std::map<GroupLayout, std::map<PlanSpec, SharedPlan>> plans_;
  std::map<std::tuple<const plan::Plan*, const GroupTopology*, Bytes>, SharedSchedule> schedules_;
  std::map<const GroupTopology*, std::map<UnevenSizes, Binding>> uneven_;
  PlanUses uses_;
};

Selector::Selector(const Cluster& cluster, SelectorOptions options, Warnings& warnings)
    : state_(std::make_unique<State>(cluster, std::move(options), warnings)) {}

Selector::~Selector() = default;

SharedSchedule Selector::schedule(const CollectiveCall& call) { return state_->schedule(call); }

SharedPlan Selector::plan_for(std::span<const Rank> members, const Request& request) {
  return state_->choice_for(members, request).plan;
}

void Selector::find_communicators_of_sends(const Workload& workload) {
  state_->sends().find_communicators(workload);
}

void Selector::set_communicator_of_sends(std::span<const Rank> members) {
  state_->sends().set_communicator(members);
}

plan::Path Selector::send_path(Rank from, Rank to, Bytes bytes) const {
  return state_->send_path(from, to, bytes);
}

std::vector<PlanUse> Selector::uses() const { return state_->uses(); }

std::vector<UnusedPlan> Selector::unused_plans() const { return state_->custom().unused(); }

}  // namespace rankcast::collectives
