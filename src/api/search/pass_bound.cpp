#include "api/search/pass_bound.h"

#include <algorithm>

namespace rankcast::layouts {

using generator::ScheduleKind;
using generator::Setup;
using generator::Unit;

void PassBound::PassTime::add(const PassTime& other, std::int64_t times) {
  gpu += other.gpu * times;
  launches += other.launches * times;
  stalls += other.stalls * times;
}

PassBound::PassBound(const Setup& setup, const Column& column, UnitLibrary& library)
    : column_(column), passes_(library.of(setup, column)) {}

const PassBound::PassTimes& PassBound::times_of(const Setup& setup, const Unit& unit,
                                                std::int64_t stage, Timed timed) {
  const auto [entry, is_new] = times_.try_emplace({stage, timed, key_of(unit)});
  PassTimes& times = entry->second;
  if (!is_new) {
    return times;
  }
  StagePrices prices(column_, stage, timed, {setup.options.jitter});
  const auto walk = [&](const PricedNodes& nodes) {
    RankPath path(*nodes.program, nodes.costs, prices);
    path.advance();
    times.load.add(path.load(), 1);
    return PassTime{path.end_of(nodes.tail), nodes.launches, nodes.stalls};
  };
  const UnitPasses::Passes& passes = passes_.of(unit);
  times.forward = walk(passes.forward);
  times.backward = walk(passes.backward);
  if (setup.features.gathers_each_pass && timed != Timed::by_gpu_links) {
    PricedNodes& sharding = sharding_[key_of(unit)];
    if (!sharding.program) {
      sharding = passes_.sharding_of(unit, setup, column_);
    }
    walk(sharding);
  }
  return times;
}

PassBound::PassTimes PassBound::chunk_times(const Setup& setup, std::int64_t position,
                                            std::int64_t stage, Timed timed) {
  const std::vector<Unit>& chunk = setup.chunk(position);
  PassTimes sum;
  for (auto unit = chunk.begin(); unit != chunk.end();) {
    const auto unlike = std::find_if(unit, chunk.end(), [key = key_of(*unit)](const Unit& other) {
      return key_of(other) != key;
    });
    const PassTimes& times = times_of(setup, *unit, stage, timed);
    sum.forward.add(times.forward, unlike - unit);
    sum.backward.add(times.backward, unlike - unit);
    sum.load.add(times.load, unlike - unit);
    unit = unlike;
  }
  return sum;
}

namespace {

/// Other schedules split their passes, or run two at once.
bool runs_whole_passes(const generator::PipelineSchedule& schedule) {
  return schedule.kind == ScheduleKind::one_forward_one_backward && !schedule.pairs_passes;
}

}  // namespace

Time PassBound::of_micro_batch(const Setup& setup) {
  PassTimes all;
  for (std::int64_t position = 0; position < std::ssize(setup.chunks); ++position) {
    const PassTimes times = chunk_times(setup, position, 0, Timed::by_gpu_links);
    all.forward.add(times.forward, 1);
    all.backward.add(times.backward, 1);
    all.load.add(times.load, 1);
  }
  if (runs_whole_passes(setup.schedule)) {
    return all.forward.total() + all.backward.total();
  }
  all.forward.add(all.backward, 1);
  return PassTime{all.load.compute, all.forward.launches, all.forward.stalls}.total();
}

std::vector<Time> PassBound::by_stage(const Setup& setup,
                                      const std::function<Timed(std::int64_t)>& timed) {
  const generator::PipelineSchedule& schedule = setup.schedule;
  const std::int64_t micro_batches = schedule.micro_batches_of_chunk();
  std::vector<Time> bounds;
  Time fill;
  Time drain;
  for (std::int64_t stage = 0; stage < setup.options.pp; ++stage) {
    const Time before = schedule.kind == ScheduleKind::dual_pipe ? Time() : fill;
    // Other schedules leave weight gradients for the end.
    const Time after = schedule.kind == ScheduleKind::one_forward_one_backward ? drain : Time();
    Time whole_passes;
    PassTime work;
    Load load;
    for (const std::int64_t position : schedule.positions_of(stage)) {
      const PassTimes times = chunk_times(setup, position, stage, timed(stage));
      whole_passes += (times.forward.total() + times.backward.total()) * micro_batches;
      work.add(times.forward, micro_batches);
      work.add(times.backward, micro_batches);
      load.add(times.load, micro_batches);
      fill += position == stage ? times.forward.total() : Time();
      drain += position == stage ? times.backward.total() : Time();
    }
    work.gpu = load.compute;
    const Time passes = runs_whole_passes(schedule) ? whole_passes : work.total();
    bounds.push_back(
        std::max(before + std::max(load.least_time(), passes + after), load.least_time_of_node()));
  }
  return bounds;
}

Time PassBound::by_links(const Setup& setup) {
  return std::ranges::max(by_stage(setup, [](std::int64_t) { return Timed::by_node_links; }));
}

Time PassBound::by_busiest_stage(const Setup& setup, Timed timed) {
  const std::vector<Time> plain = by_stage(setup, [](std::int64_t) { return Timed::none; });
  const std::int64_t busiest = std::ranges::max_element(plain) - plain.begin();
  return std::ranges::max(
      by_stage(setup, [&](std::int64_t stage) { return stage == busiest ? timed : Timed::none; }));
}

Time PassBound::by_all_stages(const Setup& setup) {
  return std::ranges::max(by_stage(setup, [](std::int64_t) { return Timed::all; }));
}

}  // namespace rankcast::layouts
