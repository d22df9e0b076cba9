#include "cluster/formats/astra_network/network.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "base/unit_text.h"
#include "cluster/grid.h"

namespace rankcast {
namespace {

Axis::Kind read_topology(const Config& value) {
  constexpr std::array<std::string_view, 3> names{"Ring", "Switch", "FullyConnected"};
  constexpr std::array kinds{Axis::Kind::ring, Axis::Kind::network_switch, Axis::Kind::full};
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (normalized_name(value.text()) == normalized_name(names[i])) {
      return kinds[i];
    }
  }
  refuse(value.place, "unknown topology " + quote(value.text()), suggest_name(value.text(), names));
}

Rate read_gibibytes_per_second(const Config& value, Warnings& warnings) {
  const double rate = value.number(0, std::numeric_limits<double>::max()) * 0x1p30;
  if (rate < 1) {
    refuse(value.place, "a bandwidth of " + quote(value.text()) + " moves nothing",
           "write a positive number of GiB/s");
  }
  if (rate > static_cast<double>(max_bandwidth.count())) {
    warnings.add(fmt::format("{}: the bandwidth {} is lowered to {}, the highest supported",
                             value.place, quote(value.text()), format_rate(max_bandwidth)));
    return max_bandwidth;
  }
  return Rate(std::llround(rate));
}

}  // namespace

bool is_astra_network(const Config& document) {
  return document.shape == Config::Shape::map &&
         (document.find("topology") != nullptr || document.find("npus_count") != nullptr);
}

Cluster read_astra_network(const Config& document, const std::string& name, Warnings& warnings) {
  document.allow_keys({"topology", "npus_count", "bandwidth", "latency"});
  const auto topologies = one_or_many(document.at("topology"));
  if (topologies.empty()) {
    refuse(document.at("topology").place, "the network has no dimension",
           "write a list such as [Ring]");
  }
  const auto column = [&](std::string_view key) {
    const auto values = one_or_many(document.at(key));
    if (values.size() != topologies.size()) {
      refuse(document.at(key).place,
             fmt::format("{} has {}, but the topology has {}", quote(key),
                         counted(std::ssize(values), "value"),
                         counted(std::ssize(topologies), "dimension")),
             "give one value for each dimension");
    }
    return values;
  };
  const auto counts = column("npus_count");
  const auto bandwidths = column("bandwidth");
  const auto latencies = column("latency");

  std::vector<GridAxis> axes;
  for (std::size_t i = 0; i < topologies.size(); ++i) {
    const auto size = static_cast<std::uint32_t>(counts[i].integer(1, max_gpus));
    axes.push_back({{read_topology(topologies[i]), size},
                    {read_gibibytes_per_second(bandwidths[i], warnings),
                     round_to_time(1e3 * latencies[i].number(0, to_nanoseconds(max_latency)))}});
  }
  Cluster cluster = make_grid(name, axes, false);
  cluster.description = "ASTRA-sim network";
  cluster.from_astra = true;
  for (std::uint32_t rank = 0; rank < cluster.gpus.size(); ++rank) {
    cluster.gpus[rank].node = rank / cluster.dimensions.front();
  }
  return cluster;
}

}  // namespace rankcast
