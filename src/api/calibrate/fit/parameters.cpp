#include "api/calibrate/fit/parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/io/json_writer.h"
#include "base/text.h"
#include "cluster/adjacency.h"
#include "cluster/library_model.h"

namespace rankcast::calibration {
namespace {

using Kind = Parameter::Kind;

/// A rate's cost is the picoseconds that a byte takes.
constexpr double gigabytes_per_second_at_unit_cost = 1000;

/// The figures that parameters stand for.
struct Figures {
  explicit Figures(const Cluster& cluster)
      : costs(cluster.costs),
        library(cluster.library ? *cluster.library : LibraryModel{}),
        has_library(cluster.library) {}

  SoftwareCosts costs;
  LibraryModel library;
  bool has_library;
  double node_scale = 1;
  double network_scale = 1;
};

double cost_of(Time time) { return to_microseconds(time); }
double cost_of(double share) { return 1 / share; }
double cost_of(Rate rate) { return 1e12 / static_cast<double>(rate.count()); }
void set_cost(Time& time, double cost) { time = round_to_time(cost * 1e6); }
void set_cost(double& share, double cost) { share = 1 / cost; }
void set_cost(Rate& rate, double cost) { rate = Rate(std::llround(1e12 / cost)); }

/// Leaves out what another figure already stands for: LL's startup is the launch, Simple's
/// efficiencies are those of the links, and a switch or a send makes one hop in a node.
template <typename Visit>
void visit_transport(std::string_view name, TransportCosts& costs, const Visit& visit) {
  const auto section = fmt::format("library.{}", name);
  if (name != "ll") {
    visit({section, "startup", "once for each collective"}, costs.startup);
  }
  if (name != "nvls" && name != "p2p") {
    visit({section, "node_hop", "for each message inside a node"}, costs.node_hop);
  }
  visit({section, "network_hop", "for each message between nodes", Kind::time, true},
        costs.network_hop);
  if (name != "simple") {
    visit({section, "node_efficiency", "of the links inside a node", Kind::efficiency},
          costs.node_efficiency);
    visit({section, "network_efficiency", "of the network", Kind::efficiency, true},
          costs.network_efficiency);
  }
}

template <typename Visit>
void visit_figures(Figures& figures, const Visit& visit) {
  visit({"links", "node", "multiplies the bandwidth inside nodes", Kind::link_scale},
        figures.node_scale);
  visit({"links", "network", "multiplies the bandwidth between nodes", Kind::link_scale, true},
        figures.network_scale);
  visit({"costs", "launch", "of a kernel"}, figures.costs.launch);
  if (figures.costs.copy_rate != Rate::max()) {
    visit({"costs", "copy_rate", "of a copy within a GPU", Kind::rate}, figures.costs.copy_rate);
  }
  if (!figures.has_library) {
    return visit({"costs", "message_latency", "for each message"}, figures.costs.message_latency);
  }
  LibraryModel& library = figures.library;
  visit({"library", "ramp", "filling the pipeline at 1 MiB"}, library.ramp);
  visit({"library", "relay_latency", "for each step of a ring across nodes", Kind::time, true},
        library.relay_latency);
  visit({"library", "relay_efficiency", "of a node's links, in a ring across nodes",
         Kind::efficiency, true},
        library.relay_efficiency);
  visit({"library", "tree_efficiency", "of all links, in a tree across nodes", Kind::efficiency,
         true},
        library.tree_efficiency);
  for (const auto& [name, costs] : library_transports) {
    visit_transport(name, library.*costs, visit);
  }
}

/// The figure that the YAML format holds for a cost, and also the cost of such a figure.
double flipped(Kind kind, double value) {
  if (kind == Kind::time) {
    return value;
  }
  return (kind == Kind::rate ? gigabytes_per_second_at_unit_cost : 1) / value;
}

std::string digits_of(Kind kind, double cost) {
  const int decimals = kind == Kind::time ? 2 : 3;
  return fmt::format("{:.{}f}", flipped(kind, cost), kind == Kind::rate ? 0 : decimals);
}

std::string yaml_heading(const std::string& section, const std::string& previous) {
  if (section == previous) {
    return "";
  }
  if (!section.starts_with("library.")) {
    return section == "links" ? "overrides:\n" : section + ":\n";
  }
  return fmt::format("{}  {}:\n", previous.starts_with("library") ? "" : "library:\n",
                     section.substr(section.find('.') + 1));
}

}  // namespace

double Parameter::least() const {
  constexpr double fastest = 0.05;
  if (kind == Kind::time || kind == Kind::efficiency) {
    return kind == Kind::time ? 0 : 1;
  }
  return start * fastest;
}

double Parameter::most() const { return kind == Kind::time ? 1e6 : 200; }

double Parameter::spread() const {
  if (kind == Kind::time) {
    return start + (of_network ? 4 : 1);
  }
  return start * (kind == Kind::efficiency ? 0.15 : 0.5);
}

bool Parameter::may_affect(std::string_view algorithm) const {
  if (!section.starts_with("library.") || !algorithm.starts_with("nccl:")) {
    return true;
  }
  const auto transport = std::string_view(section).substr(section.find('.') + 1);
  return algorithm.ends_with(transport) ||
         (transport == "nvls" && algorithm.ends_with("nvls-tree")) ||
         (transport == "simple" && algorithm.ends_with("pat"));
}

std::string Parameter::text(double cost) const {
  return digits_of(kind, cost) + (kind == Kind::time ? " us" : "") +
         (kind == Kind::rate ? " GB/s" : "");
}

void Parameter::round() {
  value = text(value) == text(start) ? start
                                     : flipped(kind, to_number(digits_of(kind, value)).value_or(1));
}

std::vector<Parameter> parameters_of(const Cluster& cluster) {
  std::vector<Parameter> parameters;
  Figures figures(cluster);
  visit_figures(figures, [&](const Parameter& label, const auto& figure) {
    Parameter& parameter = parameters.emplace_back(label);
    parameter.start = parameter.value = cost_of(figure);
  });
  for (const auto& [slower, quicker] :
       {std::pair{"library.ll128", "library.ll"}, {"library.simple", "library.ll128"}}) {
    for (Parameter& hop : parameters) {
      if (hop.section == slower && hop.key.ends_with("_hop")) {
        hop.floor = std::ranges::find(parameters, fmt::format("{}.{}", quicker, hop.key),
                                      &Parameter::name) -
                    parameters.begin();
      }
    }
  }
  return parameters;
}

Cluster with_parameters(Cluster cluster, std::span<const Parameter> parameters) {
  Figures figures(cluster);
  std::size_t next = 0;
  visit_figures(figures, [&](const Parameter& /*label*/, auto& figure) {
    set_cost(figure, parameters[next++].value);
  });
  cluster.costs = figures.costs;
  if (figures.has_library) {
    cluster.library = std::make_shared<const LibraryModel>(figures.library);
  }
  const LinkFilter inside = links_inside_nodes(cluster);
  for (Link& link : cluster.links) {
    const double scale = inside(link) ? figures.node_scale : figures.network_scale;
    link.bandwidth =
        Rate(std::max(1LL, std::llround(static_cast<double>(link.bandwidth.count()) * scale)));
  }
  return cluster;
}

std::string parameters_as_yaml(const std::string& base, std::span<const Parameter> parameters) {
  std::string yaml = "format: 1\nbase: ";
  append_json_string(yaml, base);
  yaml += '\n';
  std::string previous;
  for (const Parameter& parameter : parameters) {
    if (parameter.value == parameter.start) {
      continue;
    }
    yaml += yaml_heading(parameter.section, previous);
    previous = parameter.section;
    const auto value = parameter.text(parameter.value);
    yaml += parameter.kind == Kind::link_scale
                ? fmt::format("  - {{links: {}, scale: {}}}", parameter.key, value)
                : fmt::format("{}  {}: {}", previous.starts_with("library.") ? "  " : "",
                              parameter.key, value);
    yaml += fmt::format("  # {}; the base has {}\n", parameter.meaning,
                        parameter.text(parameter.start));
  }
  return yaml;
}

}  // namespace rankcast::calibration
