#include "api/calibrate/fit/fit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/io/file_guard.h"
#include "base/parallel.h"

namespace rankcast::calibration {
namespace {

constexpr int most_rounds = 6;
/// The steps that may follow each other on the same slopes.
constexpr int most_steps = 3;
/// Below this relative error the loss is quadratic.
constexpr double loss_knee = 0.02;
/// A parameter that moves by its whole spread costs as much as one row that is 6% off.
constexpr double pull = 0.15;
/// Training steps spend their time on large messages, and those measurements vary least.
constexpr double large_row_weight = 3;
constexpr Bytes large_row = mebibytes(64);
/// Only custom plans show the figures that the library's own choices hide behind others.
constexpr double plan_row_weight = 3;

using Vector = std::vector<double>;

/// Some rows of one sweep, under one trial's figures.
struct Batch {
  std::size_t trial = 0;
  const PlacedSweep* placed = nullptr;
  std::vector<std::pair<std::size_t, Bytes>> rows;  ///< Numbered through all sweeps.
};

using Trial = std::vector<Parameter>;
using RowFilter = std::function<bool(std::size_t trial, const PlacedSweep&, std::size_t row)>;

/// By trial and row, on all cores. Rows that are not `wanted` stay empty.
std::vector<std::vector<Forecast>> run_trials(std::span<const PlacedSweep> sweeps,
                                              std::span<const Trial> trials,
                                              const RowFilter& wanted, Warnings& warnings,
                                              const std::function<void(double)>& progress) {
  // Rows share routes and plans, so a sweep is split only to keep the cores busy.
  const std::size_t most_rows = trials.size() > 1 ? std::numeric_limits<std::size_t>::max() : 8;
  std::vector<Batch> batches;
  std::vector<std::vector<Forecast>> forecasts(trials.size());
  for (std::size_t trial = 0; trial < trials.size(); ++trial) {
    for (const PlacedSweep& placed : sweeps) {
      for (const Measurement& row : placed.sweep.rows) {
        const std::size_t number = forecasts[trial].size();
        forecasts[trial].emplace_back();
        if (wanted && !wanted(trial, placed, number)) {
          continue;
        }
        if (batches.empty() || batches.back().trial != trial || batches.back().placed != &placed ||
            batches.back().rows.size() == most_rows) {
          batches.push_back({trial, &placed, {}});
        }
        batches.back().rows.emplace_back(number, row.whole_buffer);
      }
    }
  }
  std::vector<Warnings> of_batch(batches.size());
  const auto run = [&](std::size_t index, const StopCheck& check) {
    const auto& [trial, placed, rows] = batches[index];
    const Cluster cluster = with_parameters(*placed->cluster, trials[trial]);
    Forecaster forecaster(*placed, cluster, of_batch[index]);
    for (const auto& [number, bytes] : rows) {
      check();
      forecasts[trial][number] = forecaster.at(bytes);
    }
  };
  run_in_parallel(batches.size(), guarded(run), [&](std::size_t ended) {
    if (progress) {
      progress(static_cast<double>(ended) / static_cast<double>(batches.size()));
    }
  });
  for (const Warnings& found : of_batch) {
    std::ranges::for_each(found.messages(), [&](const std::string& text) { warnings.add(text); });
  }
  return forecasts;
}

/// Gauss-Newton on the engine's forecasts, with slopes from finite differences.
class Fitter {
 public:
  Fitter(std::span<const PlacedSweep> sweeps, std::vector<Parameter>& parameters)
      : sweeps_(sweeps),
        parameters_(parameters),
        forecasts_(forecast_all(sweeps, parameters, ignored_)) {
    for (const auto& placed : sweeps) {
      rows_.insert(rows_.end(), placed.sweep.rows.begin(), placed.sweep.rows.end());
      weights_.resize(rows_.size(), placed.plan() != nullptr ? plan_row_weight : 1);
    }
  }

