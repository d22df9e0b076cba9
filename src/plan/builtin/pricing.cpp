#include "plan/builtin/pricing.h"

#include <algorithm>
#include <cmath>

#include "base/choice.h"
#include "base/text.h"
#include "plan/lower.h"
#include "plan/plan_file.h"

namespace rankcast::collectives {
namespace {

TransportCosts LibraryModel::* transport_of(plan::Protocol protocol) {
  if (protocol == plan::Protocol::simple) {
    return &LibraryModel::simple;
  }
  return protocol == plan::Protocol::ll ? &LibraryModel::ll : &LibraryModel::ll128;
}

constexpr TransportCosts LibraryModel::* priced_transports[] = {nullptr,
                                                                &LibraryModel::simple,
                                                                &LibraryModel::ll,
                                                                &LibraryModel::ll128,
                                                                &LibraryModel::p2p,
                                                                &LibraryModel::nvls};
/// The transports, the shapes, and then the two flags.
constexpr std::string_view pricing_words[] = {"one-sided",    "simple", "ll",    "ll128",
                                              "p2p",          "nvls",   "other", "ring",
                                              "merged-rings", "tree",   "ramps", "fused"};
constexpr std::size_t first_shape_word = std::size(priced_transports);

Pricing stated_pricing(const plan::Plan& plan) {
  Pricing pricing;
  for (const std::string_view word : split(plan.pricing, ' ')) {
    const std::size_t index = choose(word, pricing_words, place_of(plan) + ": rankcast_pricing");
    if (index < first_shape_word) {
      pricing.transport = priced_transports[index];
    } else if (index + 2 < std::size(pricing_words)) {
      pricing.shape = static_cast<Pricing::Shape>(index - first_shape_word);
    } else {
      (pricing_words[index] == "ramps" ? pricing.ramps : pricing.fused) = true;
    }
  }
  return pricing;
}

bool sends_messages(const std::vector<plan::Step>& steps) {
  return std::ranges::any_of(steps, [](const plan::Step& step) {
    if (const auto* loop = std::get_if<plan::Loop>(&step.action)) {
      return sends_messages(loop->body);
    }
    const auto* move = std::get_if<plan::Move>(&step.action);
    return move != nullptr && std::ranges::count(move->destinations, plan::Place::connection,
                                                 &plan::Operand::place) > 0;
  });
}

double in_mebibytes(Bytes bytes) { return static_cast<double>(bytes.count()) / (1 << 20); }

/// Adds the library's costs to those of the cluster.
class LibraryPrices {
 public:
  LibraryPrices(const PlacedPlan& placed, Bytes whole_buffer)
      : placed_(placed),
        library_(*placed.cluster.library),
        shape_(placed.pricing.shape),
        transport_(placed.pricing.transport == nullptr ? TransportCosts{}
                                                       : library_.*placed.pricing.transport),
        rings_(placed.layout.node_rings()),
        node_of_(placed.layout.members) {
    if (placed.pricing.transport == &LibraryModel::p2p ||
        placed.pricing.transport == &LibraryModel::nvls) {
      const Time least = std::min(library_.ll.network_hop, transport_.network_hop);
      const double fullness = std::min(1.0, std::sqrt(in_mebibytes(whole_buffer) / 32));
      transport_.network_hop = least + scaled(transport_.network_hop - least, fullness);
    }
    std::uint32_t index = 0;
    for (std::uint32_t node = 0; node < placed.layout.node_sizes.size(); ++node) {
      for (auto left = placed.layout.node_sizes[node]; left > 0; --left) {
        node_of_[placed.layout.member_at(index++)] = node;
      }
    }
  }

  [[nodiscard]] Time startup(Bytes whole_buffer) const {
    const plan::Plan& plan = placed_.plan;
    const bool one_node = placed_.layout.node_sizes.size() == 1;
    Time time = transport_.startup;
    if (placed_.pricing.ramps) {
      const double moved = in_mebibytes(whole_buffer) * bus_factor(plan.collective, plan.members);
      time += scaled(library_.ramp, std::sqrt(moved));
    }
    const bool exchanges = placed_.pricing.fused && plan.collective == Collective::alltoall;
    if ((shape_ == Pricing::Shape::ring || exchanges) && one_node) {
      // A member's own block passes through its memory once more than the others. In an
      // all-to-all about half of that is hidden behind the sends.
      time += transfer_time(whole_buffer / plan.members / (exchanges ? 2 : 1),
                            placed_.cluster.costs.copy_rate);
    }
    return time;
  }

