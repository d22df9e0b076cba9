#include "workload/generator/stage.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "workload/generator/blocks.h"
#include "workload/generator/replica_traffic.h"
#include "workload/generator/setup/checks.h"
#include "workload/generator/setup/totals.h"
#include "workload/pipeline.h"

namespace rankcast::generator {
namespace {

/// Fused Adam reads and writes each master weight, and writes the weight.
constexpr double weight_update_bytes = 2 * 4 + element_bytes;

/// Writes one pass over a chunk's units.
class PassWriter {
 public:
  /// `is_edge` marks the chunk's first forward pass, and the pass that completes its gradients.
  PassWriter(Operators ops, ReplicaTraffic& replicas, const ScheduledPass& entry, bool is_edge)
      : ops_(ops),
        script_(ops.script),
        replicas_(replicas),
        entry_(entry),
        is_edge_(is_edge),
        units_(ops.setup.chunk(entry.pass.position)) {}

  void write() {
    const Setup& setup = ops_.setup;
    script_.set_graphed(setup.features.graphs == CudaGraphs::full);
    script_.begin_issue();
    const std::int64_t entrance = entry_.pass.forward ? 0 : setup.schedule.positions() - 1;
    if (setup.features.scatters_sends && !setup.sequence_parallel && uses_weights() &&
        entry_.pass.position != entrance) {
      script_.exchange(
          {Collective::all_gather, Axis::tensor, ops_.shard.activation_bytes(), "input"});
    }
    for (std::size_t turn = 0; turn < units_.size(); ++turn) {
      fetch_weights(turn);
      write_unit(index_at(turn));
    }
    std::ranges::for_each(copies_, [&](Started copy) { script_.wait(copy); });
    script_.end_issue();
  }

 private:
  [[nodiscard]] bool uses_weights() const { return entry_.work != PassWork::weight_gradients; }
  [[nodiscard]] std::size_t index_at(std::size_t turn) const {
    return entry_.pass.forward ? turn : units_.size() - 1 - turn;
  }

  /// Under FSDP, each unit's weights are gathered while the one before it runs.
  void fetch_weights(std::size_t turn) {
    if (entry_.pass.forward && is_edge_) {
      replicas_.wait_for_gather_ahead(script_, entry_.pass.chunk, turn);
    }
    if (!ops_.setup.features.gathers_each_pass || !uses_weights()) {
      return;
    }
    const bool prefetches = ops_.setup.features.gather_overlap;
    if (turn == 0 || !prefetches) {
      gathers_ = replicas_.start_gather(script_, units_[index_at(turn)]);
    }
    std::ranges::for_each(gathers_, [&](Started gather) { script_.wait(gather); });
    if (prefetches && turn + 1 < units_.size()) {
      gathers_ = replicas_.start_gather(script_, units_[index_at(turn + 1)]);
    }
  }

  Started start_copy(const Unit& unit) {
    return script_.start_host_copy(
        kept_activations(ops_.setup, ops_.shard, unit.layer, unit.recomputed));
  }

  void write_unit(std::size_t index) {
    const Unit& unit = units_[index];
    const bool is_output = unit.kind == Unit::Kind::output;
    if (entry_.pass.forward) {
      if (is_output) {
        // The host waits for the loss, so this long block hides none of the layers' launches.
        script_.end_issue();
      }
      unit_forward(ops_, unit);
      if (unit.is_offloaded) {
        copies_.push_back(start_copy(unit));
      }
      return;
    }
    if (uses_weights()) {
      reload_activations(index);
    }
    script_.set_filter(entry_.work == PassWork::backward ? Script::Filter::everything
                       : uses_weights()                  ? Script::Filter::all_but_weight_gradients
                                                         : Script::Filter::weight_gradients);
    unit_backward(ops_, unit);
    script_.set_filter(Script::Filter::everything);
    if (is_output) {
      script_.begin_issue();
    }
    if (entry_.finishes_gradients()) {
      replicas_.add_gradients(script_, unit, is_edge_);
    }
  }

  /// As each layer runs backward, the next offloaded one is fetched into the room that it leaves.
  void reload_activations(std::size_t index) {
    if (units_[index].is_offloaded) {
      script_.wait(std::exchange(copies_[reloaded_++], std::nullopt));
    }
    while (next_reload_ > 0 && units_[index].kind == Unit::Kind::layer) {
      if (const Unit& unit = units_[--next_reload_]; unit.is_offloaded) {
        copies_.push_back(start_copy(unit));
        return;
      }
    }
  }

  Operators ops_;
  Script& script_;
  ReplicaTraffic& replicas_;
  const ScheduledPass& entry_;
  bool is_edge_;
  const std::vector<Unit>& units_;
  ReplicaTraffic::Gathers gathers_;
  std::vector<Started> copies_;
  std::size_t reloaded_ = 0;
  std::size_t next_reload_ = units_.size();
};

class StageWriter {
 public:
  StageWriter(const Setup& setup, const Shard& shard, std::int64_t stage, const AxisGroups& groups,
              KernelLists& lists)
      : setup_(setup),
        shard_(shard),
        stage_(stage),
        groups_(groups),
        emitter_(groups, lists, setup.features.host_speed),
        replicas_(setup, shard, stage),
        link_(setup.schedule.pipeline, message_bytes(), emitter_.chain(), overlaps_sends()),
        passes_seen_(setup.schedule.positions_of(stage).size()) {}

