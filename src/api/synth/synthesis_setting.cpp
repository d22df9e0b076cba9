#include "api/synth/synthesis_setting.h"

#include <fmt/core.h>

#include "api/common/inputs.h"
#include "base/text.h"
#include "cluster/builder.h"
#include "cluster/finish.h"
#include "cluster/parts.h"
#include "plan/formats/taccl/taccl.h"

namespace rankcast {
namespace {

void take_first_ranks(std::uint32_t ranks, SynthesisSetting& setting, Warnings& warnings) {
  const ClusterHandle::Built built = setting.handle.build(ranks);
  add_all(warnings, built.warnings);
  setting.cluster = built.cluster;
  if (ranks != 0 && ranks < built.cluster->gpus.size()) {
    Cluster part = *built.cluster;
    part.gpus.resize(ranks);
    part.dimensions = dimensions_of_nodes(part);
    setting.cluster = std::make_shared<const Cluster>(std::move(part));
  }
}

void prepare_taccl_topology(const SynthesisOptions& options, SynthesisSetting& setting,
                            Warnings& warnings) {
  const taccl::Topology topology = taccl::read_topology(options.taccl_topology, warnings);
  taccl::SketchFile file = options.sketch.empty()
                               ? taccl::SketchFile()
                               : taccl::read_sketch(options.sketch, topology.gpus);
  taccl::restrict_to_wiring(topology, file.sketch);
  const std::uint32_t ranks = topology.gpus * file.sketch.nodes;
  if (options.ranks.value_or(ranks) != ranks) {
    refuse("--ranks", "the TACCL files describe " + counted(ranks, "rank"), "leave out --ranks");
  }
  if (!options.cluster) {
    Cluster cluster = taccl::make_cluster(topology, file, options.taccl_topology);
    finish_cluster(cluster, warnings);
    setting.handle = ClusterHandle(std::move(cluster), {});
  }
  take_first_ranks(ranks, setting, warnings);
  setting.sketch = std::move(file.sketch);
  setting.size = topology.profiled_size * ranks;
}

void prepare_lone_sketch(const SynthesisOptions& options, SynthesisSetting& setting,
                         Warnings& warnings) {
  if (!options.cluster) {
    refuse("--sketch", "a sketch does not say what machine it is for",
           "add --taccl-topology or --cluster");
  }
  const std::uint32_t nodes = taccl::read_sketch_nodes(options.sketch);
  const auto ranks = static_cast<std::uint32_t>(setting.cluster->gpus.size());
  if (ranks % nodes != 0) {
    refuse(options.sketch,
           fmt::format("{} do not divide into {}", counted(ranks, "rank"), counted(nodes, "node")),
           "change nnodes, or the cluster");
  }
  const auto& gpus = setting.cluster->gpus;
  if (nodes > 1 && gpus.front().node == gpus.back().node && setting.cluster->library) {
    warnings.add(fmt::format("{} is for {}, but the cluster has one; add nodes={} to it",
                             options.sketch, counted(nodes, "node"), nodes));
  }
  setting.sketch = taccl::read_sketch(options.sketch, ranks / nodes).sketch;
}

}  // namespace

SynthesisSetting prepare_synthesis(const SynthesisOptions& options, Warnings& warnings) {
  SynthesisSetting setting{.handle = options.cluster.value_or(ClusterHandle()),
                           .size = mebibytes(32)};
  if (!options.taccl_topology.empty()) {
    prepare_taccl_topology(options, setting, warnings);
  } else {
    take_first_ranks(options.ranks.value_or(0), setting, warnings);
    if (!options.sketch.empty()) {
      prepare_lone_sketch(options, setting, warnings);
    }
  }
  setting.size = Bytes(options.bytes.value_or(setting.size.count()));
  if (const std::string parts = describe_separate_parts(*setting.cluster); !parts.empty()) {
    refuse(setting.cluster->name, parts, "add a link between the parts");
  }
  return setting;
}

}  // namespace rankcast
