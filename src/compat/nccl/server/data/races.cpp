#include "compat/nccl/server/data/races.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.h"

namespace rankcast::live {

void Races::claim(const Contribution& part, wire::Shape shape) {
  const auto use = [&](wire::Place place, std::uint64_t shares, bool writes) {
    if (const std::uint64_t bytes = shares * part.bytes(); bytes > 0) {
      add(place.allocation,
          {part.operation, part.call.function, writes, place.offset, place.offset + bytes});
    }
  };
  use(part.call.output, shape.output, true);
  use(part.call.input, shape.input, false);
}

void Races::add(std::uint64_t allocation, const Access& access) {
  std::vector<Access>& running = by_allocation_[allocation];
  std::erase_if(running, [&](const Access& other) { return graph_.done(other.operation); });
  for (const Access& other : running) {
    if (other.operation != access.operation && (other.writes || access.writes) &&
        other.begin < access.end && access.begin < other.end) {
      report(other, access);
    }
  }
  running.push_back(access);
}

void Races::report(Access first, Access second) {
  // The writer is named first, and the host's scheduling does not show in the text.
  const auto order_of = [&](const Access& access) {
    return std::tuple(!access.writes, graph_[access.operation].gpu, access.function);
  };
  if (order_of(second) < order_of(first)) {
    std::swap(first, second);
  }
  const Rank gpu = graph_[first.operation].gpu;
  const Rank other_gpu = graph_[second.operation].gpu;
  const char* role = second.writes ? "receive" : "send";
  if (gpu != other_gpu) {
    report_wrong(
        fmt::format("GPUs {} and {}", gpu.index(), other_gpu.index()),
        fmt::format(
            "the receive buffer of {} on GPU {} overlaps the {} buffer of {} on GPU {} by "
            "{}, and they run at the same time",
            wire::name_of(first.function), gpu.index(), role, wire::name_of(second.function),
            other_gpu.index(),
            counted(std::min(first.end, second.end) - std::max(first.begin, second.begin), "byte")),
        "give each rank buffers of its own, and call cudaSetDevice before allocating them");
  }
  warnings_.add(
      fmt::format("the receive buffer of {} overlaps the {} buffer of an {} that runs on the same "
                  "GPU at the same time: on real GPUs the result is undefined",
                  wire::name_of(first.function), role, wire::name_of(second.function)));
}

}  // namespace rankcast::live
