#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/error.h"
#include "rankcast/inputs.h"
#include "rankcast/options.h"

namespace rankcast {

struct CalibrateOptions {
  ClusterHandle cluster;  ///< The one to start from.
  /// Where the cluster file is written. If empty, nothing is written.
  std::string output;
  /// For output that does not tell these itself.
  std::string collective;
  std::optional<std::uint32_t> ranks;
  std::optional<std::uint32_t> nodes;
  /// What the measured runs were forced to use, such as "nccl:ring".
  std::string algorithm;
  /// The file of the custom plan that the measured runs used.
  std::string plan;
  bool fit = true;                ///< If false, the cluster is only scored as it is.
  bool keep_node = false;         ///< Fit only what lies between nodes.
  std::vector<std::string> keep;  ///< Figures that are not fitted: "library.ll.proxy".
  std::function<void(const Progress&)> progress;
};

struct CalibrateRow {
  std::string file;
  std::string collective;
  std::uint32_t ranks = 0;
  std::uint32_t nodes = 0;
  std::int64_t bytes = 0;
  double measured_us = 0;
  double before_us = 0;
  double after_us = 0;
  std::string algorithm;  ///< What ran on the fitted cluster.
  std::string plan;       ///< As its table or --plan gave it.
};

/// A figure that the fit changed, with its values as a cluster file has them.
struct FittedParameter {
  std::string name;
  std::string before;
  std::string after;
};

struct CalibrateResult {
  std::string cluster;
  std::string output;
  bool fitted = false;
  double error_before = 0;  ///< The mean absolute relative error of the rows.
  double error_after = 0;
  std::vector<CalibrateRow> rows;
  std::vector<FittedParameter> parameters;
  std::string yaml;  ///< The cluster file.
  std::vector<std::string> warnings;
};

/// Fits a cluster's latencies and efficiencies to the output of nccl-tests, or to tables with the
/// columns collective, ranks, nodes, bytes and time_us.
CalibrateResult calibrate(const std::vector<std::string>& files,
                          const CalibrateOptions& options = {});

std::string to_json(const CalibrateResult& result);
std::string summary(const CalibrateResult& result);

}  // namespace rankcast
