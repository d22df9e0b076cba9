#include "api/common/free_network.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <map>

#include "api/common/finish_time.h"
#include "base/choice.h"

namespace rankcast {
namespace {

constexpr std::size_t most_nodes_run_twice = 20'000'000;

struct Abandoned : std::exception {};

/// A receive that is simulated stays so, and ends when its replayed send does.
std::shared_ptr<const std::vector<Time>> costs_without_network(const RankProgram& rank_program) {
  auto costs = std::make_shared<std::vector<Time>>(*rank_program.costs);
  for (std::size_t index = 0; index < costs->size(); ++index) {
    const NodeKind kind = rank_program.program->nodes[index].kind;
    if (kind == NodeKind::collective || kind == NodeKind::send ||
        (kind == NodeKind::receive && (*costs)[index] != no_time)) {
      (*costs)[index] = Time();
    }
  }
  return costs;
}

bool wants_free_network(const Simulation& simulation, const OutputOptions& options) {
  constexpr std::array<std::string_view, 3> names{"auto", "always", "never"};
  const std::string_view wish = options.free_network.empty()
                                    ? "auto"
                                    : names[choose(options.free_network, names, "--free-network")];
  std::size_t nodes = 0;
  for (const RankProgram& rank_program : simulation.rank_programs) {
    nodes += rank_program.program->nodes.size();
  }
  return wish == "always" || (wish == "auto" && nodes <= most_nodes_run_twice);
}

std::optional<Time> free_network_finish(const Simulation& simulation,
                                        const SimulationOptions& options) {
  std::vector<RankProgram> rank_programs(simulation.rank_programs.begin(),
                                         simulation.rank_programs.end());
  std::map<std::pair<const void*, const void*>, std::shared_ptr<const std::vector<Time>>> shared;
  for (RankProgram& rank_program : rank_programs) {
    auto& costs = shared[{rank_program.program.get(), rank_program.costs.get()}];
    if (!costs) {
      costs = costs_without_network(rank_program);
    }
    rank_program.costs = costs;
  }
  Simulation free = simulation;
  free.rank_programs = rank_programs;
  free.rules.receive_handshake = Bytes();
  free.rules.overlap_slowdown = 0;
  free.rules.multiprocessors = 0;

  try {
    return finish_of(free, options);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::wrong_input) {
      throw;
    }
    return std::nullopt;
  }
}

}  // namespace

FreeNetworkRun::FreeNetworkRun(const Simulation& simulation, const RunOptions& options)
    : options_(options) {
  if (!wants_free_network(simulation, options)) {
    return;
  }
  // With both policies it runs in finish() where no thread can be had.
  finish_ = std::async(std::launch::async | std::launch::deferred, [this, &simulation] {
    SimulationOptions own;
    own.progress = [this](const Progress& progress) {
      share_done_ = progress.done;
      if (is_abandoned_) {
        throw Abandoned();
      }
    };
    return free_network_finish(simulation, own);
  });
}

std::optional<Time> FreeNetworkRun::finish() {
  if (!finish_.valid()) {
    return std::nullopt;
  }
  // The caller's callback may be called only on the caller's thread.
  while (finish_.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) {
    if (options_.progress) {
      options_.progress({share_done_, "simulating with a free network"});
    }
  }
  return finish_.get();
}

}  // namespace rankcast
