#include "workload/formats/chakra/tensor_waits.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <queue>

#include "base/text.h"
#include "workload/formats/chakra/keys.h"
#include "workload/formats/chakra/pytorch.h"
#include "workload/streams.h"

namespace rankcast::chakra {
namespace {

using Access = TensorWaits::Access;
using NodeIndices = std::vector<std::uint32_t>;

bool is_host_side_of_collective(std::string_view name) {
  return name.starts_with("c10d::") || name.starts_with("record_param_comms") ||
         name.starts_with("nccl:");
}

bool share_bytes(const Access& a, const Access& b) {
  return a.storage == b.storage && a.begin < b.end && b.begin < a.end;
}

/// The order in which the host issued the nodes: by id, but each after what it waits for.
NodeIndices issue_order(const Program& program) {
  const std::size_t count = program.nodes.size();
  const NodeIndices on_stream = stream_predecessors(program);
  std::vector<NodeIndices> followers(count);
  NodeIndices awaited(count);
  std::priority_queue<std::uint32_t, NodeIndices, std::greater<>> ready;
  for (std::uint32_t node = 0; node < count; ++node) {
    const auto follow = [&](std::uint32_t earlier) {
      followers[earlier].push_back(node);
      ++awaited[node];
    };
    std::ranges::for_each(program.dependencies_of(node), follow);
    if (on_stream[node] != no_predecessor) {
      follow(on_stream[node]);
    }
    if (awaited[node] == 0) {
      ready.push(node);
    }
  }
  NodeIndices order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const std::uint32_t follower : followers[order.back()]) {
      if (--awaited[follower] == 0) {
        ready.push(follower);
      }
    }
  }
  return order;
}

/// Finds the GPU nodes of other streams whose use of a tensor must end before a node's begins.
class HazardFinder {
 public:
  NodeIndices waits_of(std::uint32_t node, std::int64_t stream,
                       const std::vector<Access>& accesses) {
    // A stream runs in order, so its last such node stands for all.
    std::map<std::int64_t, std::uint32_t> last_of_stream;
    for (const Access& access : accesses) {
      for (const auto& [other, uses] : uses_[access.storage]) {
        if (const auto found = other != stream ? last_conflict(uses, access) : std::nullopt) {
          last_of_stream[other] = std::max(last_of_stream[other], *found);
        }
      }
    }
    for (const Access& access : accesses) {
      uses_[access.storage][stream].push_back({access, node});
    }
    NodeIndices waits;
    for (const auto& [other, last] : last_of_stream) {
      waits.push_back(last);
    }
    return waits;
  }

 private:
  struct Use {
    Access access;
    std::uint32_t node = 0;
  };

  static std::optional<std::uint32_t> last_conflict(const std::vector<Use>& uses,
                                                    const Access& access) {
    // Keeps the search short where thousands of views share one storage.
    constexpr std::size_t most_searched = 4096;
    for (std::size_t back = 1; back <= std::min(uses.size(), most_searched); ++back) {
      const Use& use = uses[uses.size() - back];
      if ((use.access.writes || access.writes) && share_bytes(use.access, access)) {
        return use.node;
      }
    }
    return std::nullopt;
  }

  std::unordered_map<std::int64_t, std::map<std::int64_t, std::vector<Use>>> uses_;
};

/// The host reads what such a copy brings, or CUDA makes it wait since the memory is pageable.
bool holds_up_host(const Node& node) {
  return node.name.starts_with("Memcpy DtoH") && node.name.ends_with("Pageable)");
}

}  // namespace

bool TensorWaits::needs_arguments(std::string_view name, bool on_cpu) {
  return !on_cpu || is_host_side_of_collective(name);
}

void TensorWaits::add(const EtNode& record) {
  for (const bool writes : {false, true}) {
    // A tensor is [id, storage, offset, elements, bytes per element, device].
    for (const auto& tensor :
         innermost_lists(find_text(record.attributes, io_attribute_names[writes ? 4 : 0]))) {
      if (tensor.size() != 6 || tensor[5].find("cuda") == std::string_view::npos) {
        continue;
      }
      const auto number = [&](std::size_t i) { return to_number(trim(tensor[i])).value_or(0); };
      if (const auto storage = to_integer(trim(tensor[1])); storage && number(3) > 0) {
        accesses_[record.id].push_back(
            {*storage, number(2) * number(4), (number(2) + number(3)) * number(4), writes});
      }
    }
  }
}

/// A collective's kernel lists only its input, and the host's operators above it the rest.
std::vector<Access> TensorWaits::accesses_of(const Program& program, std::uint32_t node) const {
  const auto listed = [&](std::uint32_t index) {
    const auto found = accesses_.find(program.nodes[index].id);
    return found == accesses_.end() ? std::vector<Access>() : found->second;
  };
  std::vector<Access> accesses = listed(node);
  if (program.nodes[node].kind == NodeKind::compute) {
    return accesses;
  }
  const std::size_t inputs = accesses.size();
  constexpr int most_operators = 3;
  std::uint32_t caller = node;
  for (int level = 0; level < most_operators && !program.nodes[caller].name.starts_with("c10d::");
       ++level) {
    const auto above = program.dependencies_of(caller);
    const auto found = std::find_if(above.rbegin(), above.rend(), [&](std::uint32_t index) {
      return is_host_side_of_collective(program.nodes[index].name);
    });
    if (found == above.rend()) {
      break;
    }
    caller = *found;
    for (Access access : listed(caller)) {
      const auto is_input = [&](const Access& own) {
        return own.storage == access.storage && own.begin == access.begin && own.end == access.end;
      };
      access.writes = true;
      if (std::none_of(accesses.data(), accesses.data() + inputs, is_input)) {
        accesses.push_back(access);
      }
    }
  }
  if (accesses.size() == inputs) {
    for (Access& access : accesses) {
      access.writes = true;  // It works in place.
    }
  }
  return accesses;
}

Program TensorWaits::added_to(const Program& program) const {
  std::vector<NodeIndices> waits(program.nodes.size());
  HazardFinder hazards;
  std::optional<std::uint32_t> last_copy_to_host;
  for (const std::uint32_t index : issue_order(program)) {
    const Node& node = program.nodes[index];
    if (node.on_cpu && last_copy_to_host) {
      // The CPU queue would let any node that does not wait overtake one that does.
      waits[index] = {*last_copy_to_host};
    } else if (!node.on_cpu && node.stream) {
      waits[index] = hazards.waits_of(index, *node.stream, accesses_of(program, index));
      last_copy_to_host = holds_up_host(node) ? index : last_copy_to_host;
    }
  }
  Program result;
  result.nodes.reserve(program.nodes.size());
  for (std::uint32_t index = 0; index < program.nodes.size(); ++index) {
    NodeIndices& all = waits[index];
    const auto stated = program.dependencies_of(index);
    all.insert(all.end(), stated.begin(), stated.end());
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    result.append(program.nodes[index], all);
  }
  return result;
}

}  // namespace rankcast::chakra
