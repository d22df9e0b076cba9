#include "plan/proof/step_relations.h"

#include <fmt/core.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "plan/packets.h"

namespace rankcast::plan {
namespace {

std::string connection_name(const ConnectionKey& ends) {
  return fmt::format("the connection from gpu {} to gpu {} on channel {}", ends.from, ends.to,
                     ends.channel);
}

/// Calls visit(step, address, receives) for each operand that is a connection.
template <typename Visit>
void for_each_message(const Unrolled& flat, const Visit& visit) {
  for (std::uint32_t index = 0; index < flat.steps.size(); ++index) {
    const FlatStep& step = flat.steps[index];
    for (std::uint32_t number = 0; number < step.source_count + step.destination_count; ++number) {
      if (flat.addresses[step.first_address + number].place == Place::connection) {
        visit(index, step.first_address + number, number < step.source_count);
      }
    }
  }
}

std::string size_of_message(const FlatStep& step) {
  if (const std::optional<Bytes> bytes = step.as<Move>().fixed_bytes) {
    return counted(bytes->count(), "byte");
  }
  const std::string chunks = counted(step.amount, "chunk");
  return step.part.count == 1 ? chunks : fmt::format("1/{} of {}", step.part.count, chunks);
}

bool messages_agree(const Unrolled& flat, const FlatStep& a, const FlatStep& b) {
  if (!flat.plan->has_addresses && a.as<Move>().fixed_bytes != b.as<Move>().fixed_bytes) {
    return false;
  }
  if (a.pipeline == nullptr && b.pipeline == nullptr) {
    return a.amount == b.amount && a.part.count == b.part.count;
  }
  const Extent sent = flat.extent(a);
  const Extent expected = flat.extent(b);
  return a.amount == b.amount && sent.end - sent.begin == expected.end - expected.begin;
}

}  // namespace

StepRelations::StepRelations(const Unrolled& flat, Faults& faults) : flat_(flat) {
  number_connections(faults);
  if (faults.empty()) {
    pair_messages(faults);
  }
  collect_semaphores(faults);
  Pairs pairs;
  meet_at_barriers(pairs, faults);
  link_packets(pairs, faults);
  if (pairs.empty()) {
    return;
  }
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  first_partner_.assign(flat.steps.size() + 1, 0);
  for (const auto& [step, partner] : pairs) {
    ++first_partner_[step + 1];
    partners_.push_back(partner);
  }
  for (std::size_t step = 0; step < flat.steps.size(); ++step) {
    first_partner_[step + 1] += first_partner_[step];
  }
}

void StepRelations::number_connections(Faults& faults) {
  tsl::robin_map<ConnectionKey, std::uint32_t, EndsHash> numbers;
  connection_of_.assign(flat_.addresses.size(), nobody);
  for_each_message(flat_, [&](std::uint32_t index, std::uint32_t at, bool receives) {
    const FlatStep& step = flat_.steps[index];
    const Address& address = flat_.addresses[at];
    const std::uint32_t member = flat_.member_of(step);
    const ConnectionKey ends{receives ? address.peer : member, receives ? member : address.peer,
                             address.channel};
    const auto [entry, is_new] = numbers.try_emplace(ends, connections_.size());
    if (is_new) {
      connections_.push_back({ends});
    }
    connection_of_[at] = entry->second;
    Connection& connection = connections_[entry->second];
    ++(receives ? connection.receives : connection.sends);
    std::uint32_t& lane = receives ? connection.receiving_lane : connection.sending_lane;
    if (lane != nobody && lane != step.lane) {
      faults.add(
          FaultKind::structure,
          fmt::format("{} and tb {} both {} on {}", flat_.describe(index), flat_.lanes[lane].number,
                      receives ? "receive" : "send", connection_name(ends)));
    }
    lane = step.lane;
    const std::uint32_t first = step.first_address + (receives ? 0 : step.source_count);
    if (std::find(&connection_of_[first], &connection_of_[at], entry->second) !=
        &connection_of_[at]) {
      faults.add(FaultKind::structure,
                 fmt::format("{} names {} twice", flat_.describe(index), connection_name(ends)));
    }
  });
}

void StepRelations::pair_messages(Faults& faults) {
  // Each connection's sends, in order, lie together in `senders`.
  std::vector<std::uint32_t> first(connections_.size() + 1);
  for (std::size_t number = 0; number < connections_.size(); ++number) {
    first[number + 1] = first[number] + connections_[number].sends;
  }
  std::vector<std::uint32_t> senders(first.back());
  std::vector<std::uint32_t> seen(connections_.size());
  const auto unmatched = [&](std::uint32_t step, const Connection& connection, const char* lack) {
    faults.add(FaultKind::unmatched,
               fmt::format("{} {}: {} has {} and {}", flat_.describe(step), lack,
                           connection_name(connection.ends), counted(connection.sends, "send"),
                           counted(connection.receives, "receive")));
  };
  for_each_message(flat_, [&](std::uint32_t index, std::uint32_t at, bool receives) {
    const std::uint32_t number = connection_of_[at];
    if (!receives) {
      if (seen[number] == connections_[number].receives) {
        unmatched(index, connections_[number], "is never received");
      }
      senders[first[number] + seen[number]++] = index;
    }
  });
  std::ranges::fill(seen, 0);
  sender_of_.assign(flat_.addresses.size(), nobody);
  for_each_message(flat_, [&](std::uint32_t index, std::uint32_t at, bool receives) {
    const std::uint32_t number = connection_of_[at];
    const Connection& connection = connections_[number];
    const std::uint32_t position = receives ? seen[number]++ : nobody;
    if (position == connection.sends) {
      unmatched(index, connection, "has no send");
    } else if (position < connection.sends && connection.sends == connection.receives) {
      const std::uint32_t sender = sender_of_[at] = senders[first[number] + position];
      if (!messages_agree(flat_, flat_.steps[sender], flat_.steps[index])) {
        faults.add(FaultKind::count,
                   fmt::format("{} sends {}, but {} expects {}", flat_.describe(sender),
                               size_of_message(flat_.steps[sender]), flat_.describe(index),
                               size_of_message(flat_.steps[index])));
      }
    }
  });
}

bool StepRelations::in_one_sequence(std::uint32_t a, std::uint32_t b) const {
  const std::optional<Address> first = flat_.port_of(flat_.steps[a]);
  const std::optional<Address> second = flat_.port_of(flat_.steps[b]);
  return flat_.steps[a].lane == flat_.steps[b].lane && first.has_value() == second.has_value() &&
         (!first || (first->peer == second->peer && first->channel == second->channel));
}

void StepRelations::collect_semaphores(Faults& faults) {
  const Plan& plan = *flat_.plan;
  for (std::uint32_t member = 0; member < plan.members; ++member) {
    first_semaphore_.push_back(semaphores_.size());
    for (const std::int64_t initial : plan.role(member).semaphores) {
      semaphores_.push_back({initial});
    }
  }
  for (std::uint32_t index = 0; index < flat_.steps.size() && !semaphores_.empty(); ++index) {
    const FlatStep& step = flat_.steps[index];
    if (step.kind == StepKind::signal) {
      Semaphore& semaphore = semaphores_[semaphore_of(step)];
      semaphore.signals.push_back(index);
      semaphore.shared |= !in_one_sequence(semaphore.signals[0], index);
    } else if (step.kind == StepKind::wait) {
      Semaphore& semaphore = semaphores_[semaphore_of(step)];
      semaphore.waits.push_back(index);
      semaphore.demand += step.amount;
      semaphore.contested |= flat_.steps[semaphore.waits[0]].lane != step.lane;
      semaphore.shared |= semaphore.contested;
    }
  }
  for (const Semaphore& semaphore : semaphores_) {
    if (plan.messaging.message_bytes != Bytes::max() && !semaphore.waits.empty() &&
        semaphore.demand != std::ssize(semaphore.signals)) {
      faults.add(FaultKind::unmatched,
                 fmt::format("{}: each tile gives its semaphore {} and takes {}",
                             flat_.describe(semaphore.waits[0]), semaphore.signals.size(),
                             semaphore.demand));
    }
  }
}

void StepRelations::meet_at_barriers(Pairs& pairs, Faults& faults) const {
  using Arrivals = std::map<std::uint32_t, std::vector<std::uint32_t>>;  // By lane.
  std::map<std::pair<std::uint32_t, std::uint32_t>, Arrivals> barriers;
  for (std::uint32_t index = 0; index < flat_.steps.size(); ++index) {
    if (const FlatStep& step = flat_.steps[index]; step.kind == StepKind::barrier) {
      barriers[{step.peer, step.id}][step.lane].push_back(index);
    }
  }
  for (const auto& [key, arrivals] : barriers) {
    for (const auto& [lane, steps] : arrivals) {
      for (std::size_t round = 0; round < steps.size(); ++round) {
        std::uint32_t present = 0;
        for (const auto& [other_lane, others] : arrivals) {
          if (round < others.size()) {
            ++present;
            pairs.emplace_back(steps[round], others[round]);
          }
        }
        const std::uint32_t wanted = flat_.steps[steps[round]].amount;
        if (present != wanted) {
          faults.add(present < wanted ? FaultKind::deadlock : FaultKind::structure,
                     fmt::format("{} waits for {} at barrier {}, but {} come",
                                 flat_.describe(steps[round]), counted(wanted, "thread block"),
                                 key.second, present));
        }
      }
    }
  }
}

void StepRelations::link_packets(Pairs& pairs, Faults& faults) const {
  const PacketFlow flow = match_packets(flat_);
  for (const PacketLink& link : flow.links) {
    pairs.emplace_back(link.reader, link.writer);
  }
  for (const MissingPackets& missing : flow.missing) {
    faults.add(
        FaultKind::deadlock,
        fmt::format("{} waits for packets in {}[{}], which no step writes",
                    flat_.describe(missing.reader), letter_of(missing.buffer), missing.chunk));
  }
}

}  // namespace rankcast::plan
