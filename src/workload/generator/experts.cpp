#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "workload/generator/blocks.h"
#include "workload/generator/setup/checks.h"

namespace rankcast::generator {
namespace {

/// Scores, top-k, the balancing loss and the routing map are many small kernels.
constexpr int router_kernels = 16;
constexpr double router_score_bytes = 4;
constexpr int sort_kernels = 3;
constexpr int bias_kernels = 3;

/// Separate kernels of a rank's experts take turns on this many streams, and fill the GPU together.
constexpr int expert_streams = 4;
/// What the host pays for each kernel that a library launches in a loop, against a whole launch.
/// Transformer Engine's smallest grouped products take 9 us each.
constexpr double launch_within_call = 0.2;

// The figures below were chosen on published steps, which docs/accuracy.md lists.

/// The dispatcher's bookkeeping on the host, in launches for each pass: with a fixed capacity, with
/// loads that change from one micro-batch to the next, and more for a schedule that pairs passes.
constexpr double static_dispatch_launches = 15;
constexpr double dynamic_dispatch_launches = 33;
constexpr double pairing_launches = 52;
/// Making one expert's narrow operand, with its scales and its second layout, in launches.
constexpr double narrow_tensor_launches = 0.8;
/// With changing loads, the host reads how many tokens arrive, and only then prepares each
/// expert's kernels. The GPU stands idle for this many launches.
constexpr double token_count_stall = 8.6;
constexpr double stall_for_each_expert = 1.1;
/// Sorting rows by index, with its scores and padding, takes as long as this many plain copies.
constexpr double sort_copies = 3.6;
/// Weighting the biases by each token's score and adding them takes as long as this many: in plain
/// 32-bit operations, and in a fused kernel.
constexpr double bias_copies = 23;
constexpr double fused_bias_copies = 7.1;

/// The routed experts of one layer in one pass. Gradients return along the tokens' path, so both
/// passes exchange the same amounts.
class RoutedExperts {
 public:
  RoutedExperts(Operators& ops, bool forward)
      : ops_(ops),
        shard_(ops.shard),
        routes_(ops.shard.routes),
        features_(ops.setup.features),
        forward_(forward) {}

  void run() {
    Script& script = ops_.script;
    // A partial graph can hold the experts too, if their shapes never change.
    script.set_graphed(features_.graphs == CudaGraphs::full ||
                       (features_.graphs == CudaGraphs::partial && features_.drops_tokens));
    const bool host_reads_loads = !features_.drops_tokens && !features_.fused_experts;
    script.host_work(host_reads_loads ? dynamic_dispatch_launches : static_dispatch_launches);
    script.host_work(ops_.setup.schedule.pairs_passes ? pairing_launches : 0);
    const double gathered = ops_.setup.sequence_parallel ? routed_bytes() : 0;
    sort_for_ranks();
    exchange(false);
    script.exchange({Collective::all_gather, Axis::expert_tensor, gathered, "routed tokens"});
    if (forward_ && host_reads_loads) {
      script.host_stall(token_count_stall + stall_for_each_expert * experts());
    }
    sort_for_experts();
    compute();
    sort_for_experts();
    script.exchange({Collective::reduce_scatter, Axis::expert_tensor, gathered, "routed tokens"});
    exchange(true);
    sort_for_ranks();
    if (!ops_.setup.sequence_parallel) {
      script.exchange(ops_.merged(shard_.hidden));
    }
    script.set_graphed(features_.graphs != CudaGraphs::none);
  }

 private:
  [[nodiscard]] double routed_bytes() const {
    return routes_.routed_tokens * shard_.hidden * element_bytes;
  }
  [[nodiscard]] int experts() const { return static_cast<int>(routes_.expert_tokens.size()); }

  void sort(double traffic) {
    ops_.memory_kernel(traffic * sort_copies / sort_kernels, sort_kernels);
  }

  /// A plain all-to-all needs a copy of each token for each pick, in the order of the ranks.
  void sort_for_ranks() {
    if (features_.dispatcher == Dispatcher::alltoall) {
      sort(shard_.residual_bytes() * real(1 + ops_.setup.model.experts.top_k));
    }
  }

  /// What arrives is in the order of the senders. The other dispatchers know each token's
  /// place already, and only copy it there.
  void sort_for_experts() {
    if (features_.dispatcher != Dispatcher::alltoall) {
      ops_.memory_kernel(2 * routed_bytes());
    } else if (experts() > 1 && ops_.setup.options.ep * ops_.setup.etp > 1) {
      sort(2 * routed_bytes());
    }
  }

  Started start_hop(Axis axis, const TokenRoutes::Hop& hop, bool returning) {
    const double token_bytes =
        shard_.hidden * (returning ? element_bytes : features_.dispatch_bytes);
    // Each member's part is a whole number of bytes.
    double bytes = 0;
    for (const double copies : hop.to_member) {
      bytes += std::round((returning ? hop.to_member[hop.own_place] : copies) * token_bytes);
    }
    return ops_.script.start({Collective::alltoall, axis, bytes, returning ? "combine" : "dispatch",
                              pair_sizes_of(hop, token_bytes, returning)});
  }

