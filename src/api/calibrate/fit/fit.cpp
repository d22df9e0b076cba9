#include "api/calibrate/fit/fit.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace rankcast::calibration {
namespace {

constexpr int most_rounds = 6;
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

  /// How each row's error changes with a parameter.
  Vector slopes_of(std::size_t index) {
    auto moved = parameters_;
    const double step = 0.05 * std::max(moved[index].spread(), moved[index].value / 2);
    moved[index].value += step;
    Vector slopes;
    for (const auto& placed : sweeps_) {
      const Cluster cluster = with_parameters(*placed.cluster, moved);
      Forecaster forecaster(placed, cluster, ignored_);
      for (const Measurement& row : placed.sweep.rows) {
        const Forecast& before = forecasts_[slopes.size()];
        const Forecast after = moved[index].may_affect(before.algorithm, placed.plan())
                                   ? forecaster.at(row.whole_buffer)
                                   : before;
        // A change of algorithm is a jump, not a slope.
        slopes.push_back(after.algorithm == before.algorithm
                             ? to_seconds(after.time - before.time) / to_seconds(row.time) / step
                             : 0);
      }
    }
    return slopes;
  }

  /// Takes the best step of the linear model, or a part of it. Returns false if that gains little.
  bool improve(const std::vector<Vector>& slopes) {
    const double before = loss(parameters_, forecasts_);
    auto trial = linear_optimum(slopes);
    for (int attempt = 0; attempt < 3; ++attempt) {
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
    const auto count = static_cast<double>(parameters_.size());
    for (int round = 0; round < most_rounds; ++round) {
      std::vector<Vector> slopes(parameters_.size());
      for (std::size_t index = 0; index < parameters_.size(); ++index) {
        progress((round + static_cast<double>(index) / count) / most_rounds);
        if (free(parameters_[index])) {
          slopes[index] = slopes_of(index);
        }
      }
      if (!improve(slopes) || loss() <= negligible_loss) {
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
  std::vector<Forecast> forecasts;
  for (const auto& placed : sweeps) {
    const Cluster cluster = with_parameters(*placed.cluster, parameters);
    Forecaster forecaster(placed, cluster, warnings);
    for (const Measurement& row : placed.sweep.rows) {
      forecasts.push_back(forecaster.at(row.whole_buffer));
    }
  }
  return forecasts;
}

double fit(std::span<const PlacedSweep> sweeps, std::vector<Parameter>& parameters,
           const std::function<bool(const Parameter&)>& free,
           const std::function<void(double)>& progress) {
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
