#include "results/analysis/run_view.h"

namespace rankcast {

std::string RunView::group_name(GroupId group) const {
  const std::string& name = groups[group.index()].name;
  return name.empty() ? std::to_string(group.index()) : name;
}

std::string RunView::link_name(LinkId link) const {
  const auto name = [this](DeviceId device) {
    const std::string& given = cluster.devices[device.index()].name;
    return given.empty() ? "device" + std::to_string(device.index()) : given;
  };
  const Link& ends = cluster.links[link.index()];
  return name(ends.from) + " -> " + name(ends.to);
}

}  // namespace rankcast
