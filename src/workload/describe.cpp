#include "workload/describe.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rankcast {

std::string describe_node(std::uint64_t id, std::string_view name) {
  return name.empty() ? fmt::format("node {}", id) : fmt::format("node {} {}", id, quote(name));
}

std::string describe_node(const Node& node) { return describe_node(node.id, node.name); }

std::string describe_transfer(const Node& node) {
  const std::string size =
      node.bytes ? fmt::format("{} bytes", node.bytes->count()) : std::string("no stated size");
  if (node.kind == NodeKind::collective) {
    const std::string root = node.root != 0 ? fmt::format(" with root {}", node.root) : "";
    return fmt::format("{} of {}{}", name_of(node.collective), size, root);
  }
  return fmt::format("{} of {} with tag {}", node.kind == NodeKind::send ? "send" : "receive", size,
                     node.tag);
}

std::string describe_group(const Group& group) {
  return group.name.empty() ? "the group of all ranks" : "group " + quote(group.name);
}

}  // namespace rankcast
