#include <algorithm>

#include "plan/builtin/algorithms/phase.h"

namespace rankcast::collectives {
namespace {

/// With a window, a member hears from those who send to it in the same round. Without one, a lane
/// serves one peer both ways, so that the plan does not depend on the members' order.
Expr sender_at(const Phase& phase, const Expr& distance) {
  return phase.window == 0 ? phase.ahead(distance) : phase.behind(distance);
}

/// Visits the distances 1 to size - 1, as many at a time as the window allows. `local_work` does
/// not wait for them all: it has a lane of its own, or with a window follows on the first.
void for_each_distance(LaneBuilder& builder, const Phase& phase,
                       const std::function<void(LaneBuilder&, const Expr& distance)>& body,
                       const std::function<void(LaneBuilder&)>& local_work = {}) {
  const auto peers = phase.size() - 1;
  const auto lanes = phase.window == 0 ? peers : std::min<std::int64_t>(phase.window, peers);
  const bool has_own_lane = phase.window == 0 && local_work;
  const auto branches = static_cast<std::uint32_t>(lanes + (has_own_lane ? 1 : 0));
  builder.fork(branches, [&](LaneBuilder& lane, std::int64_t number) {
    if (number < lanes) {
      lane.repeat(divide_rounding_up(peers - number, lanes),
                  [&](const Expr& pass) { body(lane, pass * lanes + (number + 1)); });
    }
    if (local_work && number == (has_own_lane ? lanes : 0)) {
      local_work(lane);
    }
  });
}

/// Receives one contribution from each other position with `exchange`, and adds them all up.
void collect_and_add(
    LaneBuilder& builder, const Phase& phase, const Region& own,
    const std::function<void(LaneBuilder&, const Expr&, const Region&)>& exchange) {
  const Region inbox = builder.new_scratch((phase.size() - 1) * phase.chunks);
  for_each_distance(builder, phase, [&](LaneBuilder& lane, const Expr& distance) {
    exchange(lane, distance, inbox.at((distance - 1) * phase.chunks));
  });
  const Region& sum = phase.destination;
  builder.move({own, inbox}, {sum}, phase.chunks);
  builder.repeat(phase.size() - 2, [&](const Expr& pass) {
    builder.move({sum, inbox.at((pass + 1) * phase.chunks)}, {sum}, phase.chunks);
  });
}

void direct_reduce_scatter(LaneBuilder& builder, const Phase& phase) {
  collect_and_add(builder, phase, phase.source.at(phase.position() * phase.chunks),
                  [&](LaneBuilder& lane, const Expr& distance, const Region& slot) {
                    const Expr to = phase.ahead(distance);
                    lane.copy(phase.source.at(to * phase.chunks), phase.link(to), phase.chunks);
                    lane.copy(phase.link(sender_at(phase, distance)), slot, phase.chunks);
                  });
}

/// All-gather, all-to-all, broadcast, gather and scatter differ only in who sends and receives,
/// and in whether each end has a block for each peer.
void direct_exchange(LaneBuilder& builder, const Phase& phase) {
  using enum Collective;
  const auto kind = phase.collective;
  const auto outgoing = [&](const Expr& to) {
    return phase.source.at(kind == alltoall || kind == scatter ? to * phase.chunks : 0);
  };
  const auto incoming = [&](const Expr& from) {
    return phase.destination.at(kind == broadcast || kind == scatter ? 0 : from * phase.chunks);
  };
  const auto exchange = [&](LaneBuilder& lane, const Expr& distance) {
    if (kind != gather) {
      const Expr to = phase.ahead(distance);
      lane.copy(outgoing(to), phase.link(to), phase.chunks);
    }
    if (kind != broadcast && kind != scatter) {
      const Expr from = sender_at(phase, distance);
      lane.copy(phase.link(from), incoming(from), phase.chunks);
    }
  };
  const auto keep_own = [&](LaneBuilder& lane) {
    copy_own_part(lane, phase, outgoing(phase.position()), incoming(phase.position()));
  };
  if (kind == all_gather || kind == broadcast) {
    // In place, the copy writes what the other lanes send.
    for_each_distance(builder, phase, exchange);
    keep_own(builder);
  } else {
    for_each_distance(builder, phase, exchange, keep_own);
  }
}

void direct_rooted(LaneBuilder& builder, const Phase& phase) {
  const bool inward =
      phase.collective == Collective::reduce || phase.collective == Collective::gather;
  if (!builder.equal(phase.position(), phase.root)) {
    const auto root = phase.link(phase.root);
    builder.copy(inward ? phase.source : root, inward ? root : phase.destination, phase.chunks);
  } else if (phase.collective == Collective::reduce) {
    collect_and_add(builder, phase, phase.source,
                    [&](LaneBuilder& lane, const Expr& distance, const Region& slot) {
                      lane.copy(phase.link(phase.behind(distance)), slot, phase.chunks);
                    });
  } else {
    direct_exchange(builder, phase);
  }
}

}  // namespace

void add_direct(LaneBuilder& builder, const Phase& phase) {
  switch (phase.collective) {
    case Collective::all_reduce:
      return scatter_then_gather(builder, phase, add_direct);
    case Collective::reduce_scatter:
      return direct_reduce_scatter(builder, phase);
    case Collective::all_gather:
    case Collective::alltoall:
      return direct_exchange(builder, phase);
    case Collective::sendrecv:
      builder.copy(phase.source, phase.link(phase.ahead(1)), phase.chunks);
      return builder.copy(phase.link(phase.behind(1)), phase.destination, phase.chunks);
    case Collective::barrier:
      return add_direct_barrier(builder, phase);
    default:
      return direct_rooted(builder, phase);
  }
}

}  // namespace rankcast::collectives
