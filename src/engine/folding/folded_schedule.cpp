#include "engine/folding/folded_schedule.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <utility>

namespace rankcast::engine {
namespace {

class ScheduleFolder {
 public:
  ScheduleFolder(const Symmetry& symmetry, PathRouter& router, const Group& group,
                 const CallToFold& call)
      : symmetry_(symmetry),
        router_(router),
        group_(group),
        members_(call.members),
        seats_(symmetry.shared[call.group.index()].seats),
        vertices_(symmetry.shared[call.group.index()].calls[call.call]),
        real_(*vertices_.pattern->schedule) {}

  /// The first member in each class of seats runs its lanes. Others of that class only wait for
  /// them: they are ranks that differ, in seats that do not.
  RoutedSchedule fold() && {
    std::map<std::uint32_t, std::vector<std::uint32_t>> sitters;  // By twin seat.
    for (std::uint32_t member = 0; member < members_.size(); ++member) {
      sitters[seat_of(member)].push_back(member);
    }
    folded_.counters.resize(members_.size());
    std::vector<std::int64_t> lanes_of(members_.size());
    for (std::uint32_t member = 0; member < members_.size(); ++member) {
      const std::span<const std::uint32_t> fellows = sitters[seat_of(member)];
      if (fellows.front() == member) {
        lanes_of[member] = add_lanes(member, fellows.subspan(1));
      } else if (const std::int64_t lanes = lanes_of[fellows.front()]; lanes > 0) {
        const auto op = static_cast<std::uint32_t>(folded_.ops.size());
        folded_.ops.push_back({.kind = plan::OpKind::acquire, .counter = member, .amount = lanes});
        folded_.lanes.push_back({member, op, op + 1});
      }
    }
    for (std::vector<std::uint32_t>* units : {&routed_.arrival_units, &routed_.sent_units}) {
      if (std::ranges::all_of(*units, [](std::uint32_t count) { return count == 1; })) {
        units->clear();
      }
    }
    folded_.algorithm = real_.algorithm;
    folded_.members = static_cast<std::uint32_t>(members_.size());
    routed_.schedule = std::make_shared<const plan::Schedule>(std::move(folded_));
    return std::move(routed_);
  }

 private:
  [[nodiscard]] std::uint32_t seat_of(std::uint32_t member) const {
    return symmetry_.twin[seats_ + members_[member]];
  }

  /// Returns how many it added.
  std::int64_t add_lanes(std::uint32_t member, std::span<const std::uint32_t> waiting) {
    std::set<std::uint32_t> added;
    for (const plan::LaneOps& lane :
         std::ranges::equal_range(real_.lanes, members_[member], {}, &plan::LaneOps::member)) {
      const auto vertex = vertices_.lanes + static_cast<std::uint32_t>(&lane - real_.lanes.data());
      if (!added.insert(symmetry_.twin[vertex]).second) {
        continue;
      }
      const auto first_op = static_cast<std::uint32_t>(folded_.ops.size());
      for (std::uint32_t index = lane.first_op; index < lane.end_op; ++index) {
        plan::Op op = fold_op(real_.ops[index], vertex, member);
        op.target += op.kind == plan::OpKind::repeat ? first_op - lane.first_op : 0;
        folded_.ops.push_back(op);
      }
      for (const std::uint32_t other : waiting) {
        folded_.ops.push_back({.kind = plan::OpKind::signal, .counter = other, .amount = 1});
      }
      folded_.lanes.push_back({member, first_op, static_cast<std::uint32_t>(folded_.ops.size())});
    }
    return std::ssize(added);
  }

  plan::Op fold_op(plan::Op op, std::uint32_t lane, std::uint32_t member) {
    if (op.kind == plan::OpKind::delay || op.kind == plan::OpKind::repeat) {
      return op;
    }
    if (op.kind == plan::OpKind::transfer) {
      op.target = path_for(op, lane, member);
      op.sent_counter = counter_for(op.sent_counter);
    } else if (op.kind == plan::OpKind::signal) {
      op.amount *= units(lane, op.counter);
    }
    op.counter = counter_for(op.counter);
    return op;
  }

