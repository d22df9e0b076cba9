#include "workload/generator/replica_traffic.h"

#include <algorithm>
#include <utility>

#include "workload/generator/setup/checks.h"

namespace rankcast::generator {
namespace {

constexpr std::int64_t default_buckets = 4;
constexpr double smallest_default_bucket = 64 << 20;

double parameters_in_bucket(const Setup& setup, double held) {
  const double bytes = setup.features.gradient_bytes;
  if (const auto given = setup.options.bucket_bytes) {
    return real(*given) / bytes;
  }
  return std::max(held / real(setup.options.buckets.value_or(default_buckets)),
                  smallest_default_bucket / bytes);
}

ReplicaTraffic::Gathers start_gathers(Script& script, Parameters bytes) {
  return {script.start({Collective::all_gather, Axis::data, bytes.dense, "weights"}),
          script.start({Collective::all_gather, Axis::expert_data, bytes.expert, "weights"})};
}

}  // namespace

ReplicaTraffic::ReplicaTraffic(const Setup& setup, const Shard& shard, std::int64_t stage)
    : setup_(setup),
      shard_(shard),
      positions_(setup.schedule.positions_of(stage)),
      bucket_parameters_(
          parameters_in_bucket(setup, parameters_of_stage(setup, shard, stage).total())),
      // Later stages finish early, and reduce while the pipeline drains, so they need no buckets.
      reduces_early_(setup.features.dp_overlap &&
                     (setup.options.bucket_bytes || stage == 0 || positions_.size() > 1)) {}

Parameters ReplicaTraffic::weight_bytes(const Unit& unit) const {
  return parameters_of(setup_, shard_, unit) * gathered_element_bytes(setup_, unit);
}

bool ReplicaTraffic::gathers_once() const {
  return setup_.features.shards_optimizer && !setup_.features.gathers_each_pass;
}

void ReplicaTraffic::gather_ahead(const AxisGroups& groups, NodeEmitter& emitter) {
  if (!gathers_once() || !setup_.features.gather_overlap) {
    return;
  }
  Script script(groups, "optimizer");
  std::vector<std::vector<Gathers>> started;
  for (const std::int64_t position : positions_) {
    const std::vector<Unit>& units = setup_.chunk(position);
    std::vector<Gathers>& of_chunk = started.emplace_back(units.size());
    for (std::size_t next = 0; next < units.size();) {
      const std::size_t first = next;
      Parameters bytes;
      for (double count = 0; next < units.size() && count < bucket_parameters_; ++next) {
        count += parameters_of(setup_, shard_, units[next]).total();
        bytes += weight_bytes(units[next]);
      }
      of_chunk[first] = start_gathers(script, bytes);
    }
  }
  const Chain::Nodes nodes = emitter.play(script);
  for (const std::vector<Gathers>& of_chunk : started) {
    gathers_ahead_.emplace_back();
    for (const Gathers& gathers : of_chunk) {
      Chain::Nodes& awaited = gathers_ahead_.back().emplace_back();
      for (const Started gather : gathers) {
        if (gather) {
          awaited.push_back(nodes[*gather]);
        }
      }
    }
  }
}

void ReplicaTraffic::wait_for_gather_ahead(Script& script, std::int64_t chunk,
                                           std::size_t unit) const {
  if (!gathers_ahead_.empty()) {
    for (const std::uint32_t node : gathers_ahead_[static_cast<std::size_t>(chunk)][unit]) {
      script.wait_for_node(node);
    }
  }
}

ReplicaTraffic::Gathers ReplicaTraffic::start_gather(Script& script, const Unit& unit) const {
  return start_gathers(script, weight_bytes(unit));
}

/// The ranks that shard a copy add up first, and then those that hold the same shard.
void ReplicaTraffic::reduce(Script& script, Parameters parameters, bool is_last) const {
  const bool scatters = setup_.features.shards_optimizer;
  const auto reduce_over = [&](Axis shards, Axis copies, double count) {
    const double bytes = count * setup_.features.gradient_bytes;
    Started last = script.start({scatters ? Collective::reduce_scatter : Collective::all_reduce,
                                 shards, bytes, "gradients"});
    const double own = is_last ? bytes / real(scatters ? script.size_of(shards) : 1) : 0;
    for (const Axis axis : {copies, Axis::mirror}) {
      last = script.start({Collective::all_reduce, axis, own, "gradients"}, last);
    }
    setup_.features.dp_overlap ? script.wait_at_end(last) : script.wait(last);
  };
  reduce_over(Axis::data, Axis::data_copies, parameters.dense);
  reduce_over(Axis::expert_data, Axis::expert_data_copies, parameters.expert);
}

void ReplicaTraffic::add_gradients(Script& script, const Unit& unit, bool is_last) {
  if (setup_.features.gathers_each_pass) {
    reduce(script, parameters_of(setup_, shard_, unit), is_last);
  } else if (is_last) {
    bucket_ += parameters_of(setup_, shard_, unit);
    if (reduces_early_ && bucket_.total() >= bucket_parameters_) {
      flush(script);
    }
  }
}

void ReplicaTraffic::flush(Script& script) { reduce(script, std::exchange(bucket_, {}), true); }

void ReplicaTraffic::gather_updated(Script& script) const {
  if (!gathers_once() || setup_.features.gather_overlap) {
    return;
  }
  Parameters bytes;
  for (const std::int64_t position : positions_) {
    for (const Unit& unit : setup_.chunk(position)) {
      bytes += weight_bytes(unit);
    }
  }
  for (const Started gather : start_gathers(script, bytes)) {
    script.wait(gather);
  }
}

}  // namespace rankcast::generator
