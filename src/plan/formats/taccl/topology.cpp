#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/io/config.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "plan/formats/taccl/taccl.h"

namespace rankcast::taccl {
namespace {

constexpr double highest_cost = 1e12;

/// "DGX2_32KB" was profiled with 32 KiB.
std::optional<Bytes> size_in_name(const std::string& name) {
  std::string suffix = lower_case(name.substr(name.find_last_of("_-") + 1));
  if (suffix.size() < 3 || !suffix.ends_with('b')) {
    return std::nullopt;
  }
  const auto power = std::string_view("kmg").find(suffix[suffix.size() - 2]);
  const auto count = to_integer(suffix.substr(0, suffix.size() - 2));
  if (power == std::string_view::npos || !count || *count < 1 || *count > 1'000'000) {
    return std::nullopt;
  }
  return Bytes(*count << (10 * (power + 1)));
}

/// Turns the file's costs into cables.
struct CostUnits {
  Bytes size;
  double microseconds = 1;

  [[nodiscard]] Cable cable(const Config& alpha, const Config& beta, double copies = 1) const {
    const double seconds = beta.number(1e-9, highest_cost) * microseconds * 1e-6;
    const double rate = static_cast<double>(size.count()) * copies / seconds;
    const Cable cable{Rate(std::llround(std::min(rate, 1e18))),
                      round_to_time(alpha.number(0, highest_cost) * microseconds * 1e6)};
    check_cable(cable, beta.place);
    return cable;
  }
};

CostUnits infer_units(const Config& file, const std::string& name, const std::string& path,
                      Warnings& warnings) {
  const Config* stated_size = file.find("size");
  const Config* stated_unit = file.find("time_unit");
  const auto size = stated_size != nullptr ? stated_size->size() : size_in_name(name);
  CostUnits units{size.value_or(mebibytes(1)),
                  stated_unit != nullptr ? to_nanoseconds(stated_unit->time()) / 1e3 : 1};
  // TACCL rounds costs to integers, so its users scale them up by a power of ten.
  while (stated_unit == nullptr &&
         file.at("alpha").number(0, highest_cost) * units.microseconds > 2) {
    units.microseconds /= 10;
  }
  if ((stated_unit == nullptr && units.microseconds != 1) || !size) {
    warnings.add(fmt::format(
        "{}: the file has no units; its costs are taken to be for {}, in steps of {}; state them "
        "with the keys size and time_unit",
        path, format_size(units.size), format_time(round_to_time(units.microseconds * 1e6))));
  }
  return units;
}

void read_link_matrices(const Config& file, const CostUnits& units, Topology& topology) {
  const auto entry = [&](std::string_view key, std::uint32_t to,
                         std::uint32_t from) -> const Config& {
    const Config& matrix = file.at(key);
    if (matrix.items().size() != topology.gpus ||
        matrix.items()[to].items().size() != topology.gpus) {
      refuse(matrix.place,
             fmt::format("{} is not {} by {}", quote(key), topology.gpus, topology.gpus),
             "give a row for each receiver and a column for each sender");
    }
    return matrix.items()[to].items()[from];
  };
  for (std::uint32_t to = 0; to < topology.gpus; ++to) {
    for (std::uint32_t from = 0; from < topology.gpus; ++from) {
      if (const auto copies = entry("links", to, from).integer(0, 1024); copies > 0 && from != to) {
        topology.links[{from, to}] =
            units.cable(file.at("alpha"), entry("betas", to, from), static_cast<double>(copies));
      }
    }
  }
}

/// One class of link joins all pairs. Two classes on eight GPUs are the cube mesh of an NDv2.
void read_link_classes(const Config& file, const CostUnits& units, Topology& topology) {
  using Wiring = std::array<std::array<std::uint32_t, 2>, 8>;
  constexpr std::array<Wiring, 2> ndv2{
      Wiring{{{0, 1}, {0, 4}, {1, 3}, {2, 3}, {2, 6}, {4, 5}, {5, 7}, {6, 7}}},
      Wiring{{{0, 2}, {0, 3}, {1, 2}, {1, 5}, {3, 7}, {4, 6}, {4, 7}, {5, 6}}}};
  const Config& list = file.at("node_betas_list");
  const std::vector<Config>& betas = list.items();
  const auto join = [&](std::uint32_t a, std::uint32_t b, const Config& beta) {
    topology.links[{a, b}] = topology.links[{b, a}] = units.cable(file.at("alpha"), beta);
  };
  if (betas.size() == 1) {
    for (std::uint32_t a = 0; a < topology.gpus; ++a) {
      for (std::uint32_t b = 0; b < a; ++b) {
        join(a, b, betas.front());
      }
    }
  } else if (betas.size() == 2 && topology.gpus == 8) {
    for (std::size_t kind = 0; kind < 2; ++kind) {
      for (const auto& [a, b] : ndv2[kind]) {
        join(a, b, betas[kind]);
      }
    }
  } else {
    refuse(list.place,
           fmt::format("no wiring is known for {} of link on {}",
                       counted(std::ssize(betas), "kind"), counted(topology.gpus, "GPU")),
           R"(give the matrices "links" and "betas" instead)");
  }
}

/// Spreads the GPUs that send to other nodes, or those that receive, evenly over the NICs.
std::map<std::uint32_t, std::uint32_t> nic_of_gpus(const synthesis::Sketch::Pairs& pairs,
                                                   bool senders, std::uint32_t nics) {
  std::map<std::uint32_t, std::uint32_t> nic_of;
  for (const auto& [sender, receiver] : pairs) {
    nic_of[senders ? sender : receiver] = 0;
  }
  std::size_t position = 0;
  for (auto& [gpu, nic] : nic_of) {
    nic = position++ * nics / nic_of.size();
  }
  return nic_of;
}

void add_node_links(const Topology& topology, const SketchFile& file, std::uint32_t node,
                    Cluster& cluster) {
  const auto gpu = [&](std::uint32_t local) {
    return cluster.gpus[node * topology.gpus + local].device;
  };
  auto direct = topology.links;
  for (const auto& members : std::set(file.switches.begin(), file.switches.end())) {
    Cable port{Rate(), Time()};
    for (const std::uint32_t from : members) {
      for (const std::uint32_t to : members) {
        if (const auto link = direct.extract({from, to})) {
          port = {std::max(port.bandwidth, link.mapped().bandwidth), link.mapped().latency / 2};
        }
      }
    }
    if (port.bandwidth > Rate()) {
      const DeviceId hub =
          add_switch(cluster, fmt::format("node{}/switch{}", node, members.front()));
      for (const std::uint32_t member : members) {
        connect(cluster, gpu(member), hub, port);
      }
    }
  }
  for (const auto& [ends, cable] : direct) {
    add_link(cluster, gpu(ends.first), gpu(ends.second), cable);
  }
}

}  // namespace

Topology read_topology(const std::string& path, Warnings& warnings) {
  const Config file = read_json(path);
  file.allow_keys({"name", "gpus_per_node", "nics_per_node", "alpha", "node_betas_list",
                   "node_invbws_list", "remote_alpha", "remote_beta", "remote_invbw", "links",
                   "betas", "invbws", "size", "time_unit"});
  Topology topology{.name = file.at("name").text()};
  topology.gpus = file.at("gpus_per_node").integer(1, synthesis::most_sketch_ranks);
  const CostUnits units = infer_units(file, topology.name, path, warnings);
  topology.profiled_size = units.size;
  if (file.find("links") != nullptr) {
    read_link_matrices(file, units, topology);
  } else {
    read_link_classes(file, units, topology);
  }
  if (file.find("remote_beta") != nullptr) {
    topology.nics = file.at("nics_per_node").integer(1, synthesis::most_sketch_ranks);
    topology.remote = units.cable(file.at("remote_alpha"), file.at("remote_beta"));
  }
  return topology;
}

void restrict_to_wiring(const Topology& topology, synthesis::Sketch& sketch) {
  sketch.inside_nodes.emplace();
  for (const auto& [ends, cable] : topology.links) {
    sketch.inside_nodes->insert(ends);
  }
}

Cluster make_cluster(const Topology& topology, const SketchFile& file, const std::string& place) {
  const std::uint32_t nodes = file.sketch.nodes;
  Cluster cluster{.name =
                      nodes == 1 ? topology.name : fmt::format("{} x {}", topology.name, nodes)};
  for (std::uint32_t rank = 0; rank < nodes * topology.gpus; ++rank) {
    const std::uint32_t node = rank / topology.gpus;
    add_gpu(cluster, fmt::format("node{}/gpu{}", node, rank % topology.gpus), node);
  }
  cluster.dimensions = dimensions_of_nodes(cluster);
  for (std::uint32_t node = 0; node < nodes; ++node) {
    add_node_links(topology, file, node, cluster);
  }
  if (nodes == 1) {
    return cluster;
  }
  if (!topology.remote) {
    refuse(place, "the sketch has several nodes, but the topology has no cost between nodes",
           "add nics_per_node, remote_alpha and remote_beta");
  }
  const DeviceId network = add_switch(cluster, "network");
  const Cable inner{topology.remote->bandwidth, Time()};
  for (std::uint32_t node = 0; node < nodes; ++node) {
    const std::size_t first_nic = cluster.devices.size();
    for (std::uint32_t nic = 0; nic < topology.nics; ++nic) {
      connect(cluster, add_nic(cluster, fmt::format("node{}/nic{}", node, nic)), network,
              {topology.remote->bandwidth, topology.remote->latency / 2});
    }
    for (const bool sends : {true, false}) {
      for (const auto& [local, nic] :
           nic_of_gpus(file.sketch.between_nodes, sends, topology.nics)) {
        const DeviceId gpu = cluster.gpus[node * topology.gpus + local].device;
        const DeviceId card(first_nic + nic);
        add_link(cluster, sends ? gpu : card, sends ? card : gpu, inner);
      }
    }
  }
  return cluster;
}

}  // namespace rankcast::taccl
