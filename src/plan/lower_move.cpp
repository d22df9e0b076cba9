#include "plan/lower_move.h"

#include <algorithm>

#include "plan/packets.h"

namespace rankcast::plan {
namespace {

bool is_local(const Operand& operand) { return operand.place == Place::local; }
bool is_message(const Operand& operand) { return operand.place == Place::connection; }

bool moves_packets(const Move& move) {
  return std::ranges::any_of(move.sources, &Operand::packets) ||
         std::ranges::any_of(move.destinations, &Operand::packets);
}

}  // namespace

MoveLowering::MoveLowering(const Plan& plan, const Costs& costs, const Sizing& sizing,
                           Wiring& wiring, OpWriter& ops, MovePacer* pacer)
    : plan_(plan), costs_(costs), sizing_(sizing), wiring_(wiring), ops_(ops), pacer_(pacer) {}

void MoveLowering::begin_lane(std::uint32_t lane) {
  lane_ = lane;
  own_counter_ = no_counter;
}

void MoveLowering::number_packets() {
  // Divisible by every usual number of parts, so that their edges meet exactly.
  constexpr std::int64_t fine_chunk = 720'720 * 64;
  const Unrolled flat = unroll(plan_, {.chunk = fine_chunk, .ticks = fine_chunk << 20});
  std::vector<std::uint32_t> occurrence(flat.steps.size());
  for (std::uint32_t index = 0; index < flat.steps.size(); ++index) {
    const FlatStep& step = flat.steps[index];
    if (step.pass == 0 && std::ranges::any_of(flat.operands(step), &Address::packets)) {
      occurrence[index] = packet_moves_.size();
      packet_moves_.emplace_back();
    }
  }
  for (const PacketLink& link : match_packets(flat).links) {
    auto [written, is_new] =
        packet_moves_[occurrence[link.writer]].written.try_emplace(link.destination);
    if (is_new) {
      written->second = wiring_.counter();
    }
    packet_moves_[occurrence[link.reader]].awaited.push_back(written->second);
    ++packet_readers_[written->second];
  }
}

const MoveLowering::PacketCounters* MoveLowering::packets_of(const Move& move, Window window) {
  if (window.pass != 0 || !moves_packets(move)) {
    return nullptr;
  }
  if (packet_moves_.empty()) {
    number_packets();
  }
  return &packet_moves_[next_packet_move_++];
}

void MoveLowering::add(const Move& move, const Scope& scope, Window window) {
  const PacketCounters* packets = packets_of(move, window);
  const std::int64_t chunks = move.chunks.evaluate(scope);
  if (chunks <= 0) {
    return;
  }
  if (sizing_.pair_bytes != nullptr) {
    if (const Bytes bytes = uneven_bytes(move, scope, chunks); bytes > Bytes()) {
      add_message(move, scope, bytes, packets);
    }
    return;
  }
  const std::int64_t unit = window.unit > 0 && !moves_packets(move) ? window.unit : 0;
  const auto add_chunks = [&](std::int64_t count) {
    const Bytes whole = move.fixed_bytes
                            ? Bytes(divide_rounding_up(move.fixed_bytes->count(), sizing_.tiles))
                            : sizing_.chunk * count;
    const Extent extent = extent_of(whole.count(), move.part, unit, window.pass);
    add_message(move, scope, Bytes(extent.end - extent.begin), packets);
  };
  const std::int64_t most = sizing_.chunks_per_message;
  if (chunks <= most || move.fixed_bytes ||
      (std::ranges::none_of(move.sources, is_message) &&
       std::ranges::none_of(move.destinations, is_message))) {
    add_chunks(chunks);
    return;
  }
  ops_.repeat(chunks / most, [&] { add_chunks(most); });
  if (chunks % most != 0) {
    add_chunks(chunks % most);
  }
}

Bytes MoveLowering::uneven_bytes(const Move& move, const Scope& scope, std::int64_t chunks) const {
  const auto far_end = [&](const std::vector<Operand>& operands) {
    const auto remote = std::ranges::find_if_not(operands, is_local);
    return remote == operands.end() ? scope.member : remote->peer.evaluate(scope);
  };
  const Bytes pair = (*sizing_.pair_bytes)(far_end(move.sources), far_end(move.destinations));
  const std::int64_t shard = std::max(1U, plan_.chunks / plan_.members);
  return Bytes(divide_rounding_up(pair.count() * chunks, shard * move.part.count));
}

void MoveLowering::add_message(const Move& move, const Scope& scope, Bytes bytes,
                               const PacketCounters* packets) {
  if (pacer_ == nullptr) {
    return add_piece(move, scope, bytes, packets);
  }
  const std::int64_t pieces =
      pacer_->begin_move(move, scope, bytes, local_time(move, bytes), ops_.times());
  if (ops_.times() > 1) {
    return ops_.repeat(pieces, [&] { add_piece(move, scope, bytes, packets); });
  }
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    add_piece(move, scope, bytes, packets);
  }
}

