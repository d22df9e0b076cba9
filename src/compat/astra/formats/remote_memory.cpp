#include "compat/astra/formats/remote_memory.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <string_view>

#include "base/choice.h"
#include "base/error.h"
#include "base/io/config.h"
#include "base/text.h"

namespace rankcast::astra {
namespace {

RemoteMemory::Sharing read_sharing(const Config& value) {
  // In the order of RemoteMemory::Sharing.
  constexpr std::array<std::string_view, 4> names{"NO_MEMORY_EXPANSION", "PER_NPU_MEMORY_EXPANSION",
                                                  "PER_NODE_MEMORY_EXPANSION", "MEMORY_POOL"};
  return static_cast<RemoteMemory::Sharing>(choose(value.text(), names, value.place));
}

std::uint32_t read_ranks_per_node(const Config& file, std::uint32_t ranks) {
  constexpr std::int64_t most = 1 << 30;
  const std::int64_t per_node = file.at("num-npus-per-node").integer(1, most);
  const Config* nodes = file.find("num-nodes");
  if (nodes != nullptr && nodes->integer(1, most) * per_node < ranks) {
    refuse(nodes->place,
           fmt::format("{} of {} cannot hold {}", counted(nodes->integer(1, most), "node"),
                       counted(per_node, "NPU"), counted(ranks, "rank")),
           fmt::format("set num-nodes to {}", divide_rounding_up(ranks, per_node)));
  }
  return static_cast<std::uint32_t>(per_node);
}

}  // namespace

RemoteMemory read_remote_memory(const std::string& path, std::uint32_t ranks) {
  const Config file = read_json(path);
  file.allow_keys(
      {"memory-type", "num-nodes", "num-npus-per-node", "remote-mem-latency", "remote-mem-bw"});
  RemoteMemory memory;
  memory.sharing = read_sharing(file.at("memory-type"));
  if (memory.sharing == RemoteMemory::Sharing::absent) {
    return memory;
  }
  if (memory.sharing == RemoteMemory::Sharing::per_node) {
    memory.ranks_per_node = read_ranks_per_node(file, ranks);
  }
  if (const Config* latency = file.find("remote-mem-latency")) {
    memory.latency = round_to_time(latency->number(0, 1e12) * 1e3);
  }
  memory.bandwidth = Rate(std::llround(file.at("remote-mem-bw").number(1e-6, 1e9) * 1e9));
  return memory;
}

}  // namespace rankcast::astra