  Program write() && {
    replicas_.gather_ahead(groups_, emitter_);
    const std::vector<ScheduledPass> passes = setup_.schedule.passes_of(stage_);
    for (std::span<const ScheduledPass> rest = passes; !rest.empty();) {
      const std::size_t together = rest.front().is_paired ? 2 : 1;
      write_passes(rest.first(together));
      rest = rest.subspan(together);
    }
    link_.finish();
    finish_gradients();
    update_weights();
    return std::move(emitter_.chain()).finish();
  }

 private:
  [[nodiscard]] Bytes message_bytes() const {
    const bool is_split = setup_.sequence_parallel || setup_.features.scatters_sends;
    return checked_bytes(shard_.activation_bytes() / real(is_split ? setup_.options.tp : 1));
  }

  [[nodiscard]] bool overlaps_sends() const {
    return setup_.schedule.pairs_passes ||
           setup_.schedule.kind != ScheduleKind::one_forward_one_backward;
  }

  /// Counts the pass. See PassWriter.
  bool is_edge(const ScheduledPass& entry) {
    auto& [forwards, backwards] = passes_seen_[static_cast<std::size_t>(entry.pass.chunk)];
    if (entry.work == PassWork::forward) {
      return ++forwards == 1;
    }
    return entry.finishes_gradients() && ++backwards == setup_.schedule.micro_batches_of_chunk();
  }

  Script script_of(const ScheduledPass& entry, bool at_edge) {
    Script script(groups_, entry.pass.forward ? "forward" : "backward");
    PassWriter({setup_, shard_, script}, replicas_, entry, at_edge).write();
    return script;
  }

  /// One pass, or a pair. Those that are at no edge are the same for every micro-batch.
  void write_passes(std::span<const ScheduledPass> passes) {
    const auto link = [&](void (StageLink::*side)(const Pass&)) {
      for (const ScheduledPass& entry : passes) {
        if (entry.work != PassWork::weight_gradients) {
          (link_.*side)(entry.pass);
        }
      }
    };
    link(&StageLink::begin);
    const bool first_at_edge = is_edge(passes.front());
    const bool second_at_edge = passes.size() == 2 && is_edge(passes.back());
    if (!first_at_edge && !second_at_edge) {
      emitter_.append(fragment_of(passes));
    } else if (const Script first = script_of(passes.front(), first_at_edge); passes.size() == 1) {
      emitter_.play(first);
    } else {
      emitter_.play_together(first, script_of(passes.back(), second_at_edge));
    }
    link(&StageLink::end);
  }

  const Fragment& fragment_of(std::span<const ScheduledPass> passes) {
    const auto [known, is_new] = fragments_.try_emplace(
        {passes.front().pass.chunk, static_cast<std::int64_t>(passes.front().work),
         passes.size() == 2 ? passes.back().pass.chunk : -1});
    if (is_new) {
      const Script first = script_of(passes.front(), false);
      const auto second =
          passes.size() == 2 ? std::optional(script_of(passes.back(), false)) : std::nullopt;
      known->second = emitter_.fragment_of(first, second ? &*second : nullptr);
    }
    return known->second;
  }

  void finish_gradients() {
    Script script(groups_, "optimizer");
    replicas_.flush(script);
    emitter_.play(script);
    emitter_.wait_for_remainder();
  }

  void update_weights() {
    const Features& features = setup_.features;
    Script script(groups_, "optimizer");
    Operators ops(setup_, shard_, script);
    if (stage_ == 0 || stage_ == setup_.options.pp - 1) {
      const double shards = real(setup_.options.fsdp ? setup_.dense_replicas.shards : 1);
      script.exchange({Collective::all_reduce, Axis::embedding,
                       shard_.widths.vocab * shard_.hidden * features.gradient_bytes / shards,
                       "gradients"});
    }
    const Parameters held = parameters_of_stage(setup_, shard_, stage_);
    const double updated = features.shards_optimizer ? own_share(setup_, held) : held.total();
    script.set_block("step");
    // Each gradient is read to clip it and to apply it, and both moments are read and written.
    ops.memory_kernel(
        updated * (2 * features.gradient_bytes + 4 * features.moment_bytes + weight_update_bytes));
    // The gradients are cleared for the next step.
    ops.memory_kernel((features.gathers_each_pass ? updated : held.total()) *
                      features.gradient_bytes);
    replicas_.gather_updated(script);
    ops.cast(held.total());
    emitter_.play(script);
  }

  const Setup& setup_;
  const Shard& shard_;
  std::int64_t stage_;
  const AxisGroups& groups_;
  NodeEmitter emitter_;
  ReplicaTraffic replicas_;
  StageLink link_;
  std::vector<std::pair<std::int64_t, std::int64_t>> passes_seen_;  ///< By chunk.
  /// By chunk and work, and the chunk of the other pass of a pair.
  std::map<std::array<std::int64_t, 3>, Fragment> fragments_;
};

}  // namespace

Program write_stage(const Setup& setup, const Shard& shard, std::int64_t stage,
                    const AxisGroups& groups, KernelLists& lists) {
  return StageWriter(setup, shard, stage, groups, lists).write();
}

}  // namespace rankcast::generator
