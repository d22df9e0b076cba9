#include "plan/block_model.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "plan/messaging.h"

namespace rankcast::plan {
namespace {

/// What a block's threads load from another GPU at once: 512 times 16 bytes.
constexpr Bytes load_pass = kibibytes(8);
constexpr Bytes least_ll_piece = kibibytes(2);
constexpr Bytes least_ll128_piece = kibibytes(32);
/// The slices that a connection's buffer holds, and that of all streams which share a block.
constexpr double connection_slots = 8;
constexpr double shared_slots = 16;
/// A block serves this many peers at once, and further ones in turn.
constexpr std::int64_t peers_at_once = 8;

std::int64_t count_at(const std::vector<Operand>& operands, Place place) {
  return std::ranges::count(operands, place, &Operand::place);
}

}  // namespace

const ProtocolCosts& costs_of(const LibraryModel& library, Protocol protocol) {
  if (protocol == Protocol::simple) {
    return library.simple;
  }
  return protocol == Protocol::ll ? library.ll : library.ll128;
}

Bytes message_limit(const LibraryModel& library, Protocol protocol, const Messaging& messaging) {
  const bool fills_step =
      protocol == Protocol::ll && messaging.message_bytes == messaging_of(protocol).message_bytes;
  return fills_step ? library.ll_slice : messaging.message_bytes;
}

Bytes wire_bytes(Protocol protocol, Bytes payload) {
  if (protocol == Protocol::ll128) {
    return payload + Bytes(divide_rounding_up(payload.count(), 15));
  }
  return protocol == Protocol::ll ? payload * 2 : payload;
}

bool depends_on_feed_forward(const BlockSetup& setup, Bytes chunk) {
  return setup.tiles > 1 ||
         (setup.protocol == Protocol::ll128 && chunk > least_ll128_piece * 2 * setup.instances);
}

Rate rate_for(Bytes bytes, Time time) {
  if (time <= Time() || bytes <= Bytes()) {
    return Rate::max();
  }
  return Rate(static_cast<std::int64_t>(
      std::clamp<Work>(work_of(bytes) / time.count(), 1, Rate::max().count())));
}

BlockModel::BlockModel(const LibraryModel& library, const TypicalRoutes& routes,
                       const BlockSetup& setup)
    : library_(library),
      routes_(routes),
      setup_(setup),
      costs_(costs_of(library, setup.protocol)) {}

Time BlockModel::startup(Time launch, Bytes moved) const {
  Time time = setup_.has_connections
                  ? launch + (streams() ? library_.stream_startup : costs_.startup)
                  : std::max(Time(), launch - library_.connection_setup);
  if (setup_.has_connections || setup_.uses_switch) {
    // Slices take unequal times, so blocks drift apart as in a random walk, and the last one
    // counts.
    time += scaled(library_.ramp, std::sqrt(static_cast<double>(moved.count()) / (1 << 20)));
  }
  return time + (setup_.uses_switch ? library_.switch_startup : Time());
}

std::int64_t BlockModel::pieces(Bytes bytes) const {
  if (streams() || setup_.protocol == Protocol::simple) {
    return least_slices();
  }
  // A receiver starts on flagged data before all of it is there, which a few pieces stand for.
  if (setup_.protocol == Protocol::ll) {
    return std::clamp<std::int64_t>(of_block(bytes).count() / least_ll_piece.count(), 2, 4);
  }
  // Two keep a ring busy. Along a chain, each hop adds the time of one piece.
  return std::clamp<std::int64_t>(of_block(bytes).count() / least_ll128_piece.count(), 2,
                                  setup_.is_feed_forward ? 16 : 2);
}

Bytes BlockModel::of_block(Bytes bytes) const {
  return Bytes(divide_rounding_up(bytes.count(), setup_.instances));
}

/// A Simple message that takes half of its connection's buffer is two slices, even if it is empty.
std::int64_t BlockModel::least_slices() const {
  return !streams() && setup_.protocol == Protocol::simple && setup_.messaging.depth <= 2 ? 2 : 1;
}

std::int64_t BlockModel::slices(Bytes block_bytes) const {
  const Bytes slice =
      streams() ? setup_.messaging.slice_bytes
                : message_limit(library_, setup_.protocol, messaging_of(setup_.protocol)) /
                      least_slices();
  return std::max(least_slices(), divide_rounding_up(block_bytes.count(), slice.count()));
}

double BlockModel::slots(bool leaves_node) const {
  const Messaging& messaging = setup_.messaging;
  if (streams()) {
    const auto at_once =
        static_cast<double>(std::min<std::int64_t>(messaging.sharers, peers_at_once));
    return leaves_node ? std::min(connection_slots, shared_slots / at_once) : connection_slots;
  }
  const auto depth = messaging.depth > 0 ? messaging.depth : messaging_of(setup_.protocol).depth;
  return static_cast<double>(depth * least_slices());
}

/// Blocks that share a NIC fall out of step after their first tile. From then on it serves the
/// others while one of them waits or receives, for as long as it is slower than they are.
Time BlockModel::hidden_behind_nic(Time time, Bytes bytes, std::int64_t blocks,
                                   std::int64_t tiles) const {
  if (tiles == 1 || setup_.is_feed_forward || blocks < 2) {
    return {};
  }
  const Bytes queued = wire_bytes(setup_.protocol, of_block(bytes)) * blocks;
  const Time spare = transfer_time(queued, routes_.nic_bandwidth) - send_work(bytes).total();
  return scaled(std::clamp(spare, Time(), time), 1 - 1 / static_cast<double>(tiles));
}

/// A message of many slices stands for as many tiles as a runtime would cut it into.
Time BlockModel::hidden_part(Time receive, Bytes bytes) const {
  return hidden_behind_nic(receive, bytes, setup_.instances,
                           setup_.tiles * slices(of_block(bytes)) / least_slices());
}

Time BlockModel::proxy_time(Bytes slice) const {
  if (setup_.protocol != Protocol::ll128 || slice >= least_ll128_piece) {
    return costs_.proxy;
  }
  return std::max(std::min(costs_.proxy, library_.ll.proxy),
                  costs_.proxy * slice.count() / least_ll128_piece.count());
}

BlockWork BlockModel::send_work(Bytes bytes) const {
  const Bytes own = of_block(bytes);
  const std::int64_t sharers = setup_.messaging.sharers;
  Time slice = costs_.slice;
  if (setup_.protocol == Protocol::simple) {
    slice = streams() ? library_.stream_slice : slice + library_.fence;
  }
  return {transfer_time(own * sharers, costs_.send_rate), slice * slices(own) * sharers};
}

BlockWork BlockModel::work(const Move& move, Bytes bytes, bool joins_sum) const {
  const Bytes own = of_block(bytes);
  const std::int64_t sends = count_at(move.destinations, Place::connection);
  const bool receives = count_at(move.sources, Place::connection) > 0;
  const bool is_local = count_at(move.sources, Place::local) == std::ssize(move.sources) &&
                        count_at(move.destinations, Place::local) == std::ssize(move.destinations);
  if (is_local && move.fixed_bytes == Bytes()) {
    return {};
  }
  if (sends == 0 && !receives && !(is_local && setup_.has_connections)) {
    return one_sided_work(move, own);
  }
  if (streams()) {
    // Other warps receive, slice by slice, so only the last slice's receive shows, as latency.
    return receives && sends == 0 ? BlockWork{} : send_work(bytes);
  }
  const Time receive = transfer_time(own, costs_.receive_rate);
  // Under Simple, a block adds its own term while it waits for the other's loads.
  const std::int64_t free_terms = receives && setup_.protocol == Protocol::simple ? 2 : 1;
  const Time terms = scaled(receive, library_.sum_term) *
                     std::max<std::int64_t>(0, std::ssize(move.sources) - free_terms);
  if (sends == 0) {
    return joins_sum ? BlockWork{terms, {}}
                     : BlockWork{receive + terms, costs_.slice * slices(own)};
  }
  BlockWork work = send_work(bytes);
  work.on_bytes = work.on_bytes * sends;
  if (setup_.protocol != Protocol::simple) {
    work.on_bytes += terms + (receives ? receive : Time());
  }
  return work;
}

BlockWork BlockModel::one_sided_work(const Move& move, Bytes block_bytes) const {
  if (count_at(move.destinations, Place::port) > 0) {
    return {};
  }
  const bool has_packets = std::ranges::any_of(move.sources, &Operand::packets) ||
                           std::ranges::any_of(move.destinations, &Operand::packets);
  const ProtocolCosts& costs = has_packets ? library_.ll : library_.simple;
  const std::int64_t stores =
      std::ssize(move.destinations) - count_at(move.destinations, Place::local);
  if (stores > 0) {
    return {transfer_time(block_bytes * stores, costs.send_rate), {}};
  }
  if (count_at(move.sources, Place::local) < std::ssize(move.sources)) {
    return {load_time(block_bytes * setup_.instances), {}};
  }
  const Time pass = transfer_time(block_bytes, costs.receive_rate);
  return {pass + scaled(pass, library_.sum_term) * (std::ssize(move.sources) - 1), {}};
}

Time BlockModel::load_time(Bytes bytes) const {
  return library_.round_trip * divide_rounding_up(of_block(bytes).count(), load_pass.count());
}

Pace BlockModel::message(Bytes bytes, BlockWork work, std::int64_t proxy_users) const {
  const bool leaves_node = proxy_users > 0;
  const Bytes own = of_block(bytes);
  const std::int64_t count = slices(own);
  if (leaves_node && streams() && setup_.protocol == Protocol::simple) {
    work.fixed = library_.stream_network_slice * count * setup_.messaging.sharers;
  }
  const double turns = std::max(1.0, 1.0 * setup_.messaging.sharers / peers_at_once);
  const Time slice_work = scaled(work.total() / count, 1 / turns);
  const Time proxy = proxy_time(own / count);
  Time latency = leaves_node ? costs_.network_hop + proxy : costs_.node_hop;
  if (leaves_node) {
    // A slice is written whole before the NIC takes it. The transfer has the longer of the two.
    const Bytes queued = wire_bytes(setup_.protocol, own / count) * proxy_users;
    latency +=
        std::min(slice_work, scaled(transfer_time(queued, routes_.nic_bandwidth), 1 / turns));
  }
  const Time round_trip =
      slice_work + latency + (leaves_node ? routes_.network_latency : 2 * routes_.node_latency);
  // A NIC works on from its buffer, but a block drives a link inside the node itself.
  Pace pace{.stall = leaves_node ? Time() : work.fixed,
            .by_slots = std::max(scaled(round_trip * count, turns / slots(leaves_node)),
                                 proxy * count * proxy_users)};
  const Time held = std::max(Time(), pace.by_slots - work.total());
  pace.least = work.total() + held - pace.stall;
  // A slice that waits for its slot afterwards does not itself arrive later.
  pace.extra_latency = std::max(Time(), latency - held / std::max(count, pieces(bytes)));
  pace.extra_latency -= hidden_behind_nic(pace.extra_latency, bytes, proxy_users, setup_.tiles);
  return streams() ? as_stream(pace, own, proxy_users) : pace;
}

/// A stream is one transfer, so its stalls and its last slice's receive come at the end.
Pace BlockModel::as_stream(Pace pace, Bytes block_bytes, std::int64_t proxy_users) const {
  const Time on_nic = transfer_time(block_bytes * proxy_users, routes_.nic_bandwidth);
  const Bytes last = std::min(block_bytes, setup_.messaging.slice_bytes) *
                     std::min<std::int64_t>(setup_.messaging.sharers, peers_at_once);
  pace.least = std::max(pace.least, scaled(on_nic, 1 / library_.stream_efficiency));
  pace.extra_latency +=
      std::exchange(pace.stall, Time()) + transfer_time(last, costs_.receive_rate);
  return pace;
}

}  // namespace rankcast::plan