  /// Tokens are passed on over NVLink as they arrive from other domains, so the hops overlap.
  void exchange(bool returning) {
    const Started between = start_hop(Axis::expert_domains, routes_.between_domains, returning);
    const Started within = start_hop(Axis::expert, routes_.within_domain, returning);
    if (between || within) {
      ops_.script.yield();
    }
    ops_.script.wait(within);
    ops_.script.wait(between);
  }

  /// Unless they are fused, each expert has kernels of its own, which one call launches.
  [[nodiscard]] int kernels_apart() const { return features_.fused_experts ? 1 : experts(); }

  /// How many of those follow each other on one stream.
  [[nodiscard]] int turns() const {
    return kernels_apart() / std::gcd(kernels_apart(), expert_streams);
  }

  /// Each kernel from here on stands for `together` experts' kernels.
  void launch_in_one_call(int together) {
    ops_.script.set_launch_cost(kernels_apart() > 1 ? launch_within_call * together : 1);
  }

  void multiply(double inputs, double outputs) {
    const std::vector<double>& loads = routes_.expert_tokens;
    const bool is_even = std::ranges::adjacent_find(loads, std::not_equal_to()) == loads.end();
    const int together = is_even ? experts() / turns() : 1;
    launch_in_one_call(together);
    for (int first = 0; first < experts(); first += together) {
      const Linear linear{loads[static_cast<std::size_t>(first)],
                          inputs,
                          outputs,
                          real(together),
                          true,
                          features_.expert_speed};
      if (linear.rows > 0 && forward_) {
        ops_.product(linear);
      } else if (linear.rows > 0) {
        ops_.input_gradient(linear);
        ops_.weight_gradient(linear);
      }
    }
    ops_.script.set_launch_cost(1);
  }

  void cast(double width) {
    launch_in_one_call(experts() / turns());
    ops_.cast(routes_.routed_tokens * width, turns());
    if (features_.scaling.is_narrow()) {
      ops_.script.host_work(narrow_tensor_launches * kernels_apart());
    }
    ops_.script.set_launch_cost(1);
  }

  void add_bias() {
    if (ops_.setup.model.style.bias) {
      const int kernels = bias_kernels * kernels_apart();
      const double copies = features_.fused_experts ? fused_bias_copies : bias_copies;
      ops_.memory_kernel(2 * routed_bytes() * copies / kernels, kernels);
    }
  }

  /// Fused, the activation puts out narrow values.
  void compute() {
    const double ffn = shard_.widths.expert_ffn;
    const double width = ops_.setup.model.style.gates() * ffn;
    cast(shard_.hidden);
    forward_ ? multiply(shard_.hidden, width) : multiply(ffn, shard_.hidden);
    ops_.activation(routes_.routed_tokens * ffn, forward_);
    if (!features_.fused_experts) {
      cast(forward_ ? ffn : width);
    }
    add_bias();
    forward_ ? multiply(ffn, shard_.hidden) : multiply(shard_.hidden, width);
  }

  Operators& ops_;
  const Shard& shard_;
  const TokenRoutes& routes_;
  const Features& features_;
  bool forward_;
};

Linear router_matrix(const Operators& ops) {
  return {.rows = ops.shard.norm_tokens,
          .inputs = ops.shard.hidden,
          .outputs = real(ops.setup.model.experts.count),
          .is_narrow = false};
}

void choose_experts(Operators& ops) {
  const Linear router = router_matrix(ops);
  ops.memory_kernel(2 * router.rows * router.outputs * router_score_bytes, router_kernels);
}

}  // namespace

void experts_forward(Operators& ops, Parts parts) {
  const Shard& shard = ops.shard;
  if (!parts.has(Part::experts)) {
    if (parts.has(Part::expert_activation)) {
      ops.activation(shard.routes.routed_tokens * shard.widths.expert_ffn, true);
    }
    return;
  }
  ops.product(router_matrix(ops));
  choose_experts(ops);
  if (shard.widths.shared_ffn > 0) {
    ops.mlp_forward(shard.widths.shared_ffn, Parts::all());
    ops.memory_kernel(3 * shard.residual_bytes());
  }
  RoutedExperts(ops, true).run();
}

void experts_backward(Operators& ops) {
  const Shard& shard = ops.shard;
  RoutedExperts(ops, false).run();
  if (shard.widths.shared_ffn > 0) {
    ops.mlp_backward(shard.widths.shared_ffn);
    ops.memory_kernel(3 * shard.residual_bytes());
  }
  choose_experts(ops);
  ops.linear_backward(router_matrix(ops));
  ops.memory_kernel(3 * shard.residual_bytes());
}

}  // namespace rankcast::generator