  [[nodiscard]] Time hop(const plan::Path& path) const {
    const Time inside = transport_.node_hop + (relays() ? library_.relay_latency : Time());
    if (shape_ == Pricing::Shape::merged_rings) {
      // Each merged step waits for the network's links, which a single ring meets once in a node.
      const Time others = (inside - placed_.pricing.network_surplus) * (rings_ - 1);
      return std::max(Time(), (others + transport_.network_hop) / rings_);
    }
    if (shape_ == Pricing::Shape::rail_rings && !inside_node(path)) {
      // The slices' hops to the next node stand for a whole passage through this one.
      const Time passage =
          (inside + library_.relay_latency) * (rings_ - 1) + transport_.network_hop;
      return passage / rail_ring_slices;
    }
    return inside_node(path) ? inside : transport_.network_hop;
  }

  [[nodiscard]] double efficiency(const plan::Path& path) const {
    if (path.kind != plan::PathKind::unicast) {
      return library_.nvls.node_efficiency;
    }
    const bool inside = inside_node(path);
    const double own = inside ? transport_.node_efficiency : transport_.network_efficiency;
    if (shape_ == Pricing::Shape::tree) {
      return own * library_.tree_efficiency;
    }
    // Through unequal nodes, the same rings run unmerged.
    const bool side_by_side = shape_ == Pricing::Shape::merged_rings ||
                              (relays() && rings_ > 1 && placed_.layout.dimensions.size() == 1);
    return own * (inside && side_by_side ? library_.relay_efficiency : 1);
  }

 private:
  [[nodiscard]] bool relays() const {
    return placed_.layout.node_sizes.size() > 1 &&
           (shape_ == Pricing::Shape::ring || shape_ == Pricing::Shape::merged_rings);
  }

  [[nodiscard]] bool inside_node(const plan::Path& path) const {
    return path.kind != plan::PathKind::unicast || node_of_[path.from] == node_of_[path.to];
  }

  const PlacedPlan& placed_;
  const LibraryModel& library_;
  Pricing::Shape shape_;
  TransportCosts transport_;
  std::int64_t rings_;
  std::vector<std::uint32_t> node_of_;
};

}  // namespace

std::string words_of(const Pricing& pricing) {
  std::string words(
      pricing_words[std::ranges::find(priced_transports, pricing.transport) - priced_transports]);
  if (pricing.shape != Pricing::Shape::other) {
    words.append(" ").append(
        pricing_words[first_shape_word + static_cast<std::size_t>(pricing.shape)]);
  }
  return words + (pricing.ramps ? " ramps" : "") + (pricing.fused ? " fused" : "");
}

Pricing pricing_of_plan(const plan::Plan& plan) {
  if (!plan.pricing.empty()) {
    return stated_pricing(plan);
  }
  const bool two_sided = std::ranges::any_of(plan.roles, [](const plan::Role& role) {
    return std::ranges::any_of(role.lanes, sends_messages, &plan::Lane::steps);
  });
  if (!two_sided) {
    return {};
  }
  return {transport_of(plan.protocol), plan.messaging.message_bytes == Bytes::max()};
}

Pricing pricing_of_spec(const PlanSpec& spec) {
  using enum Collective;
  if (spec.levels.front().method == Method::in_switch) {
    return {&LibraryModel::nvls, true};
  }
  const auto kind = spec.collective;
  const bool exchange = kind == alltoall || kind == gather || kind == scatter || kind == sendrecv;
  return {exchange ? &LibraryModel::p2p : transport_of(spec.protocol), true};
}

plan::Schedule lower_priced(const PlacedPlan& placed, Bytes whole_buffer,
                            const std::function<Bytes(std::uint32_t, std::uint32_t)>& pair_bytes) {
  const SoftwareCosts& software = placed.cluster.costs;
  std::optional<LibraryPrices> prices;
  plan::Costs costs{
      software.launch, software.copy_rate, software.reduce_rate, [&](plan::Path& path) {
        path.extra_latency = software.message_latency + (prices ? prices->hop(path) : Time());
      }};
  if (placed.cluster.library && placed.layout.span() > 1) {
    costs.launch += prices.emplace(placed, whole_buffer).startup(whole_buffer);
  }
  // Frameworks call in place, so a group of one has nothing to copy.
  if (placed.pricing.fused || placed.layout.span() == 1) {
    costs.copy_rate = costs.reduce_rate = Rate::max();
  }
  plan::Schedule schedule = pair_bytes ? plan::lower_uneven(placed.plan, pair_bytes, costs)
                                       : plan::lower(placed.plan, whole_buffer, costs);
  // A transfer below full efficiency holds its links for longer, as a protocol's flags do.
  for (plan::Op& op : schedule.ops) {
    if (prices && op.kind == plan::OpKind::transfer) {
      op.amount = std::llround(static_cast<double>(op.amount) /
                               prices->efficiency(schedule.paths[op.target]));
    }
  }
  return schedule;
}

}  // namespace rankcast::collectives
