#include "rankcast/calibrate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/calibrate/fit/fit.h"
#include "api/common/inputs.h"
#include "api/plan/plan_files.h"
#include "base/choice.h"
#include "base/io/file_guard.h"
#include "base/io/output_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "cluster/load/load_cluster.h"
#include "cluster/load/spec.h"

namespace rankcast {
namespace {

using calibration::PlacedSweep;

/// Makes a sweep run what was measured: the plan or algorithm that its table names, with a path
/// from the table's folder, or else that of the options.
void select_what_ran(PlacedSweep& placed, const CalibrateOptions& options, Warnings& warnings) {
  Sweep& sweep = placed.sweep;
  const bool names_file = sweep.plan.find('.') != std::string::npos;
  if (!names_file && (!sweep.plan.empty() || options.plan.empty())) {
    if (const std::string& name = sweep.plan.empty() ? options.algorithm : sweep.plan;
        !name.empty()) {
      placed.selection.algorithm =
          collectives::parse_algorithm(name, sweep.plan.empty() ? "--algorithm" : sweep.source);
    }
    return;
  }
  const std::string folder =
      names_file && !sweep.plan.starts_with('/') ? folder_of(sweep.source) : "";
  sweep.plan = names_file ? sweep.plan : options.plan;
  const PlanHandle plan = load_plan(folder + sweep.plan);
  add_all(warnings, plan.warnings());
  const Collective collective = plan.shared()->collective;
  if (plan.ranks() != sweep.ranks ||
      (collective != sweep.collective && collective != Collective::custom)) {
    refuse(sweep.source,
           fmt::format("it measures {} on {}, and the plan {} is for {} on {}",
                       name_of(sweep.collective), counted(sweep.ranks, "rank"), sweep.plan,
                       name_of(collective), plan.ranks()),
           "name the plan that ran, in the column `plan` of a table if there are several");
  }
  placed.selection.plan_of_node[0] = plan.shared();
}

std::vector<PlacedSweep> placed_sweeps(const std::vector<std::string>& files,
                                       const CalibrateOptions& options, Warnings& warnings) {
  if (files.empty()) {
    refuse("calibrate", "there is no file of measurements", "give the output of nccl-tests");
  }
  SweepHints hints{.ranks = options.ranks, .hosts = options.nodes};
  if (!options.collective.empty()) {
    hints.collective = collective_named(options.collective);
  }
  const auto cluster_of_size = [&](std::uint32_t gpus) {
    const ClusterHandle::Built built = options.cluster.build(gpus);
    add_all(warnings, built.warnings);
    return built.cluster;
  };
  std::vector<PlacedSweep> sweeps;
  for (const auto& file : files) {
    for (auto& sweep : read_sweeps(file, hints, warnings)) {
      sweeps.push_back(calibration::place_sweep(std::move(sweep), cluster_of_size));
      select_what_ran(sweeps.back(), options, warnings);
    }
  }
  std::ranges::stable_sort(sweeps, {}, &PlacedSweep::crosses_network);
  return sweeps;
}

std::function<void(double)> fit_progress(const CalibrateOptions& options, const char* note) {
  return [&options, note](double done) {
    if (options.progress) {
      options.progress({done, note});
    }
  };
}

/// Runs across nodes show only the slower of node and network. A node's links are a product that
/// varies little between sites, so they are blamed only if that fits far better.
void fit_without_node_runs(std::span<const PlacedSweep> sweeps, const CalibrateOptions& options,
                           std::vector<calibration::Parameter>& parameters, Warnings& warnings) {
  using calibration::Parameter;
  constexpr double far_better = 0.5;
  auto all_free = parameters;
  const double loss = calibration::fit(
      sweeps, parameters,
      [](const Parameter& figure) {
        return figure.of_network || figure.kind == Parameter::Kind::time;
      },
      fit_progress(options, "fitting the network"));
  const bool blames_node =
      loss > calibration::negligible_loss &&
      calibration::fit(
          sweeps, all_free, [](const Parameter& /*figure*/) { return true; },
          fit_progress(options, "fitting node and network")) < far_better * loss;
  if (blames_node) {
    parameters = std::move(all_free);
  }
  if (std::ranges::any_of(parameters, [](const auto& one) { return one.value != one.start; })) {
    warnings.add(fmt::format(
        "every measurement crosses the network, so the fit cannot tell a node's figures from the "
        "network's, and {}; add a run on one node, or pass --keep-node",
        blames_node ? "changes the bandwidth inside nodes because that fits far better"
                    : "keeps the bandwidth inside nodes"));
  }
}

/// The figures of a node are settled on runs within one, if there are any, so that the network's
/// noise does not leak into them.
void fit_in_stages(std::span<const PlacedSweep> sweeps, const CalibrateOptions& options,
                   std::vector<calibration::Parameter>& parameters, Warnings& warnings) {
  const std::span across(std::ranges::find_if(sweeps, &PlacedSweep::crosses_network), sweeps.end());
  const auto within = sweeps.first(sweeps.size() - across.size());
  if (options.keep_node && across.empty()) {
    refuse("--keep-node", "every measurement lies within one node, so nothing is left to fit",
           "leave the flag out");
  }
  const auto& gpus = sweeps.front().cluster->gpus;
  const bool has_nodes = std::ranges::count(gpus, gpus.front().node, &Gpu::node) > 1;
  if (!options.keep_node && within.empty()) {
    if (has_nodes) {
      fit_without_node_runs(across, options, parameters, warnings);
    } else {
      calibration::fit(
          across, parameters, [](const auto& /*figure*/) { return true; },
          fit_progress(options, "fitting the network"));
    }
    return;
  }
  if (!options.keep_node) {
    calibration::fit(
        within, parameters, [](const auto& figure) { return !figure.of_network; },
        fit_progress(options, "fitting a node"));
  }
  if (!across.empty()) {
    calibration::fit(across, parameters, &calibration::Parameter::of_network,
                     fit_progress(options, "fitting the network"));
  }
}

/// A file is named from the folder of the output.
std::string base_for(const CalibrateOptions& options) {
  const std::string& text = options.cluster.spec();
  const ClusterSpec spec = parse_cluster_spec(text, "", "--cluster");
  if (!spec.is_file) {
    return text;
  }
  const auto folder = folder_of(options.output);
  const auto base = path_from(folder, spec.head);
  if (!options.output.empty() && base == path_from(folder, options.output)) {
    refuse(options.output, "the output would replace the cluster that it builds on",
           "give another name with -o");
  }
  return base + text.substr(spec.head.size());
}

void keep_figures(const std::vector<std::string>& kept,
                  std::span<calibration::Parameter> parameters) {
  std::vector<std::string> names(parameters.size());
  std::ranges::transform(parameters, names.begin(), &calibration::Parameter::name);
  const std::vector<std::string_view> choices(names.begin(), names.end());
  for (const std::string& name : kept) {
    parameters[choose(name, choices, "--keep")].is_kept = true;
  }
}

double mean_error(const std::vector<CalibrateRow>& rows, double CalibrateRow::* forecast) {
  double sum = 0;
  for (const auto& row : rows) {
    sum += std::abs(row.*forecast / row.measured_us - 1);
  }
  return sum / static_cast<double>(rows.size());
}

void warn_if_faster_than_links(std::span<const calibration::Parameter> parameters,
                               const CalibrateResult& result, Warnings& warnings) {
  constexpr double far_slower = 1.15;
  const CalibrateRow largest = std::ranges::max(result.rows, {}, &CalibrateRow::measured_us);
  for (const auto& parameter : parameters) {
    if (result.fitted && parameter.kind == calibration::Parameter::Kind::link_scale &&
        parameter.of_network == (largest.nodes > 1) && parameter.value <= parameter.least * 1.002 &&
        largest.after_us > far_slower * largest.measured_us) {
      warnings.add("the runs are faster than " + parameter.name() +
                   " allows at its full bandwidth, so --cluster probably does not describe the "
                   "hardware that was measured");
    }
  }
}

}  // namespace

CalibrateResult calibrate(const std::vector<std::string>& files, const CalibrateOptions& options) {
  if (!options.fit && !options.output.empty()) {
    refuse("--score", "nothing is fitted, so there is nothing to write", "leave out -o or --score");
  }
  const FileGuard guard;
  Warnings warnings;
  const auto sweeps = placed_sweeps(files, options, warnings);
  const std::string base = base_for(options);
  std::optional<OutputFile> output;
  if (!options.output.empty()) {
    output.emplace(options.output);
  }
  const Cluster& cluster = *sweeps.back().cluster;
  Warnings repeated;
  auto parameters = calibration::parameters_of(
      cluster, load_cluster({.spec = options.cluster.spec(),
                             .ranks = sweeps.back().members.back().index() + 1,
                             .at_nominal_speed = true},
                            repeated));
  keep_figures(options.keep, parameters);
  const auto before = calibration::forecast_all(sweeps, parameters, warnings);
  if (options.fit) {
    fit_in_stages(sweeps, options, parameters, warnings);
  }
  const auto after = options.fit ? calibration::forecast_all(sweeps, parameters, warnings) : before;

  CalibrateResult result{
      .cluster = options.cluster.spec(), .output = options.output, .fitted = options.fit};
  for (const auto& placed : sweeps) {
    const Sweep& sweep = placed.sweep;
    for (const auto& [bytes, time] : sweep.rows) {
      const auto row = result.rows.size();
      result.rows.push_back({sweep.source, std::string(name_of(sweep.collective)), sweep.ranks,
                             sweep.hosts, bytes.count(), to_microseconds(time),
                             to_microseconds(before[row].time), to_microseconds(after[row].time),
                             after[row].algorithm, sweep.plan});
    }
  }
  result.error_before = mean_error(result.rows, &CalibrateRow::before_us);
  result.error_after = mean_error(result.rows, &CalibrateRow::after_us);
  for (const auto& parameter : parameters) {
    if (parameter.value != parameter.start) {
      result.parameters.push_back(
          {parameter.name(), parameter.text(parameter.start), parameter.text(parameter.value)});
    }
  }
  result.yaml = fmt::format(
      "# Fitted by rankcast calibrate. Mean absolute error on {} measurements: {:.1f}% before, "
      "{:.1f}% after.\n{}",
      result.rows.size(), 100 * result.error_before, 100 * result.error_after,
      calibration::parameters_as_yaml(base, parameters));
  if (output) {
    output->write(result.yaml);
    output->commit();
  }
  warn_if_faster_than_links(parameters, result, warnings);
  result.warnings = warnings.messages();
  return result;
}

}  // namespace rankcast
