#include "plan/proof/scales.h"

#include <algorithm>
#include <numeric>

namespace rankcast::plan {
namespace {

constexpr std::int64_t most_cells_per_chunk = std::int64_t{1} << 24;
constexpr std::int64_t finest_unit_ratio = 16;
constexpr std::int64_t most_proved_passes = 1024;

struct Grain {
  std::int64_t parts = 1;  ///< The least common multiple of all part counts.
  std::int64_t unit = 0;   ///< The greatest common divisor of all pipelines' units.
  std::int64_t largest_unit = 0;

  void add(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (const auto* move = std::get_if<Move>(&step.action); move && move->part.count > 1) {
        parts = std::min(std::lcm<std::int64_t>(parts, move->part.count), most_cells_per_chunk);
      } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
        add(loop->body);
      } else if (const auto* pipeline = std::get_if<Pipeline>(&step.action)) {
        unit = std::gcd(unit, pipeline->unit.count());
        largest_unit = std::max(largest_unit, pipeline->unit.count());
        add(pipeline->body);
      }
    }
  }
};

}  // namespace

std::optional<std::int64_t> scratch_slots(const Plan& plan, Bytes unit) {
  std::int64_t chunks = 0;
  for (const Role& role : plan.roles) {
    chunks = std::max<std::int64_t>(chunks, role.scratch_chunks);
  }
  if (!plan.scratch_bytes || chunks == 0) {
    return std::nullopt;
  }
  return std::max<std::int64_t>(1, plan.scratch_bytes->count() / chunks / unit.count());
}

std::vector<Scale> scales_to_prove(const Plan& plan) {
  Grain grain;

  for (const Role& role : plan.roles) {
    std::ranges::for_each(role.lanes, [&](const Lane& lane) { grain.add(lane.steps); });
  }
  // Units this long hold any operand in one pass.
  std::vector<Scale> scales{{.chunk = grain.parts, .ticks = grain.parts << 32}};
  if (grain.largest_unit <= 0) {
    return scales;
  }
  const std::int64_t ticks =
      grain.parts * std::min(grain.largest_unit / grain.unit, finest_unit_ratio);
  std::vector<std::int64_t> passes{1, 2, 3};
  if (const std::optional<std::int64_t> slots = scratch_slots(plan, Bytes(grain.largest_unit))) {
    passes.push_back(std::min(*slots + 2, most_proved_passes));
  }
  for (const std::int64_t count : passes) {
    scales.push_back({.chunk = count * ticks, .ticks = ticks, .bytes = grain.largest_unit});
  }
  return scales;
}

}  // namespace rankcast::plan
