#include "compat/astra/native_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <utility>

#include "compat/astra/phase_steps.h"
#include "plan/steps.h"

namespace rankcast::astra {
namespace {

bool is_tree(const Phase& phase) { return phase.algorithm == Algorithm::double_binary_tree; }

std::string plan_name(const ChunkPhases& chunk_phases) {
  constexpr std::array<std::string_view, 4> names{"ring", "direct", "halvingDoubling",
                                                  "doubleBinaryTree"};
  std::string name;
  for (const Phase& phase : chunk_phases.phases) {
    name += fmt::format("{}{}", name.empty() ? "" : "+",
                        names[static_cast<std::size_t>(phase.algorithm)]);
  }
  return name.empty() ? "none" : name;
}

/// `coordinates` holds the member's place in each phase.
plan::Role competing_chunks(const ChunkPhases& chunk_phases,
                            std::span<const std::uint32_t> coordinates) {
  plan::Role role;
  // Chunks come first, since lanes that tie are served by number.
  role.lanes.resize(chunk_phases.chunks);
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t> queues;
  std::uint32_t channel = 0;
  for (std::uint32_t chunk = 0; chunk < chunk_phases.chunks; ++chunk) {
    std::vector<plan::Step> steps;
    for (std::size_t index = 0; index < chunk_phases.phases.size(); ++index) {
      const Phase& phase = chunk_phases.phases[index];
      const auto [queue, is_new] = queues.try_emplace({phase.dimension, phase.queue_of(chunk)});
      if (is_new) {
        queue->second = add_semaphore(role, chunk_phases.queue_capacity);
      }
      steps.push_back(plan::wait_for(queue->second));
      append_visit({chunk_phases, phase, chunk, channel, coordinates[index]}, steps, role);
      steps.push_back(plan::signal_here(queue->second));
      channel += channels_per_visit;
    }
    role.lanes[chunk].steps = std::move(steps);
  }
  return role;
}

/// Place p of each queue runs the chunks p, p + places, p + 2 * places and so on.
class FixedOrderWriter {
 public:
  FixedOrderWriter(const ChunkPhases& chunk_phases, std::span<const std::uint32_t> coordinates)
      : chunk_phases_(chunk_phases),
        coordinates_(coordinates),
        places_(std::min(chunk_phases.queue_capacity, chunk_phases.chunks)) {}

  plan::Role write() && {
    std::vector<plan::Lane> queues;
    for (std::uint32_t place = 0; place < places_; ++place) {
      std::map<std::uint32_t, std::vector<plan::Step>> lane_of_dimension;
      for (std::uint32_t index = 0; index < chunk_phases_.phases.size(); ++index) {
        append_chunks(index, place, lane_of_dimension[chunk_phases_.phases[index].dimension]);
      }
      for (auto& [dimension, steps] : lane_of_dimension) {
        queues.push_back({std::move(steps)});
      }
    }
    // They precede the helpers, since lanes that tie are served by number.
    role_.lanes.insert(role_.lanes.begin(), std::make_move_iterator(queues.begin()),
                       std::make_move_iterator(queues.end()));
    return std::move(role_);
  }

 private:
  void append_chunks(std::uint32_t index, std::uint32_t place, std::vector<plan::Step>& lane) {
    const Phase& phase = chunk_phases_.phases[index];
    const std::int64_t finished = add_semaphore(role_);
    const std::int64_t arrived = std::exchange(finished_upstream_, finished);
    const std::uint32_t channel = (index * places_ + place) * channels_per_visit;
    const auto append_chunk = [&](std::uint32_t turn, std::vector<plan::Step>& steps) {
      if (index > 0) {
        steps.push_back(plan::wait_for(arrived));
      }
      append_visit({chunk_phases_, phase, place + turn * places_, channel, coordinates_[index]},
                   steps, role_);
      if (index + 1 < chunk_phases_.phases.size()) {
        steps.push_back(plan::signal_here(finished));
      }
    };

    const std::int64_t count = divide_rounding_up(chunk_phases_.chunks - place, places_);
    const std::uint32_t period = is_tree(phase) ? 2 : 1;
    const std::size_t first_helper = role_.lanes.size();
    std::vector<plan::Step> body;
    for (std::uint32_t turn = 0; turn < period; ++turn) {
      append_chunk(turn, body);
    }
    for (plan::Lane& helper : std::span(role_.lanes).subspan(first_helper)) {
      helper.steps = {plan::loop(count, std::move(helper.steps))};
    }
    if (count >= period) {
      lane.push_back(plan::loop(count / period, std::move(body)));
    }
    if (count % period != 0) {
      append_chunk(0, lane);
    }
  }

  const ChunkPhases& chunk_phases_;
  std::span<const std::uint32_t> coordinates_;
  std::uint32_t places_;
  plan::Role role_;
  std::int64_t finished_upstream_ = 0;  ///< The semaphore of the phase that was written last.
};

}  // namespace

QueueForm fastest_form(const ChunkPhases& chunk_phases, bool shared_links) {
  const bool one_at_a_time = chunk_phases.queue_capacity == 1 || chunk_phases.chunks == 1;
  for (const Phase& phase : chunk_phases.phases) {
    const bool revisited =
        std::ranges::count(chunk_phases.phases, phase.dimension, &Phase::dimension) > 1;
    // All chunks join the first queue at the start, so those that come back are behind them.
    const bool one_queue_in_order = !revisited || chunk_phases.chunks == 1 ||
                                    (phase.dimension == chunk_phases.phases.front().dimension &&
                                     chunk_phases.phases.back().first_queue == 0);
    const Helpers helpers = helpers_of(chunk_phases, phase);
    // Equal chunks that cannot delay one another finish in the order in which they start.
    const bool finish_in_order =
        one_at_a_time || !(shared_links || revisited || is_tree(phase) || helpers != Helpers::none);
    if (phase.queues > 1 || helpers == Helpers::single_use || !one_queue_in_order ||
        !finish_in_order) {
      return QueueForm::competing_chunks;
    }
  }
  return QueueForm::fixed_order;
}

plan::Plan native_plan(const ChunkPhases& chunk_phases, QueueForm form) {
  plan::Plan plan{
      .name = plan_name(chunk_phases), .members = chunk_phases.members, .has_addresses = false};
  // Members differ only by their places in trees.
  std::map<std::vector<std::uint32_t>, std::uint32_t> role_numbers;
  const bool has_tree = std::ranges::any_of(chunk_phases.phases, is_tree);
  for (std::uint32_t member = 0; member < (has_tree ? chunk_phases.members : 1); ++member) {
    std::vector<std::uint32_t> coordinates;
    coordinates.reserve(chunk_phases.phases.size());
    for (const Phase& phase : chunk_phases.phases) {
      coordinates.push_back(is_tree(phase) ? member / phase.stride % phase.size : 0);
    }
    const auto [number, is_new] = role_numbers.try_emplace(coordinates, plan.roles.size());
    if (is_new) {
      plan.roles.push_back(form == QueueForm::fixed_order
                               ? FixedOrderWriter(chunk_phases, coordinates).write()
                               : competing_chunks(chunk_phases, coordinates));
    }
    if (has_tree) {
      plan.role_of.push_back(number->second);
    }
  }
  return plan;
}

}  // namespace rankcast::astra
