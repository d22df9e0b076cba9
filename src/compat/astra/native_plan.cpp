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

std::string plan_name(const Recipe& recipe) {
  constexpr std::array<std::string_view, 4> names{"ring", "direct", "halvingDoubling",
                                                  "doubleBinaryTree"};
  std::string name;
  for (const Phase& phase : recipe.phases) {
    name += fmt::format("{}{}", name.empty() ? "" : "+",
                        names[static_cast<std::size_t>(phase.algorithm)]);
  }
  return name.empty() ? "none" : name;
}

/// `coordinates` holds the member's place in each phase.
plan::Role competing_chunks(const Recipe& recipe, std::span<const std::uint32_t> coordinates) {
  plan::Role role;
  // Chunks come first, since lanes that tie are served by number.
  role.lanes.resize(recipe.chunks);
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t> queues;
  std::uint32_t channel = 0;
  for (std::uint32_t chunk = 0; chunk < recipe.chunks; ++chunk) {
    std::vector<plan::Step> steps;
    for (std::size_t index = 0; index < recipe.phases.size(); ++index) {
      const Phase& phase = recipe.phases[index];
      const auto [queue, is_new] = queues.try_emplace({phase.dimension, phase.queue_of(chunk)});
      if (is_new) {
        queue->second = add_semaphore(role, recipe.queue_capacity);
      }
      steps.push_back(plan::wait_for(queue->second));
      append_visit({recipe, phase, chunk, channel, coordinates[index]}, steps, role);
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
  FixedOrderWriter(const Recipe& recipe, std::span<const std::uint32_t> coordinates)
      : recipe_(recipe),
        coordinates_(coordinates),
        places_(std::min(recipe.queue_capacity, recipe.chunks)) {}

  plan::Role write() && {
    std::vector<plan::Lane> queues;
    for (std::uint32_t place = 0; place < places_; ++place) {
      std::map<std::uint32_t, std::vector<plan::Step>> lane_of_dimension;
      for (std::uint32_t index = 0; index < recipe_.phases.size(); ++index) {
        append_chunks(index, place, lane_of_dimension[recipe_.phases[index].dimension]);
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
    const Phase& phase = recipe_.phases[index];
    const std::int64_t finished = add_semaphore(role_);
    const std::int64_t arrived = std::exchange(finished_upstream_, finished);
    const std::uint32_t channel = (index * places_ + place) * channels_per_visit;
    const auto append_chunk = [&](std::uint32_t turn, std::vector<plan::Step>& steps) {
      if (index > 0) {
        steps.push_back(plan::wait_for(arrived));
      }
      append_visit({recipe_, phase, place + turn * places_, channel, coordinates_[index]}, steps,
                   role_);
      if (index + 1 < recipe_.phases.size()) {
        steps.push_back(plan::signal_here(finished));
      }
    };

    const std::int64_t count = divide_rounding_up(recipe_.chunks - place, places_);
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

  const Recipe& recipe_;
  std::span<const std::uint32_t> coordinates_;
  std::uint32_t places_;
  plan::Role role_;
  std::int64_t finished_upstream_ = 0;  ///< The semaphore of the phase that was written last.
};

}  // namespace

QueueForm fastest_form(const Recipe& recipe, bool shared_links) {
  const bool one_at_a_time = recipe.queue_capacity == 1 || recipe.chunks == 1;
  for (const Phase& phase : recipe.phases) {
    const bool revisited =
        std::ranges::count(recipe.phases, phase.dimension, &Phase::dimension) > 1;
    // All chunks join the first queue at the start, so those that come back are behind them.
    const bool one_queue_in_order = !revisited || recipe.chunks == 1 ||
                                    (phase.dimension == recipe.phases.front().dimension &&
                                     recipe.phases.back().first_queue == 0);
    const Helpers helpers = helpers_of(recipe, phase);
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

plan::Plan native_plan(const Recipe& recipe, QueueForm form) {
  plan::Plan plan{.name = plan_name(recipe), .members = recipe.members, .has_addresses = false};
  // Members differ only by their places in trees.
  std::map<std::vector<std::uint32_t>, std::uint32_t> role_numbers;
  const bool has_tree = std::ranges::any_of(recipe.phases, is_tree);
  for (std::uint32_t member = 0; member < (has_tree ? recipe.members : 1); ++member) {
    std::vector<std::uint32_t> coordinates;
    coordinates.reserve(recipe.phases.size());
    for (const Phase& phase : recipe.phases) {
      coordinates.push_back(is_tree(phase) ? member / phase.stride % phase.size : 0);
    }
    const auto [number, is_new] = role_numbers.try_emplace(coordinates, plan.roles.size());
    if (is_new) {
      plan.roles.push_back(form == QueueForm::fixed_order
                               ? FixedOrderWriter(recipe, coordinates).write()
                               : competing_chunks(recipe, coordinates));
    }
    if (has_tree) {
      plan.role_of.push_back(number->second);
    }
  }
  return plan;
}

}  // namespace rankcast::astra
