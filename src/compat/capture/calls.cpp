#include "compat/capture/calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "compat/nccl/server/data/contribution.h"

namespace rankcast::recording {
namespace {

Splits splits_in(std::span<const wire::Call> calls, std::size_t members) {
  Splits splits{std::vector<Bytes>(members), std::vector<Bytes>(members)};
  for (const wire::Call& call : calls) {
    const Bytes bytes(wire::bytes_of(call));
    if (wire::is_message(call)) {
      (call.function == wire::Function::send ? splits.sent : splits.received).at(call.root) +=
          bytes;
      continue;
    }
    for (std::size_t member = 0; member < members; ++member) {
      splits.sent[member] += bytes;
      splits.received[member] += bytes;
    }
  }
  return splits;
}

/// One member's input.
Bytes input_of(std::span<const wire::Call> calls, Collective collective, std::uint32_t members) {
  if (collective == Collective::barrier) {
    return {};
  }
  Bytes sum;
  Bytes largest;
  bool is_native = true;
  for (const wire::Call& call : calls) {
    const Node part = live::node_of(call, members);
    is_native = is_native && !wire::is_message(call) && part.collective == collective;
    sum += *part.bytes;
    largest = std::max(largest, *part.bytes);
  }
  if (is_native) {
    return sum;
  }
  const bool holds_all =
      collective == Collective::reduce_scatter || collective == Collective::scatter;
  return largest * (holds_all ? members : 1);
}

}  // namespace

LabelledCall merge_calls(std::span<const wire::Call> calls, const CallLabel& label,
                         const ProcessGroup& group) {
  const auto members = static_cast<std::uint32_t>(group.members.size());
  LabelledCall merged{live::node_of(calls.front(), members), {}};
  Node& node = merged.node;
  if (!label.collective) {
    node.name = fmt::format("{} {}", group.name, node.kind == NodeKind::send ? "send" : "receive");
    return merged;
  }
  node.kind = NodeKind::collective;
  node.collective = *label.collective;
  node.name = fmt::format("{} {}", group.name, name_of(node.collective));
  node.root = has_root(node.collective) ? label.position : 0;
  if (node.collective == Collective::alltoall) {
    merged.splits = splits_in(calls, members);
    node.bytes = std::accumulate(merged.splits->sent.begin(), merged.splits->sent.end(), Bytes());
  } else {
    node.bytes = input_of(calls, node.collective, members);
  }
  return merged;
}

}  // namespace rankcast::recording
