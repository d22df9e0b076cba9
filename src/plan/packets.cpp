#include "plan/packets.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace rankcast::plan {
namespace {

struct PacketWrite {
  Extent extent;  ///< In its buffer.
  std::uint32_t step = 0;
  std::uint32_t destination = 0;
};

/// The writes to one buffer, in order of their start.
struct PacketBuffer {
  std::vector<PacketWrite> writes;
  std::int64_t longest = 0;
};

using PacketBuffers = std::map<std::pair<std::uint32_t, Buffer>, PacketBuffer>;

bool steps_use_packets(const std::vector<Step>& steps) {
  return std::ranges::any_of(steps, [](const Step& step) {
    if (const auto* move = std::get_if<Move>(&step.action)) {
      return std::ranges::any_of(move->sources, &Operand::packets) ||
             std::ranges::any_of(move->destinations, &Operand::packets);
    }
    if (const auto* loop = std::get_if<Loop>(&step.action)) {
      return steps_use_packets(loop->body);
    }
    const auto* pipeline = std::get_if<Pipeline>(&step.action);
    return pipeline != nullptr && steps_use_packets(pipeline->body);
  });
}

Extent extent_in_buffer(const Unrolled& flat, const FlatStep& step, const Address& address) {
  const Extent extent = flat.extent(step);
  const std::int64_t start = address.offset * flat.scale.chunk;
  return {start + extent.begin, start + extent.end};
}

PacketBuffers collect_packet_writes(const Unrolled& flat) {
  PacketBuffers buffers;
  for (std::uint32_t index = 0; index < flat.steps.size(); ++index) {
    const FlatStep& step = flat.steps[index];
    for (std::uint32_t number = 0; number < step.destination_count && step.pass == 0; ++number) {
      const Address& address = flat.destinations(step)[number];
      if (!address.packets) {
        continue;
      }
      const Extent extent = extent_in_buffer(flat, step, address);
      for (const std::uint32_t holder : flat.holders(address)) {
        if (flat.rewrites_source(step, address, holder)) {
          continue;
        }
        PacketBuffer& buffer = buffers[{holder, address.buffer}];
        buffer.writes.push_back({extent, index, number});
        buffer.longest = std::max(buffer.longest, extent.end - extent.begin);
      }
    }
  }
  for (auto& [key, buffer] : buffers) {
    std::ranges::sort(buffer.writes, {}, [](const PacketWrite& write) {
      return std::tuple(write.extent.begin, write.step, write.destination);
    });
  }
  return buffers;
}

/// Returns how far from its start `wanted` is covered without a gap.
std::int64_t link_packet_read(const PacketBuffer& buffer, Extent wanted, std::uint32_t reader,
                              std::vector<PacketLink>& links) {
  std::int64_t covered = wanted.begin;
  auto write = std::ranges::upper_bound(buffer.writes, wanted.begin - buffer.longest, {},
                                        [](const PacketWrite& w) { return w.extent.begin; });
  for (; write != buffer.writes.end() && write->extent.begin < wanted.end; ++write) {
    if (std::max(write->extent.begin, wanted.begin) < std::min(write->extent.end, wanted.end)) {
      links.push_back({reader, write->step, write->destination});
      covered = write->extent.begin <= covered ? std::max(covered, write->extent.end) : covered;
    }
  }
  return covered;
}

}  // namespace

bool uses_packets(const Plan& plan) {
  return std::ranges::any_of(plan.roles, [](const Role& role) {
    return std::ranges::any_of(role.lanes,
                               [](const Lane& lane) { return steps_use_packets(lane.steps); });
  });
}

PacketFlow match_packets(const Unrolled& flat) {
  PacketFlow flow;
  if (std::ranges::none_of(flat.addresses, &Address::packets)) {
    return flow;
  }
  PacketBuffers buffers = collect_packet_writes(flat);
  for (std::uint32_t index = 0; index < flat.steps.size(); ++index) {
    const FlatStep& step = flat.steps[index];
    for (const Address& address : flat.sources(step)) {
      if (!address.packets || step.pass != 0 || flat.port_of(step)) {
        continue;
      }
      const Extent wanted = extent_in_buffer(flat, step, address);
      for (const std::uint32_t holder : flat.holders(address)) {
        const std::int64_t covered =
            link_packet_read(buffers[{holder, address.buffer}], wanted, index, flow.links);
        if (covered < wanted.end) {
          flow.missing.push_back({index, address.buffer, covered / flat.scale.chunk});
        }
      }
    }
  }
  return flow;
}

}  // namespace rankcast::plan
