#include "engine/fast/random_experiment.h"

#include <numeric>

#include "cluster/finish.h"
#include "cluster/shapes.h"
#include "engine/fast/schedules.h"

namespace rankcast::test {
namespace {

Cluster random_cluster(Random& random, std::uint64_t kind) {
  const Cable cable{gigabytes_per_second(1), nanoseconds(100 * random.between(0, 2))};
  const auto size = static_cast<std::uint32_t>(random.between(2, 7));
  const FatTree tree{.cable = cable,
                     .ports_per_leaf = 4,
                     .oversubscription = static_cast<double>(random.between(1, 2))};
  Cluster cluster = kind == 0   ? make_switch(size, cable)
                    : kind == 1 ? make_ring(size, cable)
                    : kind == 2 ? make_full(size, cable)
                    : kind == 3 ? make_torus({3, 3}, cable)
                                : make_fat_tree(12, tree, {2, {gigabytes_per_second(4), Time()}});
  if (random.chance(0.4)) {
    for (Link& link : cluster.links) {
      link.bandwidth =
          random.chance(0.8) ? link.bandwidth : Rate(random.between(300, 3000) * 999'983);
      link.latency += Time(random.chance(0.8) ? 0 : random.between(0, 300'000));
    }
    cluster.gpus[0].speed = 0.75;
  }
  if (random.chance(0.5)) {
    Warnings ignored;
    finish_cluster(cluster, ignored);
  }
  return cluster;
}

Rules random_rules(Random& random) {
  Rules rules{.network = random.chance(0.5)   ? NetworkModel::flow
                         : random.chance(0.5) ? NetworkModel::ideal
                                              : NetworkModel::store_forward,
              .remote_memory = {static_cast<RemoteMemory::Sharing>(random.between(1, 3)), 2,
                                nanoseconds(100), gigabytes_per_second(3)},
              .send_latency = nanoseconds(random.chance(0.8) ? 0 : 10),
              .overlap_slowdown = random.chance(0.8) ? 0 : 0.25};
  if (random.chance(0.4)) {
    rules.one_communication_slot = random.chance(0.8);
    rules.rendezvous = random.chance(0.2);
    rules.whole_nanoseconds = random.chance(0.7);
    rules.receive_handshake = Bytes(random.chance(0.7) ? 0 : 500);
  }
  return rules;
}

/// Adds operations in one global order, so most workloads finish. Round costs make many ties.
class RandomWorkload {
 public:
  RandomWorkload(Random& random, Experiment& experiment, bool use_switch)
      : random_(random), experiment_(experiment), use_switch_(use_switch) {}

  void build() {
    for (std::int64_t groups = random_.between(1, 4); groups > 0; --groups) {
      std::vector<std::uint32_t> members(ranks());
      std::iota(members.begin(), members.end(), 0);
      if (random_.chance(0.7)) {
        random_.shuffle(members);
      }
      members.resize(random_.chance(0.5) ? 2 : random_.between(1, ranks()));
      experiment_.add_group(members);
    }
    for (std::int64_t operations = random_.between(3, 30); operations > 0; --operations) {
      const std::uint64_t kind = random_.below(10);
      if (kind < 3) {
        add_collective();
      } else if (kind < 5) {
        add_message();
      } else {
        add_local(kind == 5   ? NodeKind::memory_load
                  : kind == 6 ? NodeKind::marker
                              : NodeKind::compute);
      }
    }
    experiment_.jitter = {random_.chance(0.6) ? 0 : 0.03, random_.bits()};
    for (Time& start : experiment_.starts) {
      start = random_.chance(0.9) ? Time() : random_time();
    }
  }

 private:
  [[nodiscard]] std::uint32_t ranks() const { return experiment_.programs.size(); }
  Time random_time() { return nanoseconds(100 * random_.between(0, 3) * random_.between(1, 20)); }
  Time maybe_replayed() { return random_.chance(0.9) ? no_time : random_time(); }

  void add(std::uint32_t rank, Node node, Time cost) {
    std::vector<NodeRef> after;
    const std::size_t earlier = experiment_.programs[rank].nodes.size();
    for (std::size_t back = 1; back <= std::min<std::size_t>(earlier, 4); ++back) {
      if (random_.chance(back == 1 ? 0.6 : 0.2)) {
        after.push_back({RankProgramId(rank), static_cast<std::uint32_t>(earlier - back)});
      }
    }
    node.priority = static_cast<std::int32_t>(random_.between(0, 1));
    if (random_.chance(0.2)) {
      node.stream = random_.between(0, 1);
    }
    experiment_.add(rank, node, cost, after);
  }

  void add_collective() {
    const auto group = static_cast<std::uint32_t>(random_.below(experiment_.groups.size()));
    const std::vector<Rank>& members = experiment_.groups[group].members;
    if (!schedule_of_size_.contains(members.size()) || random_.chance(0.4)) {
      schedule_of_size_[members.size()] =
          experiment_.add_schedule(random_schedule(random_, members.size(), use_switch_));
    }
    const std::int64_t tag = schedule_of_size_[members.size()];
    const bool replayed = random_.chance(0.1);
    for (const Rank rank : members) {
      add(rank.index(),
          {.kind = NodeKind::collective, .bytes = Bytes(tag), .slot = group, .tag = tag},
          replayed ? random_time() : no_time);
    }
  }

  void add_message() {
    const auto from = static_cast<std::uint32_t>(random_.below(ranks()));
    const auto to = static_cast<std::uint32_t>(random_.below(ranks()));
    const Bytes bytes(1000 * random_.between(0, 5));
    const std::int64_t tag = random_.between(0, 1);
    add(from, {.kind = NodeKind::send, .bytes = bytes, .slot = to, .tag = tag}, maybe_replayed());
    add(to, {.kind = NodeKind::receive, .bytes = bytes, .slot = from, .tag = tag},
        maybe_replayed());
  }

  void add_local(NodeKind kind) {
    const Time cost = kind == NodeKind::compute ? random_time() : no_time;
    const Node node{.kind = kind,
                    .on_cpu = kind == NodeKind::compute && random_.chance(0.2),
                    .bytes = Bytes(1000)};
    for (std::uint32_t rank = 0; rank < ranks(); ++rank) {
      if (random_.chance(0.8)) {
        add(rank, node, cost);
      }
    }
  }

  Random& random_;
  Experiment& experiment_;
  bool use_switch_;
  std::map<std::size_t, std::int64_t> schedule_of_size_;
};

}  // namespace

Experiment random_experiment(std::uint64_t seed) {
  Random random(seed);
  const std::uint64_t kind = random.below(5);
  Experiment experiment(random_cluster(random, kind));
  experiment.rules = random_rules(random);
  RandomWorkload(random, experiment, kind == 0).build();
  return experiment;
}

}  // namespace rankcast::test