  /// By parameter, how each row's error changes with it. Empty for those that are not `free`.
  std::vector<Vector> slopes(const std::function<bool(const Parameter&)>& free,
                             const std::function<void(double)>& progress) {
    std::vector<Trial> trials(parameters_.size(), parameters_);
    for (std::size_t index = 0; index < trials.size(); ++index) {
      Parameter& moved = trials[index][index];
      moved.value += 0.05 * std::max(moved.spread(), moved.value / 2);
    }
    const auto may_change = [&](std::size_t index, const PlacedSweep& placed, std::size_t row) {
      return free(parameters_[index]) &&
             parameters_[index].may_affect(forecasts_[row].algorithm, placed.plan());
    };
    const auto moved = run_trials(sweeps_, trials, may_change, ignored_, progress);
    std::vector<Vector> slopes(trials.size());
    for (std::size_t index = 0; index < trials.size(); ++index) {
      const double step = trials[index][index].value - parameters_[index].value;
      for (std::size_t row = 0; free(parameters_[index]) && row < rows_.size(); ++row) {
        const Forecast& after = moved[index][row];
        // A change of algorithm is a jump, not a slope.
        slopes[index].push_back(after.algorithm == forecasts_[row].algorithm
                                    ? to_seconds(after.time - forecasts_[row].time) /
                                          to_seconds(rows_[row].time) / step
                                    : 0);
      }
    }
    return slopes;
  }

  /// Takes the best step of the linear model, or a part of it. Returns false if that gains little.
  bool improve(const std::vector<Vector>& slopes, int attempts) {
    const double before = loss(parameters_, forecasts_);
    auto trial = linear_optimum(slopes);
    for (int attempt = 0; attempt < attempts; ++attempt) {
      auto forecasts = forecast_all(sweeps_, trial, ignored_);
      if (const double after = loss(trial, forecasts); after < before) {
        parameters_ = std::move(trial);
        forecasts_ = std::move(forecasts);
        return after < 0.98 * before;
      }
      for (std::size_t index = 0; index < trial.size(); ++index) {
        trial[index].value = (trial[index].value + parameters_[index].value) / 2;
      }
    }
    return false;
  }

  /// Moves one link scale to the best of a wide range. Slopes cannot find it, since a link has
  /// none while another is the bottleneck.
  void scan(std::size_t index, const std::function<void()>& tick) {
    const auto try_cost = [&](double cost) {
      tick();
      auto trial = parameters_;
      trial[index].value = std::clamp(cost, trial[index].least, trial[index].most);
      auto forecasts = forecast_all(sweeps_, trial, ignored_);
      if (loss(trial, forecasts) < loss()) {
        parameters_ = std::move(trial);
        forecasts_ = std::move(forecasts);
      }
    };
    const double first = parameters_[index].value;
    for (const double doublings : {-2, -1, 1, 2, 3, 4, 5}) {
      try_cost(first * std::exp2(doublings));
    }
    for (const double parts : {2, 4, 8, 16, 32}) {
      const double centre = parameters_[index].value;
      try_cost(centre * std::exp2(1 / parts));
      try_cost(centre / std::exp2(1 / parts));
    }
  }

  void descend(const std::function<bool(const Parameter&)>& free,
               const std::function<void(double)>& progress) {
    for (int round = 0; round < most_rounds && loss() > negligible_loss; ++round) {
      const double before = loss();
      const auto known = slopes(free, [&](double done) { progress((round + done) / most_rounds); });
      // A step costs one forecast of each row, and new slopes one for each parameter.
      for (int step = 0; step < most_steps && improve(known, step == 0 ? 4 : 1); ++step) {
      }
      if (loss() > 0.97 * before) {
        break;
      }
    }
  }

  [[nodiscard]] double loss() const { return loss(parameters_, forecasts_); }

 private:
  [[nodiscard]] double weight(std::size_t row) const {
    return std::max(weights_[row], rows_[row].whole_buffer >= large_row ? large_row_weight : 1);
  }

  [[nodiscard]] Vector errors_of(const std::vector<Forecast>& forecasts) const {
    Vector errors;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      errors.push_back(to_seconds(forecasts[row].time) / to_seconds(rows_[row].time) - 1);
    }
    return errors;
  }

