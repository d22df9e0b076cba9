#pragma once

#include <functional>
#include <span>
#include <vector>

#include "api/calibrate/fit/forecast.h"
#include "api/calibrate/fit/parameters.h"

namespace rankcast::calibration {

/// The loss of one small row that is 2% off. A fit this good needs no other attempt.
inline constexpr double negligible_loss = 0.01;

/// One for each row of each sweep, in order.
std::vector<Forecast> forecast_all(std::span<const PlacedSweep> sweeps,
                                   std::span<const Parameter> parameters, Warnings& warnings);

/// Moves the parameters that are `chosen` towards the least relative error on the sweeps. The loss
/// is nearly absolute, so that a warm-up spike does not steer it, and a weak pull towards each
/// start settles what the data leaves open. `progress` is given the share that is done. Returns
/// the loss, which compares fits to the same sweeps.
double fit(std::span<const PlacedSweep> sweeps, std::vector<Parameter>& parameters,
           const std::function<bool(const Parameter&)>& chosen,
           const std::function<void(double)>& progress);

}  // namespace rankcast::calibration
