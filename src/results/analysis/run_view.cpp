#include "results/analysis/run_view.h"

#include <fmt/core.h>

#include <algorithm>

namespace rankcast {

std::uint32_t RunView::job_of(Rank rank) const {
  const auto next = std::ranges::upper_bound(jobs, rank.index(), {}, &JobSpan::first_rank);
  return static_cast<std::uint32_t>(next - jobs.begin() - 1);
}

std::string RunView::rank_name(Rank rank) const {
  if (jobs.empty()) {
    return fmt::format("Rank {}", rank.index());
  }
  const JobSpan& job = jobs[job_of(rank)];
  return fmt::format("Rank {}: {} {}", rank.index(), job.name, rank.index() - job.first_rank);
}

std::string RunView::group_name(GroupId group) const {
  const std::string& name = groups[group.index()].name;
  if (jobs.empty()) {
    return name.empty() ? std::to_string(group.index()) : name;
  }
  const JobSpan& job = std::ranges::upper_bound(jobs, group.index(), {}, &JobSpan::first_group)[-1];
  return job.name + ": " + (name.empty() ? std::to_string(group.index() - job.first_group) : name);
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
