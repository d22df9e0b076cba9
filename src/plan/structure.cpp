#include "plan/structure.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <utility>

#include "plan/connection_key.h"
#include "plan/loops.h"

namespace rankcast::plan {
namespace {

void visit_list(const std::vector<Step>& steps, std::uint32_t member,
                std::vector<std::int64_t>& indices,
                const std::function<void(const Step&, const Scope&)>& visit) {
  for (const Step& step : steps) {
    visit(step, {member, indices});
    if (const auto* pipeline = std::get_if<Pipeline>(&step.action)) {
      visit_list(pipeline->body, member, indices, visit);
    } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
      std::int64_t passes = loop->count.evaluate({member, indices});
      passes = is_steady(loop->body, indices.size()) ? std::min<std::int64_t>(passes, 1) : passes;
      for (indices.push_back(0); indices.back() < passes; ++indices.back()) {
        visit_list(loop->body, member, indices, visit);
      }
      indices.pop_back();
    }
  }
}

bool touches(const std::vector<Step>& steps, Place place) {
  return std::ranges::any_of(steps, [place](const Step& step) {
    if (const auto* loop = std::get_if<Loop>(&step.action)) {
      return touches(loop->body, place);
    }
    if (const auto* pipeline = std::get_if<Pipeline>(&step.action)) {
      return touches(pipeline->body, place);
    }
    const auto* move = std::get_if<Move>(&step.action);
    return move != nullptr && (std::ranges::count(move->sources, place, &Operand::place) > 0 ||
                               std::ranges::count(move->destinations, place, &Operand::place) > 0);
  });
}

bool touches(const Plan& plan, Place place) {
  return std::ranges::any_of(plan.roles, [place](const Role& role) {
    return std::ranges::any_of(role.lanes,
                               [place](const Lane& lane) { return touches(lane.steps, place); });
  });
}

/// The lanes of all members, with an edge from each to those that wait for it.
class LaneGraph {
 public:
  /// Returns false if the lane meets others in any further way.
  bool add_lane(const Lane& lane, std::uint32_t member, std::uint32_t first_of_member) {
    const std::uint32_t self = lanes_++;
    bool is_plain = true;
    visit_steps(lane, member, [&](const Step& step, const Scope& scope) {
      for (const Dependency& dependency : step.after) {
        edges_.emplace_back(first_of_member + dependency.lane.evaluate(scope), self);
      }
      if (const auto* move = std::get_if<Move>(&step.action)) {
        is_plain = is_plain && add_ends(move->sources, true, self, scope) &&
                   add_ends(move->destinations, false, self, scope);
      } else {
        is_plain =
            is_plain && (step.action.index() == 0 || std::holds_alternative<Loop>(step.action));
      }
    });
    return is_plain;
  }

  [[nodiscard]] std::uint32_t lanes() const { return lanes_; }

  bool has_no_cycle() {
    for (const auto& [key, ends] : connections_) {
      edges_.push_back(ends);
    }
    std::ranges::sort(edges_);
    std::vector<std::uint32_t> awaited(lanes_);
    for (const auto& [from, to] : edges_) {
      ++awaited[to];
    }
    std::vector<std::uint32_t> free;
    for (std::uint32_t lane = 0; lane < lanes_; ++lane) {
      if (awaited[lane] == 0) {
        free.push_back(lane);
      }
    }
    for (std::size_t next = 0; next < free.size(); ++next) {
      for (const auto& [from, to] :
           std::ranges::equal_range(edges_, free[next], {}, &Edge::first)) {
        if (--awaited[to] == 0) {
          free.push_back(to);
        }
      }
    }
    return free.size() == lanes_;
  }

 private:
  using Edge = std::pair<std::uint32_t, std::uint32_t>;

  bool add_ends(const std::vector<Operand>& operands, bool inward, std::uint32_t lane,
                const Scope& scope) {
    const auto member = static_cast<std::uint32_t>(scope.member);
    for (const Operand& operand : operands) {
      if (operand.place == Place::connection) {
        const auto peer = static_cast<std::uint32_t>(operand.peer.evaluate(scope));
        Edge& ends =
            connections_[{inward ? peer : member, inward ? member : peer, operand.channel}];
        (inward ? ends.second : ends.first) = lane;
      } else if (operand.place != Place::local || operand.packets) {
        return false;
      }
    }
    return true;
  }

  std::uint32_t lanes_ = 0;
  std::vector<Edge> edges_;
  tsl::robin_map<ConnectionKey, Edge, EndsHash> connections_;
};

}  // namespace

void visit_steps(const Lane& lane, std::uint32_t member,
                 const std::function<void(const Step&, const Scope&)>& visit) {
  std::vector<std::int64_t> indices;
  visit_list(lane.steps, member, indices, visit);
}

BlockSetup block_setup_of(const Plan& plan) {
  return {plan.protocol, plan.messaging, plan.instances, touches(plan, Place::connection),
          touches(plan, Place::member_set)};
}

bool is_feed_forward(const Plan& plan) {
  LaneGraph graph;
  for (std::uint32_t member = 0; member < plan.members; ++member) {
    const std::uint32_t first = graph.lanes();
    for (const Lane& lane : plan.role(member).lanes) {
      if (!graph.add_lane(lane, member, first)) {
        return false;
      }
    }
  }
  return graph.has_no_cycle();
}

ProxyUsers::ProxyUsers(const Plan& plan, std::uint32_t member,
                       std::span<const std::uint32_t> node_of)
    : instances_(plan.instances) {
  for (const Lane& lane : plan.role(member).lanes) {
    const auto first = std::ssize(peers_);
    bool has_waited = false;
    bool opens = false;
    visit_steps(lane, member, [&](const Step& step, const Scope& scope) {
      const auto* move = std::get_if<Move>(&step.action);
      has_waited = has_waited || !step.after.empty() ||
                   (move != nullptr &&
                    std::ranges::count(move->sources, Place::connection, &Operand::place) > 0);
      for (std::size_t i = 0; move != nullptr && i < move->destinations.size(); ++i) {
        const Operand& to = move->destinations[i];
        const auto peer = static_cast<std::size_t>(to.peer.evaluate(scope));
        if (to.place == Place::connection && peer < node_of.size() &&
            node_of[peer] != node_of[member]) {
          peers_.push_back(static_cast<std::uint32_t>(peer));
          opens = opens || !has_waited;
        }
      }
    });
    std::sort(peers_.begin() + first, peers_.end());
    peers_.erase(std::unique(peers_.begin() + first, peers_.end()), peers_.end());
    opens_.push_back(opens);
    opening_lanes_ += opens ? 1 : 0;
  }
  std::ranges::sort(peers_);
}

std::int64_t ProxyUsers::of(std::uint32_t lane, std::uint32_t peer) const {
  return instances_ * std::max<std::int64_t>(std::ssize(std::ranges::equal_range(peers_, peer)),
                                             opens_[lane] ? opening_lanes_ : 1);
}

}  // namespace rankcast::plan
