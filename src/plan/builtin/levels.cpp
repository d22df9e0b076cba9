#include "plan/builtin/levels.h"

#include <numeric>

#include "base/random.h"

namespace rankcast::collectives {
namespace {

Expr unchanged(const Expr& value) { return value; }

Mapping through_table(std::vector<std::int32_t> table) {
  if (table.empty()) {
    return unchanged;
  }
  return [shared = std::make_shared<const std::vector<std::int32_t>>(std::move(table))](
             const Expr& index) { return Expr::lookup(shared, index); };
}

RingOrder order_of(const std::vector<std::int32_t>& positions) {
  std::vector<std::int32_t> places(positions.size());
  for (std::size_t place = 0; place < positions.size(); ++place) {
    places[static_cast<std::size_t>(positions[place])] = static_cast<std::int32_t>(place);
  }
  return {through_table(positions), through_table(std::move(places))};
}

std::vector<RingOrder> both_directions(const RingOrder& ring, std::int64_t size) {
  if (size == 2) {
    return {ring};
  }
  return {ring,
          {[=](const Expr& place) { return ring.position_at(size - 1 - place); },
           [=](const Expr& position) { return size - 1 - ring.place_of(position); }}};
}

/// Each ring enters a node at the GPU on whose rail it left the one before, which takes
/// passing every other node backwards.
std::vector<RingOrder> rings_through_nodes(const GroupLayout& layout) {
  std::vector<RingOrder> rings;
  const auto count = layout.node_rings();
  for (std::uint32_t ring = 0; ring < count; ++ring) {
    std::vector<std::int32_t> members;
    std::uint32_t node = 0;
    for (const auto size : layout.node_sizes) {
      const auto first = static_cast<std::uint32_t>(members.size());
      const bool backwards = node++ % 2 == 1;
      for (std::uint32_t visit = 0; visit < size; ++visit) {
        members.push_back(static_cast<std::int32_t>(
            layout.member_at(first + (ring + (backwards ? size - 1 - visit : visit)) % size)));
      }
    }
    rings.push_back(order_of(members));
  }
  return rings;
}

LevelNodes nodes_of(const GroupLayout& layout, const LevelSpec& spec) {
  std::vector<std::int32_t> node_of;
  std::vector<std::int32_t> firsts{0};
  for (const auto size : layout.node_sizes) {
    node_of.insert(node_of.end(), size, static_cast<std::int32_t>(firsts.size() - 1));
    firsts.push_back(static_cast<std::int32_t>(node_of.size()));
  }
  return {spec.node_trees, spec.through_switch, std::ssize(layout.node_sizes),
          through_table(std::move(node_of)), through_table(std::move(firsts))};
}

/// The lines of `size` indices that lie `stride` apart.
struct Lines {
  std::int64_t size;
  std::int64_t stride;

  [[nodiscard]] Expr position_of(const Expr& index) const { return index / stride % size; }
  [[nodiscard]] Expr line_of(const Expr& index) const {
    return index / (stride * size) * stride + index % stride;
  }
};

/// An order of the line of `index`, drawn from the line's number.
RingOrder shuffled_order(Lines lines, const Expr& index, std::uint32_t members) {
  std::vector<std::int32_t> positions;
  std::vector<std::int32_t> places(members);
  std::vector<std::int32_t> order(lines.size);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t first = 0; first < members; first += order.size()) {
    Random(first).shuffle(order);
    for (const std::int32_t position : order) {
      places[first + position] = static_cast<std::int32_t>(positions.size() - first);
      positions.push_back(position);
    }
  }
  const auto in_line = [first = lines.line_of(index) * lines.size](Mapping table) {
    return [first, table = std::move(table)](const Expr& entry) { return table(first + entry); };
  };
  return {in_line(through_table(std::move(positions))), in_line(through_table(std::move(places)))};
}

Level level_along(const GroupLayout& layout, const RingOrder& indices, Lines lines,
                  const LevelSpec& spec, plan::Plan& plan) {
  const Expr index = indices.place_of(Expr::member());
  const bool whole = lines.size == layout.members;
  Level level;
  level.size = lines.size;
  level.position = whole ? Expr::member() : lines.position_of(index);
  level.member_at = unchanged;
  if (!whole) {
    level.member_at = [=, first = index - level.position * lines.stride](const Expr& position) {
      return indices.position_at(first + position * lines.stride);
    };
  }
  level.rings = {{unchanged, unchanged}};
  if (spec.method == Method::merged_rings) {
    level.rings = {indices};
    level.node_size = layout.dimensions.front().size;
  } else if (!spec.rings.empty()) {
    level.rings.clear();
    for (auto ring : spec.rings) {
      for (auto& position : ring) {
        position = whole ? static_cast<std::int32_t>(layout.member_at(position)) : position;
      }
      level.rings.push_back(order_of(ring));
    }
  } else if (spec.method == Method::multi_ring) {
    level.rings = whole && layout.node_rings() > 1
                      ? rings_through_nodes(layout)
                      : both_directions(whole ? indices : level.rings.front(), lines.size);
  }
  if (spec.is_shuffled) {
    level.shuffle = shuffled_order(lines, index, layout.members);
  }
  if (spec.node_trees > 0) {
    level.nodes = nodes_of(layout, spec);
  }
  if (spec.through_switch) {
    level.member_set = std::ssize(plan.member_sets) + level.nodes.node_of(index);
    std::uint32_t next = 0;
    for (const std::uint32_t size : layout.node_sizes) {
      for (auto& set = plan.member_sets.emplace_back(); set.size() < size;) {
        set.push_back(layout.member_at(next++));
      }
    }
  }
  if (spec.method == Method::in_switch) {
    level.member_set = std::ssize(plan.member_sets) + (whole ? 0 : lines.line_of(index));
    plan.member_sets.resize(plan.member_sets.size() + layout.members / lines.size);
    for (std::uint32_t member = 0; member < layout.members; ++member) {
      plan.member_sets[level.member_set.evaluate({member, {}})].push_back(member);
    }
  }
  return level;
}

}  // namespace

std::vector<Level> make_levels(const GroupLayout& layout, const PlanSpec& spec, plan::Plan& plan) {
  const RingOrder indices = order_of(layout.order);
  if (spec.levels.size() == 1) {
    return {level_along(layout, indices, {layout.span(), 1}, spec.levels.front(), plan)};
  }
  std::vector<Level> levels;
  for (std::size_t number = 0; number < spec.levels.size(); ++number) {
    const Lines lines{layout.dimensions[number].size, layout.stride(number)};
    levels.push_back(level_along(layout, indices, lines, spec.levels[number], plan));
  }
  return levels;
}

Mapping block_numbers(const GroupLayout& layout) {
  return layout.span() == layout.members ? through_table(layout.order) : unchanged;
}

}  // namespace rankcast::collectives
