#include "workload/generator/kernel_emitter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "workload/costs/compute_model.h"
#include "workload/generator/setup.h"

namespace rankcast::generator {
namespace {

constexpr std::array<std::string_view, static_cast<std::size_t>(Axis::count)> axis_names{
    "tp", "cp", "dp", "ep", "expert dp", "embedding"};

}  // namespace

std::shared_ptr<const std::vector<Kernel>> KernelLists::share(const std::vector<Kernel>& kernels) {
  std::uint64_t hash = 0;
  for (const Kernel& kernel : kernels) {
    hash = keyed_random(hash, kernel.gemm.m, kernel.gemm.n, kernel.bytes.count(), kernel.count);
  }
  const auto [first, last] = by_hash_.equal_range(hash);
  auto found =
      std::find_if(first, last, [&](const auto& known) { return *known.second == kernels; });
  if (found == last) {
    found = by_hash_.emplace(hash, std::make_shared<const std::vector<Kernel>>(kernels));
  }
  return found->second;
}

void KernelEmitter::launch(const Kernel& kernel) {
  ++launches_;
  // A node is named after the block of its products, not after the norm that opens the next one.
  if (kernel.kind != Kernel::Kind::memory) {
    block_of_node_ = node_has_product_ && block_of_node_ != block_ ? "layers" : block_;
    node_has_product_ = true;
  } else if (kernels_.empty()) {
    block_of_node_ = block_;
  }
  for (Kernel& known : kernels_) {
    if (known.kind == kernel.kind && known.bytes == kernel.bytes && known.gemm == kernel.gemm &&
        known.flops == kernel.flops) {
      ++known.count;
      return;
    }
  }
  kernels_.push_back(kernel);
}

void KernelEmitter::gemm(double m, double n, double k, double batch) {
  if (m * n * k > 0) {
    launch({.kind = Kernel::Kind::gemm,
            .gemm = {std::llround(m), std::llround(n), std::llround(k), std::llround(batch)}});
  }
}

void KernelEmitter::attention(double flops, double bytes) {
  launch({.kind = Kernel::Kind::attention, .flops = flops, .bytes = checked_bytes(bytes)});
}

void KernelEmitter::memory_kernel(double bytes) { launch({.bytes = checked_bytes(bytes)}); }

Chain& KernelEmitter::chain() {
  if (!kernels_.empty()) {
    double flops = 0;
    double bytes = 0;
    for (const Kernel& kernel : kernels_) {
      flops += flops_of(kernel) * kernel.count;
      bytes += bytes_of(kernel) * kernel.count;
    }
    // ASTRA-sim's roofline hangs on zero FLOPs, so a node without products counts one per element.
    flops = flops > 0 ? flops : std::ceil(bytes / element_bytes);
    chain_.then({.name = fmt::format("{} {}", phase_, block_of_node_),
                 .bytes = checked_bytes(bytes),
                 .flops = flops,
                 .kernels = lists_.share(kernels_)});
    kernels_.clear();
    node_has_product_ = false;
  }
  return chain_;
}

std::int64_t KernelEmitter::size_of(Axis axis) const {
  return groups_[static_cast<std::size_t>(axis)].size;
}

Node KernelEmitter::node_for(const Exchange& exchange) {
  const auto axis = static_cast<std::size_t>(exchange.axis);
  const auto members = static_cast<double>(groups_[axis].size);
  // Shards are padded to whole elements.
  const double shard = std::ceil(exchange.bytes / element_bytes / members) * element_bytes;
  double input = exchange.bytes;
  if (exchange.collective == Collective::all_gather) {
    input = shard;
  } else if (exchange.collective == Collective::reduce_scatter) {
    input = shard * members;
  }
  ++launches_;
  return {.name = fmt::format("{} {}", axis_names[axis], exchange.subject),
          .kind = NodeKind::collective,
          .bytes = checked_bytes(input),
          .collective = exchange.collective,
          .slot = groups_[axis].slot,
          .pair_sizes = exchange.pair_sizes};
}

std::optional<std::uint32_t> KernelEmitter::start(const Exchange& exchange) {
  if (size_of(exchange.axis) == 1 || (exchange.bytes == 0 && !exchange.pair_sizes)) {
    return std::nullopt;
  }
  return chain().branch(node_for(exchange));
}

void KernelEmitter::exchange(const Exchange& exchange) {
  if (const auto node = start(exchange)) {
    chain_.continue_after({*node});
  }
}

void KernelEmitter::wait(std::optional<std::uint32_t> started) {
  if (started) {
    chain().join(*started);
  }
}

void KernelEmitter::begin_issue() {
  issue_start_ = chain().tail();
  launches_ = 0;
}

void KernelEmitter::end_issue() {
  Chain& line = chain();
  if (!issue_start_) {
    return;
  }
  const Kernel launches{.count = static_cast<std::int32_t>(launches_)};
  line.join(line.add({.name = fmt::format("{} launches", phase_),
                      .on_cpu = true,
                      .kernels = lists_.share({launches})},
                     *issue_start_));
  issue_start_.reset();
}

}  // namespace rankcast::generator