void MoveLowering::add_piece(const Move& move, const Scope& scope, Bytes bytes,
                             const PacketCounters* packets) {
  const auto each_connection = [&](const std::vector<Operand>& list, bool inward, auto action) {
    for (const Operand& operand : list) {
      if (is_message(operand) && !is_middle()) {
        action(path_of(operand, scope, inward));
      }
    }
  };
  if (packets != nullptr) {
    for (const std::uint32_t counter : packets->awaited) {
      ops_.acquire(counter);
      if (packet_readers_[counter] > 1) {
        ops_.signal(counter);  // Packets stay for their other readers.
      }
    }
  }
  each_connection(move.sources, true, [&](auto path) { ops_.acquire(wiring_.arrivals(path)); });
  if (sizing_.bounded) {
    each_connection(move.destinations, false,
                    [&](auto path) { ops_.acquire(wiring_.credits(path)); });
  }
  // Plain stores stream alongside the loads that feed them. Anything that another lane awaits
  // must not leave before its data is here.
  std::int64_t pending = start_loads(move, scope, bytes);
  const bool streams =
      pending > 0 && packets == nullptr && std::ranges::none_of(move.destinations, is_message);
  if (streams) {
    pending += start_stores(move, scope, bytes, packets);
  }
  ops_.acquire(own_counter_, pending);
  ops_.delay(pacer_ != nullptr ? pacer_->work_without_transfer() : local_time(move, bytes));
  if (sizing_.bounded) {
    each_connection(move.sources, true, [&](auto path) { ops_.signal(wiring_.credits(path)); });
  }
  if (!streams) {
    pending = start_stores(move, scope, bytes, packets);
    ops_.acquire(own_counter_, pending);
  }
  if (pacer_ != nullptr && move.detached) {
    ops_.delay(pacer_->work_of_piece() - pacer_->work_without_transfer());
  }
  if (move.until_arrival && !is_middle()) {
    each_connection(move.destinations, false,
                    [&](auto path) { ops_.signal(wiring_.arrivals(path)); });
  }
}

Op MoveLowering::transfer_for(const Operand& operand, std::uint32_t path, Bytes bytes,
                              bool is_load) {
  const Protocol plain = operand.packets ? Protocol::ll : Protocol::simple;
  const Bytes wire = wire_bytes(is_message(operand) ? plan_.protocol : plain, bytes);
  return pacer_ != nullptr ? pacer_->transfer(operand.place, path, wire, is_load)
                           : Op{.kind = OpKind::transfer, .target = path, .amount = wire.count()};
}

/// Returns how many units of the lane's own counter they will add.
std::int64_t MoveLowering::start_loads(const Move& move, const Scope& scope, Bytes bytes) {
  std::int64_t pending = 0;
  for (const Operand& source : move.sources) {
    if (!is_local(source) && !is_message(source)) {
      Op op = transfer_for(source, path_of(source, scope, true), bytes, true);
      op.counter = own_counter();
      ops_.add(op);
      ++pending;
    }
  }
  return pending;
}

