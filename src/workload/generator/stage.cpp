#include "workload/generator/stage.h"

#include <algorithm>
#include <utility>

#include "workload/generator/blocks.h"
#include "workload/pipeline.h"

namespace rankcast::generator {
namespace {

constexpr double default_buckets = 4;
constexpr double smallest_default_bucket = 64 << 20;
/// Fused Adam's traffic for each parameter: it reads the gradient to clip it and to apply it (4),
/// updates the master weight and both moments (24), and writes the weight (2).
constexpr double optimizer_traffic = 30;

/// What FSDP gathers as a whole, and what a gradient bucket holds a number of.
enum class Unit : std::uint8_t { embedding, layer, output };

class StageWriter {
 public:
  StageWriter(const Setup& setup, const Shard& shard, std::int64_t stage, const AxisGroups& groups,
              KernelLists& lists)
      : setup_(setup),
        shard_(shard),
        stage_(stage),
        held_(parameters_of_stage(setup, shard, stage)),
        out_(groups, lists),
        blocks_(setup, shard, out_),
        link_(setup.pipeline,
              checked_bytes(blocks_.activation_bytes() / static_cast<double>(setup.options.tp)),
              out_.chain()) {}

  Program write() && {
    for (const Pass& pass : schedule_passes(setup_.pipeline, stage_)) {
      write_pass(pass);
    }
    link_.finish();
    out_.set_phase("optimizer");
    finish_gradients();
    update_weights();
    return std::move(out_.chain()).finish();
  }

 private:
  [[nodiscard]] std::vector<Unit> units_of(const Pass& pass) const {
    std::vector<Unit> units(static_cast<std::size_t>(setup_.layers_at(pass.position)), Unit::layer);
    if (pass.position == 0) {
      units.insert(units.begin(), Unit::embedding);
    }
    if (pass.position == setup_.last_position()) {
      units.push_back(Unit::output);
    }
    if (!pass.forward) {
      std::reverse(units.begin(), units.end());
    }
    return units;
  }

  [[nodiscard]] Parameters parameters_of(Unit unit) const {
    if (unit == Unit::layer) {
      return shard_.layer;
    }
    return unit == Unit::embedding ? shard_.embedding : shard_.output;
  }

  void run(Unit unit, bool forward) {
    if (unit == Unit::layer) {
      forward ? blocks_.layer_forward() : blocks_.layer_backward();
    } else if (unit == Unit::embedding) {
      forward ? blocks_.embedding_forward() : blocks_.embedding_backward();
    } else if (forward) {
      // The host waits for the loss, so this long block hides none of the layers' launches.
      out_.end_issue();
      blocks_.output_forward();
    } else {
      blocks_.output_backward();
      out_.begin_issue();
    }
  }

  /// Starts a collective among the replicas of the dense parameters, and one among the experts'.
  Chain::Nodes start_among_replicas(Collective collective, Parameters parameters,
                                    std::string_view subject) {
    Chain::Nodes started;
    for (const auto& [axis, count] : {std::pair(Axis::data, parameters.dense),
                                      std::pair(Axis::expert_data, parameters.expert)}) {
      if (const auto node = out_.start({collective, axis, count * element_bytes, subject})) {
        started.push_back(*node);
      }
    }
    return started;
  }

  void wait_for(const Chain::Nodes& nodes) {
    for (const std::uint32_t node : nodes) {
      out_.wait(node);
    }
  }

  Chain::Nodes gather(Parameters parameters) {
    return start_among_replicas(Collective::all_gather, parameters, "weights");
  }

  void reduce_bucket() {
    const bool scatters = setup_.options.fsdp || setup_.options.distributed_optimizer;
    const Chain::Nodes started =
        start_among_replicas(scatters ? Collective::reduce_scatter : Collective::all_reduce,
                             std::exchange(bucket_, {}), "gradients");
    reductions_.insert(reductions_.end(), started.begin(), started.end());
  }

  /// Later stages finish early, and reduce while the pipeline drains, so they need no buckets.
  [[nodiscard]] bool is_bucket_full() const {
    const double bytes = bucket_.total() * element_bytes;
    if (const auto given = setup_.options.bucket_bytes) {
      return bytes >= static_cast<double>(*given);
    }
    return (stage_ == 0 || setup_.pipeline.chunks > 1) &&
           bytes >=
               std::max(held_.total() * element_bytes / default_buckets, smallest_default_bucket);
  }

  void run_replicated(const Pass& pass) {
    const bool completes_gradients =
        !pass.forward && pass.micro_batch == setup_.pipeline.micro_batches - 1;
    for (const Unit unit : units_of(pass)) {
      run(unit, pass.forward);
      if (completes_gradients) {
        bucket_ += parameters_of(unit);
        if (is_bucket_full()) {
          reduce_bucket();
        }
      }
    }
  }

  /// Each unit's weights are gathered while the one before it runs.
  void run_sharded(const Pass& pass) {
    const std::vector<Unit> units = units_of(pass);
    Chain::Nodes weights = gather(parameters_of(units.front()));
    for (std::size_t i = 0; i < units.size(); ++i) {
      wait_for(weights);
      if (i + 1 < units.size()) {
        weights = gather(parameters_of(units[i + 1]));
      }
      run(units[i], pass.forward);
      if (!pass.forward) {
        bucket_ = parameters_of(units[i]);
        reduce_bucket();
      }
    }
  }

  void write_pass(const Pass& pass) {
    out_.set_phase(pass.forward ? "forward" : "backward");
    link_.begin(pass);
    out_.begin_issue();
    if (link_.receives(pass) && !setup_.options.sequence_parallel) {
      // Each tensor-parallel rank was sent only its share.
      out_.exchange({Collective::all_gather, Axis::tensor, blocks_.activation_bytes(), "input"});
    }
    if (setup_.options.fsdp) {
      run_sharded(pass);
    } else {
      run_replicated(pass);
    }
    out_.end_issue();
    link_.end(pass);
  }

  void finish_gradients() {
    reduce_bucket();
    wait_for(reductions_);
    if (stage_ == 0 || stage_ == setup_.pipeline.stages - 1) {
      const auto shards = static_cast<double>(setup_.options.fsdp ? setup_.replicas() : 1);
      out_.exchange({Collective::all_reduce, Axis::embedding,
                     shard_.vocab * shard_.hidden * element_bytes / shards, "gradients"});
    }
  }

  void update_weights() {
    const TransformerOptions& options = setup_.options;
    double updated = held_.total();
    if (options.fsdp || options.distributed_optimizer) {
      updated = held_.dense / static_cast<double>(out_.size_of(Axis::data)) +
                held_.expert / static_cast<double>(out_.size_of(Axis::expert_data));
    }
    out_.set_block("step");
    out_.memory_kernel(updated * optimizer_traffic);
    if (options.distributed_optimizer && !options.fsdp) {
      wait_for(gather(held_));
    }
  }

  const Setup& setup_;
  const Shard& shard_;
  std::int64_t stage_;
  Parameters held_;
  KernelEmitter out_;
  Blocks blocks_;
  StageLink link_;
  Parameters bucket_;
  Chain::Nodes reductions_;
};

}  // namespace

Program write_stage(const Setup& setup, const Shard& shard, std::int64_t stage,
                    const AxisGroups& groups, KernelLists& lists) {
  return StageWriter(setup, shard, stage, groups, lists).write();
}

}  // namespace rankcast::generator
