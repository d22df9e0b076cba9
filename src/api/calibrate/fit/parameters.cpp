#include "api/calibrate/fit/parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/io/json_writer.h"
#include "base/text.h"
#include "cluster/adjacency.h"
#include "cluster/library_figures.h"
#include "plan/builtin/library/library_filter.h"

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

/// The figure that the YAML format holds for a cost, and also the cost of such a figure.
double flipped(Kind kind, double value) {
  if (kind == Kind::time || kind == Kind::ratio) {
    return value;
  }
  return (kind == Kind::rate ? gigabytes_per_second_at_unit_cost : 1) / value;
}

// A figure as the YAML format holds it.
double number_of(Time time) { return to_microseconds(time); }
double number_of(double share) { return share; }
double number_of(Rate rate) { return static_cast<double>(rate.count()) / 1e9; }
void set_number(Time& time, double number) { time = round_to_time(number * 1e6); }
void set_number(double& share, double number) { share = number; }
void set_number(Rate& rate, double number) { rate = Rate(std::llround(number * 1e9)); }

Kind kind_of(const LibraryFigure& /*figure*/, Time /*value*/) { return Kind::time; }
Kind kind_of(const LibraryFigure& /*figure*/, Rate /*value*/) { return Kind::rate; }
Kind kind_of(const LibraryFigure& figure, double /*value*/) {
  return figure.key.ends_with("efficiency") ? Kind::efficiency : Kind::ratio;
}

/// Leaves out rates without a limit. The ranges are still figures, and not costs.
template <typename Visit>
void visit_figures(Figures& figures, const Visit& visit) {
  constexpr double least_scale = 0.005;
  visit({"links", "node", "multiplies the bandwidth inside nodes", Kind::link_scale, false,
         least_scale, 1},
        figures.node_scale);
  visit({"links", "network", "multiplies the bandwidth between nodes", Kind::link_scale, true,
         least_scale, 1},
        figures.network_scale);
  visit({"costs", "launch", "of a kernel", Kind::time, false, 0, 100}, figures.costs.launch);
  if (figures.costs.copy_rate != Rate::max()) {
    visit({"costs", "copy_rate", "of a copy within a GPU", Kind::rate, false, 10, 10'000},
          figures.costs.copy_rate);
  }
  if (!figures.has_library) {
    return visit({"costs", "message_latency", "for each message", Kind::time, false, 0, 1000},
                 figures.costs.message_latency);
  }
  visit_library_figures(figures.library, [&](const LibraryFigure& figure, auto& value) {
    if (number_of(value) != number_of(Rate::max())) {
      visit({figure.section.empty() ? "library" : fmt::format("library.{}", figure.section),
             std::string(figure.key), std::string(figure.meaning), kind_of(figure, value),
             figure.of_network, figure.least, figure.most},
            value);
    }
  });
}

/// The bandwidth of all links inside nodes, or of all others.
double total_bandwidth(const Cluster& cluster, bool of_network) {
  const LinkFilter inside = links_inside_nodes(cluster);
  double total = 0;
  for (const Link& link : cluster.links) {
    total += inside(link) == of_network ? 0 : static_cast<double>(link.bandwidth.count());
  }
  return std::max(total, 1.0);
}

std::string digits_of(Kind kind, double cost) {
  const int decimals = kind == Kind::time || kind == Kind::rate ? 2 : 3;
  return fmt::format("{:.{}f}", flipped(kind, cost), decimals);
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

double Parameter::spread() const {
  if (kind == Kind::time) {
    return start + (of_network ? 4 : 1);
  }
  return start * (kind == Kind::efficiency ? 0.15 : 0.5);
}

bool Parameter::may_affect(std::string_view algorithm, const plan::Plan* custom) const {
  if (!section.starts_with("library.") || (custom == nullptr && !algorithm.starts_with("nccl:"))) {
    return true;
  }
  const auto name = std::string_view(section).substr(section.find('.') + 1);
  if (custom != nullptr && custom->messaging.depth == 0) {
    return true;
  }
  if (custom != nullptr || algorithm.find('/') != std::string_view::npos) {
    return custom != nullptr ? name == collectives::protocol_name(custom->protocol)
                             : algorithm.ends_with(fmt::format("/{}", name));
  }
  return name != "ll128" && (algorithm == "nccl:p2p" ? name != "nvls" && name != "one_sided"
                                                     : name != "p2p" && name != "ll");
}

std::string Parameter::text(double cost) const {
  return digits_of(kind, cost) + (kind == Kind::time ? " us" : "") +
         (kind == Kind::rate ? " GB/s" : "");
}

void Parameter::round() {
  if (text(value) == text(start)) {
    value = start;
    return;
  }
  value = flipped(kind, to_number(digits_of(kind, value)).value_or(1));
  if (kind == Kind::link_scale && value < least) {
    value = flipped(kind, flipped(kind, value) - 0.001);
  }
}

std::vector<Parameter> parameters_of(const Cluster& cluster, const Cluster& nominal) {
  std::vector<Parameter> parameters;
  Figures figures(cluster);
  visit_figures(figures, [&](const Parameter& label, const auto& figure) {
    Parameter& parameter = parameters.emplace_back(label);
    const double most = label.kind != Kind::link_scale
                            ? label.most
                            : total_bandwidth(nominal, label.of_network) /
                                  total_bandwidth(cluster, label.of_network);
    const double ends[] = {flipped(label.kind, label.least), flipped(label.kind, most)};
    parameter.start = parameter.value = flipped(label.kind, number_of(figure));
    parameter.least = std::ranges::min(ends);
    parameter.most = std::ranges::max(ends);
    // What the user's own file says of its software stays allowed.
    if (label.kind != Kind::link_scale) {
      parameter.least = std::min(parameter.least, parameter.start);
      parameter.most = std::max(parameter.most, parameter.start);
    }
  });
  for (const auto& [slower, quicker] :
       {std::pair{"library.ll128", "library.ll"}, {"library.simple", "library.ll128"}}) {
    for (Parameter& hop : parameters) {
      if (hop.section == slower && hop.key == "network_hop") {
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
  visit_figures(figures, [&](const Parameter& label, auto& figure) {
    set_number(figure, flipped(label.kind, parameters[next++].value));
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