std::int64_t MoveLowering::start_stores(const Move& move, const Scope& scope, Bytes bytes,
                                        const PacketCounters* packets) {
  std::int64_t pending = 0;
  auto remaining =
      std::ssize(move.destinations) - std::ranges::count_if(move.destinations, is_local);
  for (std::uint32_t number = 0; number < move.destinations.size(); ++number) {
    const Operand& destination = move.destinations[number];
    const bool has_packets = packets != nullptr && packets->written.contains(number);
    const std::uint32_t written = has_packets ? packets->written.at(number) : no_counter;
    if (is_local(destination)) {
      if (has_packets) {
        ops_.signal(written);
      }
      continue;
    }
    const std::uint32_t path = path_of(destination, scope, false);
    Op op = transfer_for(destination, path, bytes, false);
    op.counter = written;
    --remaining;
    if (destination.place == Place::port) {
      request(path, op);
      continue;
    }
    if (move.until_arrival && op.counter == no_counter) {
      op.counter = own_counter();
      ++pending;
    } else {
      op.counter = is_message(destination) && !is_middle() ? wiring_.arrivals(path) : op.counter;
      op.blocks = !move.detached && remaining == 0;
      if (!move.detached && remaining > 0) {
        op.sent_counter = own_counter();
        ++pending;
      }
    }
    ops_.add(op);
  }
  return pending;
}

Time MoveLowering::local_time(const Move& move, Bytes bytes) const {
  if (move.sources.size() > 1) {
    return transfer_time(bytes, costs_.reduce_rate) * (std::ssize(move.sources) - 1);
  }
  const bool copies = !move.destinations.empty() && std::ranges::all_of(move.sources, is_local) &&
                      std::ranges::all_of(move.destinations, is_local);
  return copies ? transfer_time(bytes, costs_.copy_rate) : Time();
}

std::uint32_t MoveLowering::path_of(const Operand& operand, const Scope& scope, bool inward) {
  const auto member = static_cast<std::uint32_t>(scope.member);
  const auto peer = static_cast<std::uint32_t>(operand.peer.evaluate(scope));
  ConnectionKey ends{inward ? peer : member, inward ? member : peer, operand.channel};
  if (operand.place == Place::member_set) {
    ends.kind = inward ? PathKind::switch_reduce : PathKind::multicast;
  }
  return wiring_.path(ends);
}

std::uint32_t MoveLowering::own_counter() {
  if (own_counter_ == no_counter) {
    own_counter_ = wiring_.counter();
  }
  return own_counter_;
}

void MoveLowering::request(std::uint32_t path, const Op& transfer) {
  Proxy& proxy = proxies_[{path, lane_}];
  if (proxy.requests.empty()) {
    proxy.requested = wiring_.counter();
  }
  proxy.requests.push_back({transfer});
  proxy.requests.back().transfer.blocks = true;
  ops_.signal(proxy.requested);
}

void MoveLowering::flush(std::uint32_t path) {
  const auto found = proxies_.find({path, lane_});
  if (found == proxies_.end() || found->second.requests.back().flushed) {
    return;
  }
  Proxy& proxy = found->second;
  proxy.drained = proxy.drained == no_counter ? wiring_.counter() : proxy.drained;
  proxy.requests.back().flushed = true;
  ops_.acquire(proxy.drained);
}

void MoveLowering::write_proxies(std::uint32_t member, std::vector<LaneOps>& lanes) {
  ops_.label(no_step);
  // Lanes that share a port have a proxy each, and the proxies take turns.
  std::map<std::uint32_t, std::uint32_t> turn_of_path;
  for (const auto& [key, proxy] : proxies_) {
    const auto [turn, is_first] = turn_of_path.try_emplace(key.first, no_counter);
    if (!is_first && turn->second == no_counter) {
      turn->second = wiring_.counter(1);
    }
  }
  for (const auto& entry : proxies_) {
    const Proxy& proxy = entry.second;
    const std::uint32_t turn = turn_of_path[entry.first.first];
    const std::uint32_t first = ops_.size();
    ops_.repeat(sizing_.tiles, [&] {
      for (const Request& request : proxy.requests) {
        ops_.acquire(proxy.requested);
        ops_.acquire(turn, turn == no_counter ? 0 : 1);
        ops_.delay(costs_.library != nullptr ? costs_.library->simple.proxy : Time());
        ops_.add(request.transfer);
        if (turn != no_counter) {
          ops_.signal(turn);
        }
        if (request.flushed) {
          ops_.signal(proxy.drained);
        }
      }
    });
    lanes.push_back({member, first, ops_.size()});
  }
  proxies_.clear();
}

}  // namespace rankcast::plan