  /// How many lanes of the class raise each counter of its class.
  [[nodiscard]] std::uint32_t units(std::uint32_t lane, std::uint32_t counter) const {
    return counter == plan::no_counter ? 1 : symmetry_.ratio(lane, vertices_.counters + counter);
  }

  std::uint32_t counter_for(std::uint32_t counter) {
    if (counter == plan::no_counter) {
      return counter;
    }
    const auto [entry, is_new] = counters_.try_emplace(symmetry_.twin[vertices_.counters + counter],
                                                       folded_.counters.size());
    if (is_new) {
      folded_.counters.push_back(real_.counters[counter]);
    }
    return entry->second;
  }

  std::uint32_t path_for(const plan::Op& op, std::uint32_t lane, std::uint32_t member) {
    const std::uint32_t arrival_units = units(lane, op.counter);
    const std::uint32_t sent_units = units(lane, op.sent_counter);
    const auto [entry, is_new] =
        paths_.try_emplace({lane, op.target, arrival_units, sent_units}, folded_.paths.size());
    if (is_new) {
      plan::Path path = real_.paths[op.target];
      const std::span<const LinkId> links = router_.route(group_, real_, path);
      routed_.routes.push_back(
          symmetry_.fold_route(links, router_.latency(), symmetry_.copies_of(lane)));
      routed_.arrival_units.push_back(arrival_units);
      routed_.sent_units.push_back(sent_units);
      path.kind = plan::PathKind::unicast;
      path.from = path.to = member;
      folded_.paths.push_back(path);
    }
    return entry->second;
  }

  const Symmetry& symmetry_;
  PathRouter& router_;
  const Group& group_;
  std::span<const std::uint32_t> members_;
  std::uint32_t seats_;
  Symmetry::CallVertices vertices_;
  const plan::Schedule& real_;

  plan::Schedule folded_;  ///< Member m waits for another's lanes on counter m.
  RoutedSchedule routed_;
  std::map<std::uint32_t, std::uint32_t> counters_;  ///< By twin vertex.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::uint32_t>, std::uint32_t>
      paths_;
};

RoutedSchedule delays_until(const std::vector<Time>& ends) {
  plan::Schedule delays{.members = static_cast<std::uint32_t>(ends.size())};
  for (std::uint32_t member = 0; member < ends.size(); ++member) {
    delays.lanes.push_back({member, member, member + 1});
    delays.ops.push_back({.amount = ends[member].count()});
  }
  return {.schedule = std::make_shared<const plan::Schedule>(std::move(delays)), .solo_ends = ends};
}

/// Whether two groups of the class meet on a link in this call.
bool meets_its_copies(const Survey& survey, const Symmetry& symmetry, const CallToFold& call) {
  const std::span<const LinkId> links = survey.contended_links[call.group.index()][call.call];
  std::set<std::uint32_t> classes;
  std::size_t links_of_all = 0;
  for (const LinkId link : links) {
    const std::uint32_t twin = symmetry.twin[symmetry.link_vertex[link.index()]];
    links_of_all += classes.insert(twin).second ? symmetry.copies[twin] : 0;
  }
  return links_of_all != links.size() * symmetry.copies[symmetry.first_group + call.group.index()];
}

}  // namespace

RoutedSchedule fold_schedule(const Survey& survey, const Symmetry& symmetry, PathRouter& router,
                             const CallToFold& call) {
  const PlannedGroup& planned = survey.traffic.groups[call.group.index()];
  std::vector<Time> ends;
  for (const std::uint32_t member : call.members) {
    ends.push_back(planned.calls[call.call].ends[member]);
  }
  if (planned.is_alone) {
    return delays_until(ends);
  }
  RoutedSchedule folded =
      ScheduleFolder(symmetry, router, survey.run.groups[call.group.index()], call).fold();
  if (!meets_its_copies(survey, symmetry, call)) {
    folded.solo_ends = std::move(ends);
  }
  return folded;
}

}  // namespace rankcast::engine
