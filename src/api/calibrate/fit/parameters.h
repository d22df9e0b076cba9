#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/cluster.h"
#include "plan/plan.h"

namespace rankcast::calibration {

/// One figure of a cluster that can be fitted. Its value is a cost, in which a forecast is nearly
/// linear: microseconds, or the inverse of a bandwidth or an efficiency.
struct Parameter {
  enum class Kind : std::uint8_t { time, ratio, efficiency, rate, link_scale };

  std::string section;  ///< Of the YAML format: "costs", "library", "library.ll" or "links".
  std::string key;
  std::string meaning;
  Kind kind = Kind::time;
  bool of_network = false;  ///< It has no effect on one node.
  // Its physical range.
  double least = 0;
  double most = 0;
  double start = 0;
  double value = 0;
  bool is_kept = false;  ///< No fit moves it.
  /// The parameter that it may not fall below: a protocol with more fences has no quicker hop.
  std::optional<std::size_t> floor;

  [[nodiscard]] std::string name() const { return section + "." + key; }
  /// How far it may plausibly lie from its start.
  [[nodiscard]] double spread() const;
  /// False if a built-in plan of this name, or else this custom plan, certainly does not depend on
  /// it.
  [[nodiscard]] bool may_affect(std::string_view algorithm, const plan::Plan* custom) const;
  /// A value as the YAML format has it.
  [[nodiscard]] std::string text(double cost) const;
  /// Rounds the value to the digits that text() gives.
  void round();
};

/// `nominal` is the same cluster with the bandwidths of its data sheets, which no fit passes.
std::vector<Parameter> parameters_of(const Cluster& cluster, const Cluster& nominal);
Cluster with_parameters(Cluster cluster, std::span<const Parameter> parameters);

/// A cluster file that changes `base`. Parameters that kept their start are left out.
std::string parameters_as_yaml(const std::string& base, std::span<const Parameter> parameters);

}  // namespace rankcast::calibration
