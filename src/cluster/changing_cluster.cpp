#include "cluster/changing_cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "cluster/adjacency.h"
#include "cluster/builder.h"

namespace rankcast {
namespace {

/// The withdrawn links keep their ids, and join two switches that nothing else reaches.
Cluster without_links(Cluster cluster, const std::vector<bool>& is_withdrawn) {
  const DeviceId from = add_switch(cluster, "");
  const DeviceId to = add_switch(cluster, "");
  for (std::size_t link = 0; link < cluster.links.size(); ++link) {
    if (is_withdrawn[link]) {
      cluster.links[link].from = from;
      cluster.links[link].to = to;
    }
  }
  cluster.grid.clear();
  return cluster;
}

bool is_tree(const Cluster& cluster, std::span<const LinkId> links) {
  const auto link = [&](LinkId id) -> const Link& { return cluster.links[id.index()]; };
  const auto fork = [&](LinkId a, LinkId b) {
    return link(a).from == link(b).from || link(a).to == link(b).to;
  };
  return link(links.front()).from == link(links.back()).to ||
         std::ranges::adjacent_find(links, fork) != links.end();
}

/// Of a link that ends up down.
Time last_failure_in(const LinkHistory& history) {
  auto step = history.end();
  while (step != history.begin() && step[-1].bandwidth == Rate()) {
    --step;
  }
  return step->time;
}

/// By device.
std::vector<bool> reached_from(const Cluster& cluster, DeviceId source) {
  const Adjacency leaving(cluster, Adjacency::Side::leaving);
  std::vector<bool> reached(cluster.devices.size());
  std::vector<DeviceId> queue{source};
  reached[source.index()] = true;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const Arc& arc : leaving.of(queue[next])) {
      if (!reached[arc.other.index()]) {
        reached[arc.other.index()] = true;
        queue.push_back(arc.other);
      }
    }
  }
  return reached;
}

}  // namespace

/// The cluster without its withdrawn links.
struct ChangingCluster::Remainder {
  explicit Remainder(Cluster remaining)
      : cluster(std::move(remaining)), router(cluster), gpu_of_device(cluster.devices.size()) {
    for (std::size_t gpu = 0; gpu < cluster.gpus.size(); ++gpu) {
      gpu_of_device[cluster.gpus[gpu].device.index()] = GpuId(gpu);
    }
  }

  Cluster cluster;
  Router router;
  std::vector<GpuId> gpu_of_device;
};

ChangingCluster::ChangingCluster(const Cluster& first) : first_(first) {
  if (!has_changing_link(first)) {
    return;
  }
  present_ = std::make_unique<Cluster>(first);
  is_withdrawn_.resize(first.links.size());
  for (std::size_t link = 0; link < first.links.size(); ++link) {
    for (const LinkStep& step : first.changes->history_of(first.links[link])) {
      steps_.push_back({step, LinkId(link)});
    }
  }
  std::ranges::stable_sort(steps_, {}, [](const Step& step) { return step.step.time; });
}

ChangingCluster::~ChangingCluster() = default;

std::vector<LinkId> ChangingCluster::links_of_next_change() const {
  std::vector<LinkId> links;
  for (std::size_t i = next_; i < steps_.size() && steps_[i].step.time == next_change(); ++i) {
    links.push_back(steps_[i].link);
  }
  return links;
}

bool ChangingCluster::advance() {
  bool routes_change = false;
  for (const Time time = next_change(); next_ < steps_.size() && next_change() == time; ++next_) {
    const auto& [step, link] = steps_[next_];
    const Rate before = std::exchange(present_->links[link.index()].bandwidth, step.bandwidth);
    failed_links_ += (step.bandwidth == Rate() ? 1 : 0) - (before == Rate() ? 1 : 0);
    if (is_withdrawn_[link.index()] != step.is_withdrawn) {
      is_withdrawn_[link.index()] = step.is_withdrawn;
      withdrawn_links_ += step.is_withdrawn ? 1 : -1;
      routes_change = true;
      remainder_.reset();
    }
  }
  return routes_change;
}

