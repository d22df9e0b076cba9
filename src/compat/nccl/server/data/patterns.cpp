#include "compat/nccl/server/data/patterns.h"

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>

namespace rankcast::live {
namespace {

constexpr std::string_view grouped_name = "ncclSend+ncclRecv";

Node grouped_node(Collective collective, Bytes input) {
  return {.name = std::string(grouped_name),
          .kind = NodeKind::collective,
          .bytes = input,
          .collective = collective};
}

Equivalent equivalent_of_shift(std::span<const Delivery> deliveries) {
  std::map<std::uint32_t, std::uint32_t> next;
  for (const Delivery& delivery : deliveries) {
    next[delivery.from] = delivery.to;
  }
  Equivalent ring{.ranks = {next.begin()->first}};
  while (ring.ranks.size() < next.size()) {
    ring.ranks.push_back(next.at(ring.ranks.back()));
  }
  ring.nodes.assign(next.size(), grouped_node(Collective::sendrecv, deliveries.front().bytes));
  return ring;
}

Equivalent equivalent_of_all_pairs(std::span<const Delivery> deliveries) {
  const std::size_t ranks = std::ranges::max(deliveries, {}, &Delivery::from).from + 1;
  const auto sizes = std::make_shared<PairSizes>(PairSizes{std::vector<Bytes>(ranks * ranks)});
  std::vector<Bytes> inputs(ranks);
  std::set<Bytes> distinct;
  for (const auto& [from, to, bytes] : deliveries) {
    sizes->bytes[from * ranks + to] = bytes;
    inputs[from] += bytes;
    if (from != to) {
      distinct.insert(bytes);
    }
  }
  Equivalent all{.ranks = std::vector<std::uint32_t>(ranks)};
  std::iota(all.ranks.begin(), all.ranks.end(), 0);
  const bool even = distinct.size() == 1;
  for (const Bytes input : inputs) {
    all.nodes.push_back(
        grouped_node(Collective::alltoall, even ? *distinct.begin() * std::ssize(inputs) : input));
  }
  all.nodes.front().pair_sizes = even ? nullptr : sizes;
  return all;
}

}  // namespace

Bytes payload_of(const wire::Call& call) { return Bytes(wire::bytes_of(call)); }

bool stands_for_sends(const Node& node) {
  return node.kind == NodeKind::collective && node.name == grouped_name;
}

Pattern pattern_of(std::span<const wire::Call> calls, std::uint32_t ranks, std::uint32_t rank) {
  std::set<std::pair<wire::Function, std::int32_t>> ends;
  std::size_t with_others = 0;
  std::size_t sends = 0;
  for (const wire::Call& call : calls) {
    if (!wire::is_message(call) || call.stream != calls.front().stream ||
        !ends.emplace(call.function, call.root).second) {
      return Pattern::none;
    }
    with_others += std::cmp_equal(call.root, rank) ? 0 : 1;
    sends += call.function == wire::Function::send ? 1 : 0;
  }
  if (calls.size() == 2 && with_others == 2 && sends == 1 &&
      payload_of(calls[0]) == payload_of(calls[1])) {
    return Pattern::shift;
  }
  return ranks > 1 && with_others == 2 * std::size_t{ranks - 1} ? Pattern::all_pairs
                                                                : Pattern::none;
}

Equivalent equivalent_of(Pattern pattern, std::span<const Delivery> deliveries) {
  return pattern == Pattern::shift ? equivalent_of_shift(deliveries)
                                   : equivalent_of_all_pairs(deliveries);
}

std::vector<Delivery> mirrored(Pattern pattern, std::span<const wire::Call> calls,
                               std::uint32_t ranks, std::uint32_t rank) {
  std::vector<Delivery> deliveries;
  for (const wire::Call& call : calls) {
    const auto peer = static_cast<std::uint32_t>(call.root);
    if (call.function != wire::Function::send) {
      continue;
    }
    if (pattern == Pattern::shift && calls[0].root == calls[1].root) {
      return {{rank, peer, payload_of(call)}, {peer, rank, payload_of(call)}};
    }
    // A ring with this stride may come round before it has met every rank.
    const std::uint32_t stride = (peer + ranks - rank) % ranks;
    const std::uint32_t spacing = pattern == Pattern::shift ? std::gcd(stride, ranks) : 1;
    for (std::uint32_t from = rank % spacing; from < ranks; from += spacing) {
      deliveries.push_back({from, (from + stride) % ranks, payload_of(call)});
    }
  }
  return deliveries;
}

}  // namespace rankcast::live
