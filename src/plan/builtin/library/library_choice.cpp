#include "plan/builtin/library/library_choice.h"

#include <fmt/core.h>

#include "cluster/builder.h"
#include "plan/builtin/library/library_specs.h"

namespace rankcast::collectives {
namespace {

/// NVLS adds types of 16 to 64 bits, and compares all of those but float and double. An average is
/// a scaled sum, which it lacks. A call of no known type is taken to be in 16 bits.
bool has_nvls_kernel(const Request& request) {
  using enum NumberType;
  const NumberType type = request.element_type.value_or(bf16);
  const ReduceOperator op = request.reduce_operator;
  const bool compares = op == ReduceOperator::min || op == ReduceOperator::max;
  return request.collective == Collective::all_gather ||
         (bits_of(type) >= 16 && (op == ReduceOperator::sum ||
                                  (compares && type != tf32 && type != fp32 && type != fp64)));
}

}  // namespace

LibraryChooser::LibraryChooser(const Cluster& cluster, const SelectorOptions& options,
                               Warnings& warnings)
    : nvls_enabled_(options.library_nvls), warnings_(warnings) {
  const bool follows_nodes = !cluster.library || cluster.dimensions.empty() ||
                             cluster.dimensions == dimensions_of_nodes(cluster);
  if (!follows_nodes) {
    warnings.add(
        "the cluster's dimensions are not its nodes, so the built-in algorithms run in place of "
        "its library's");
  } else if (cluster.library) {
    library_ = cluster.library.get();
    filter_.restrict({library_->algorithms, library_->protocols}, cluster.name + ": algorithms",
                     cluster.name + ": protocols");
  } else if ((options.algorithm && options.algorithm->library) ||
             !options.library_algorithms.empty() || !options.library_protocols.empty()) {
    warnings.add(
        "the cluster has no `library` section, so NCCL's algorithms and protocols do not apply, "
        "and the default runs");
  }
  filter_.restrict({options.library_algorithms, options.library_protocols}, "NCCL_ALGO",
                   "NCCL_PROTO");
}

bool LibraryChooser::serves(const Algorithm& algorithm) const {
  return library_ != nullptr && !algorithm.hierarchical &&
         algorithm.levels.front().method == Method::automatic;
}

PlanSpec LibraryChooser::choose(const GroupTopology& topology, const Algorithm& algorithm,
                                const Request& request) const {
  using enum Collective;
  const Collective collective = request.collective;
  const Bytes whole_buffer = request.whole_buffer;
  if (collective == barrier) {
    // The library has none. Frameworks use a tiny all-reduce, which takes as many rounds as this.
    return {.collective = barrier, .levels = {{Method::bruck}}};
  }
  if (collective == alltoall || collective == gather || collective == scatter ||
      collective == sendrecv) {
    return library_exchange(*library_, topology, collective, whole_buffer);
  }
  LibraryFilter filter = filter_;
  filter.restrict(algorithm.library.value_or(LibraryRestriction{}), "--algorithm", "--algorithm");
  Communicator communicator = communicator_of(*library_, topology);
  communicator.reducing_switch =
      communicator.reducing_switch && nvls_enabled_ && has_nvls_kernel(request);
  std::optional<LibraryPick> pick = pick_as_nccl(communicator, collective, whole_buffer, filter);
  if (!pick) {
    filter.restrict({"ring", ""}, "", "");
    pick = pick_as_nccl(communicator, collective, whole_buffer, filter);
    warnings_.add(
        fmt::format("none of the allowed NCCL algorithms and protocols can run {} on some groups, "
                    "so ring ran instead",
                    name_of(collective)));
  }
  return library_collective(*library_, topology, pick.value_or(LibraryPick{}), collective,
                            whole_buffer);
}

}  // namespace rankcast::collectives
