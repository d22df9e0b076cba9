#include "compat/nccl/server/fusion.h"

#include <algorithm>
#include <tuple>

namespace rankcast::live {

std::vector<Fused> fuse(std::span<const Node> calls) {
  const auto kind_of = [](const Node& node) {
    return std::tuple(node.collective, node.root, node.element_type, node.reduce_operator);
  };
  std::vector<Fused> fused;
  for (std::size_t call = 0; call < calls.size(); ++call) {
    const auto like = std::ranges::find(fused, kind_of(calls[call]),
                                        [&](const Fused& one) { return kind_of(one.node); });
    if (like == fused.end()) {
      fused.push_back({calls[call], {call}});
    } else {
      like->node.bytes = like->node.bytes.value_or(Bytes()) + calls[call].bytes.value_or(Bytes());
      like->calls.push_back(call);
    }
  }
  return fused;
}

}  // namespace rankcast::live