  [[nodiscard]] double loss(const std::vector<Parameter>& parameters,
                            const std::vector<Forecast>& forecasts) const {
    double sum = 0;
    const Vector errors = errors_of(forecasts);
    for (std::size_t row = 0; row < errors.size(); ++row) {
      sum += weight(row) * (std::hypot(errors[row], loss_knee) - loss_knee);
    }
    for (const Parameter& parameter : parameters) {
      sum += pull * (std::hypot((parameter.value - parameter.start) / parameter.spread(), 1) - 1);
    }
    return sum;
  }

  /// Coordinate descent with reweighting, which respects the bounds at no extra cost.
  [[nodiscard]] std::vector<Parameter> linear_optimum(const std::vector<Vector>& slopes) const {
    constexpr int sweeps_of_coordinates = 2000;
    auto best = parameters_;
    Vector errors = errors_of(forecasts_);
    for (std::size_t turn = 0; turn < sweeps_of_coordinates * best.size(); ++turn) {
      Parameter& parameter = best[turn % best.size()];
      const Vector& slope = slopes[turn % best.size()];
      const double spread = parameter.spread();
      const double offset = parameter.value - parameter.start;
      double curvature = pull / (spread * std::hypot(offset, spread));
      double gradient = curvature * offset;
      for (std::size_t row = 0; row < slope.size(); ++row) {
        const double share =
            weight(row) * slope[row] / std::sqrt(errors[row] * errors[row] + loss_knee * loss_knee);
        gradient += share * errors[row];
        curvature += share * slope[row];
      }
      const double least = parameter.floor ? std::min(best[*parameter.floor].value, parameter.most)
                                           : parameter.least;
      const double next =
          slope.empty() ? parameter.value
                        : std::clamp(parameter.value - gradient / curvature, least, parameter.most);
      for (std::size_t row = 0; row < slope.size(); ++row) {
        errors[row] += slope[row] * (next - parameter.value);
      }
      parameter.value = next;
    }
    return best;
  }

  std::span<const PlacedSweep> sweeps_;
  std::vector<Parameter>& parameters_;
  Warnings ignored_;
  std::vector<Forecast> forecasts_;
  std::vector<Measurement> rows_;
  Vector weights_;
};

}  // namespace

std::vector<Forecast> forecast_all(std::span<const PlacedSweep> sweeps,
                                   std::span<const Parameter> parameters, Warnings& warnings) {
  const Trial trial(parameters.begin(), parameters.end());
  return std::move(run_trials(sweeps, {&trial, 1}, {}, warnings, {}).front());
}

double fit(std::span<const PlacedSweep> sweeps, std::vector<Parameter>& parameters,
           const std::function<bool(const Parameter&)>& chosen,
           const std::function<void(double)>& progress) {
  const auto free = [&](const Parameter& figure) { return !figure.is_kept && chosen(figure); };
  std::vector<std::vector<Parameter>> starts{parameters};
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].kind == Parameter::Kind::link_scale && free(parameters[index])) {
      auto start = parameters;
      Fitter(sweeps, start).scan(index, [&] { progress(0); });
      if (start[index].value != parameters[index].value) {
        // Pulled back to the base, the scale would pass a part of itself to the efficiencies.
        start[index].start = start[index].value;
        starts.insert(starts.begin(), std::move(start));
      }
    }
  }
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t index = 0; index < starts.size() && least > negligible_loss; ++index) {
    Fitter fitter(sweeps, starts[index]);
    fitter.descend(free, [&](double done) {
      progress((static_cast<double>(index) + done) / static_cast<double>(starts.size()));
    });
    if (fitter.loss() < least) {
      least = fitter.loss();
      for (std::size_t figure = 0; figure < parameters.size(); ++figure) {
        parameters[figure].value = starts[index][figure].value;
      }
    }
  }
  std::ranges::for_each(parameters, &Parameter::round);
  return least;
}

}  // namespace rankcast::calibration
