#include "api/common/scenario.h"

#include <fmt/core.h>

#include <array>

#include "api/common/inputs.h"
#include "api/plan/plan_files.h"
#include "base/choice.h"
#include "base/io/file_guard.h"
#include "cluster/finish.h"
#include "cluster/load/load_cluster.h"
#include "cluster/transport.h"
#include "compat/astra/apply_system.h"
#include "compat/astra/formats/remote_memory.h"

namespace rankcast {
namespace {

constexpr std::array<std::string_view, 4> network_model_names{"flow", "ideal", "store-forward",
                                                              "packet"};
constexpr std::array<std::string_view, 2> compute_names{"recorded", "roofline"};

double checked_scale(double scale, const std::string& flag) {
  constexpr double largest = 1e9;
  if (!(scale >= 0 && scale <= largest)) {
    refuse(flag, fmt::format("{} is out of range", scale),
           "give a factor from 0 to 1e9, such as 0.5 for half the time");
  }
  return scale;
}

void apply_system(const astra::System& system, Scenario& scenario, Warnings& warnings) {
  add_system_plans(system, scenario.selection, warnings);
  auto cluster = std::make_shared<Cluster>(*scenario.cluster);
  astra::check_algorithms(system, *cluster);
  astra::apply_figures(system, *cluster);
  scenario.cluster = std::move(cluster);
  scenario.selection.algorithm_of = astra::algorithms_of(system);
  scenario.costs.prefer_roofline = system.roofline;
  scenario.costs.replay = system.replay_only;
}

/// Only a cluster with a transport keeps the switches and cables that pooling merges.
std::shared_ptr<const Cluster> with_default_transport(const std::string& spec,
                                                      const RankDemand& ranks) {
  Warnings repeated;
  Cluster cluster = load_unpooled_cluster({.spec = spec, .ranks = ranks}, repeated);
  cluster.transport = std::make_shared<const Transport>();
  finish_cluster(cluster, repeated);
  return std::make_shared<const Cluster>(std::move(cluster));
}

}  // namespace

bool exchanges_by_pairs(const collectives::SelectorOptions& selection) {
  using collectives::Method;
  const auto own = selection.algorithm_of.find(Collective::alltoall);
  const collectives::Algorithm algorithm = selection.algorithm.value_or(
      own == selection.algorithm_of.end() ? collectives::Algorithm() : own->second);
  const Method method = algorithm.levels.front().method;
  return !algorithm.hierarchical && method != Method::bruck && method != Method::ring &&
         method != Method::multi_ring;
}

std::string_view name_of(NetworkModel model) {
  return network_model_names[static_cast<std::size_t>(model)];
}

void add_user_plans(const SimulationOptions& options, collectives::SelectorOptions& selection,
                    Warnings& warnings) {
  for (const PlanHandle& plan : options.plans) {
    note_inputs(plan.files());
    add_all(warnings, plan.warnings());
    selection.plans.push_back(plan.shared());
  }
  selection.load_plan = [&warnings](const std::string& file) {
    if (!plan_exists(file)) {
      refuse(file, "a node's custom_comm_plan_file names this plan, which does not exist",
             "give its path from the folder of the workload's file, or an absolute one");
    }
    const PlanHandle plan = load_plan(file);
    add_all(warnings, plan.warnings());
    return plan.shared();
  };
}

Scenario prepare_scenario(const SimulationOptions& options, const RankDemand& ranks,
                          Warnings& warnings) {
  Scenario scenario;
  if (!options.network_model.empty()) {
    scenario.rules.network = static_cast<NetworkModel>(
        choose(options.network_model, network_model_names, "--network-model"));
  }
  scenario.rules.skips_steady_states = options.skip_steady_states;
  scenario.engine = choose_engine(options, scenario.rules.network);
  const ClusterHandle::Built built = options.cluster.build(ranks);
  add_all(warnings, built.warnings);
  scenario.cluster = built.cluster;
  const Transport* transport = built.cluster->transport.get();
  if (scenario.rules.network == NetworkModel::packet && transport == nullptr) {
    scenario.cluster = with_default_transport(options.cluster.spec(), ranks);
  } else if (scenario.rules.network != NetworkModel::packet && transport != nullptr &&
             !transport->lossy_cables.empty()) {
    warnings.add(built.cluster->name +
                 ": link error rates are ignored without --network-model packet");
  }
  // A spray limit is a rate, and no link that a message could wait at or a packet cross.
  if (!scenario.rules.capabilities().cuts_through && !scenario.cluster->spray_limits.empty()) {
    auto cluster = std::make_shared<Cluster>(*scenario.cluster);
    cluster->spray_limits.clear();
    scenario.cluster = std::move(cluster);
  }
  add_user_plans(options, scenario.selection, warnings);
  if (!options.system.empty()) {
    apply_system(astra::read_system(options.system, warnings), scenario, warnings);
  }
  scenario.costs.gpu = scenario.cluster->gpu_model;
  return scenario;
}

Scenario prepare_run(const RunOptions& options, const RankDemand& ranks, Warnings& warnings) {
  Scenario scenario = prepare_scenario(options, ranks, warnings);
  // ASTRA-sim takes the number of ranks from this file, so a difference is probably a mistake.
  if (const Cluster& cluster = *scenario.cluster;
      cluster.from_astra && ranks.count > 0 && ranks.count < cluster.gpus.size()) {
    warnings.add(fmt::format("{}: {} of {} NPUs are used, since the workload has no more ranks",
                             cluster.name, ranks.count, cluster.gpus.size()));
  }
  if (!options.remote_memory.empty()) {
    scenario.rules.remote_memory = astra::read_remote_memory(options.remote_memory, ranks.count);
  }
  if (!options.algorithm.empty()) {
    scenario.selection.algorithm = collectives::parse_algorithm(options.algorithm, "--algorithm");
    scenario.selection.plans.resize(options.plans.size());  // The flag beats the system file's.
  }
  CostOptions& costs = scenario.costs;
  if (!options.compute.empty()) {
    costs.prefer_roofline = choose(options.compute, compute_names, "--compute") == 1;
  }
  costs.compute_scale = checked_scale(options.compute_scale, "--compute-scale");
  costs.host_scale = checked_scale(options.host_scale, "--host-scale");
  costs.comm_scale = checked_scale(options.comm_scale, "--comm-scale");
  costs.replay = costs.replay || options.replay;
  costs.has_remote_memory = scenario.rules.remote_memory.sharing != RemoteMemory::Sharing::absent;
  return scenario;
}

}  // namespace rankcast