bool ChangingCluster::has_failed_link(std::span<const LinkId> links) const {
  return failed_links_ > 0 && std::ranges::any_of(links, [&](LinkId link) {
           return present_->links[link.index()].bandwidth == Rate();
         });
}

bool ChangingCluster::has_withdrawn_link(std::span<const LinkId> links) const {
  return withdrawn_links_ > 0 &&
         std::ranges::any_of(links, [&](LinkId link) { return is_withdrawn_[link.index()]; });
}

ChangingCluster::Remainder& ChangingCluster::remainder() {
  if (!remainder_) {
    remainder_ = std::make_unique<Remainder>(without_links(first_, is_withdrawn_));
  }
  return *remainder_;
}

bool ChangingCluster::detour(Route& route, std::uint32_t channel) {
  if (is_tree(first_, route.links)) {
    return false;
  }
  Remainder& rest = remainder();
  const GpuId from = rest.gpu_of_device[first_.links[route.links.front().index()].from.index()];
  const GpuId to = rest.gpu_of_device[first_.links[route.links.back().index()].to.index()];
  Route other;
  try {
    rest.router.unicast(from, to, channel, other);
  } catch (const Error&) {
    return false;  // The link may yet come back.
  }
  route = std::move(other);
  return true;
}

void ChangingCluster::report_cut(std::span<const Route> routes) {
  const auto link_of = [&](LinkId id) -> const Link& { return first_.links[id.index()]; };
  const auto name_of = [&](DeviceId id) { return first_.devices[id.index()].name; };
  const Route& route = *std::ranges::min_element(routes, {}, [&](const Route& one) {
    return std::tuple(link_of(one.links.front()).from, link_of(one.links.back()).to, one.links);
  });
  const DeviceId source = link_of(route.links.front()).from;
  const DeviceId target = link_of(route.links.back()).to;

  const std::vector<bool> reached = reached_from(remainder().cluster, source);
  const bool is_apart = !reached[target.index()];
  std::vector<std::string> cut;
  Time since;
  for (std::size_t id = 0; id < first_.links.size(); ++id) {
    const Link& link = first_.links[id];
    if (is_withdrawn_[id] && (is_apart ? reached[link.from.index()] && !reached[link.to.index()]
                                       : std::ranges::count(route.links, LinkId(id)) > 0)) {
      cut.push_back(name_of(link.from) + " -> " + name_of(link.to));
      since = std::max(since, last_failure_in(first_.changes->history_of(link)));
    }
  }
  constexpr std::size_t most_listed = 6;
  std::string links;
  for (std::size_t i = 0; i < std::min(cut.size(), most_listed); ++i) {
    links += (i == 0 ? "" : ", ") + cut[i];
  }
  if (cut.size() > most_listed) {
    links += fmt::format(" and {} more", cut.size() - most_listed);
  }
  std::vector<std::uint32_t> near;
  std::vector<std::uint32_t> far;
  for (std::uint32_t gpu = 0; gpu < first_.gpus.size(); ++gpu) {
    (reached[first_.gpus[gpu].device.index()] ? near : far).push_back(gpu);
  }
  const std::string effect =
      is_apart ? fmt::format("which cuts {} off from {}", named_ranges("GPU", near, most_listed),
                             named_ranges("GPU", far, most_listed))
               : "and the plan has no other route";
  report_wrong(first_.name,
               fmt::format("a transfer from {} to {} can never end: from {} on, {} {} down, {}",
                           quote(name_of(source)), quote(name_of(target)), format_time(since),
                           links, cut.size() == 1 ? "is" : "are", effect),
               "let a link return with `down: false` at a later time, or keep the job on one side "
               "of the cut");
}

}  // namespace rankcast
