#include "workload/generator/node_emitter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/random.h"
#include "workload/costs/compute_model.h"
#include "workload/generator/setup/checks.h"

namespace rankcast::generator {
namespace {

constexpr std::int64_t host_copy_stream = 1;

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

Chain::Nodes NodeEmitter::play(const Script& script) {
  Cursor cursor{script};
  phase_ = script.phase();
  stall(script.stalls());
  while (!cursor.is_done()) {
    play_until_yield(cursor);
  }
  close_compute_node();
  return std::move(cursor.nodes);
}

void NodeEmitter::play_together(const Script& first, const Script& second) {
  Cursor one{first, true};
  Cursor other{second, true};
  phase_ = first.phase();
  stall(first.stalls() + second.stalls());
  begin_issue();
  while (!one.is_done() || !other.is_done()) {
    play_until_yield(one);
    play_until_yield(other);
  }
  end_issue(first.launches() + second.launches());
}

void NodeEmitter::play_until_yield(Cursor& cursor) {
  phase_ = cursor.script.phase();
  while (!cursor.is_done()) {
    const Action& action = cursor.script.actions()[cursor.next];
    perform(action, cursor);
    ++cursor.next;
    if (action.kind == Action::Kind::yield) {
      return;
    }
  }
  close_compute_node();
}

void NodeEmitter::perform(const Action& action, Cursor& cursor) {
  switch (action.kind) {
    case Action::Kind::kernel:
      add_kernel(action);
      break;
    case Action::Kind::start_exchange:
      cursor.nodes[cursor.next] =
          start(node_for(action.exchange),
                action.other ? std::optional(cursor.nodes[*action.other]) : std::nullopt);
      break;
    case Action::Kind::start_copy:
      cursor.nodes[cursor.next] = start({.name = fmt::format("{} offload", phase_),
                                         .stream = host_copy_stream,
                                         .bytes = action.kernel.bytes,
                                         .flops = 1,
                                         .kernels = lists_.share({action.kernel})},
                                        std::nullopt);
      break;
    case Action::Kind::wait:
      wait(cursor.nodes[*action.other]);
      break;
    case Action::Kind::wait_at_end:
      awaited_at_end_.push_back(cursor.nodes[*action.other]);
      break;
    case Action::Kind::wait_for_node:
      just_started_.reset();
      wait(static_cast<std::uint32_t>(*action.other));
      break;
    case Action::Kind::begin_issue:
      if (!cursor.is_paired) {
        begin_issue();
      }
      break;
    case Action::Kind::end_issue:
      if (!cursor.is_paired) {
        end_issue(cursor.script.launches());
      }
      break;
    case Action::Kind::yield:
      break;
  }
}

void NodeEmitter::add_kernel(const Action& action) {
  // A node is named after the block of its products, not after the norm that opens the next one.
  if (action.kernel.kind != Kernel::Kind::memory) {
    block_ = has_product_ && block_ != action.block ? "layers" : action.block;
    has_product_ = true;
  } else if (kernels_.empty()) {
    block_ = action.block;
  }
  Kernel kernel = action.kernel;
  for (Kernel& known : kernels_) {
    kernel.count = known.count;
    if (known == kernel) {
      known.count += action.kernel.count;
      return;
    }
  }
  kernels_.push_back(action.kernel);
}

void NodeEmitter::close_compute_node() {
  if (kernels_.empty()) {
    return;
  }
  double flops = 0;
  double bytes = 0;
  for (const Kernel& kernel : kernels_) {
    flops += flops_of(kernel) * kernel.count;
    bytes += bytes_of(kernel) * kernel.count;
  }
  // ASTRA-sim's roofline hangs on zero FLOPs, so a node without products counts one per element.
  flops = flops > 0 ? flops : std::ceil(bytes / element_bytes);
  chain_.then({.name = fmt::format("{} {}", phase_, block_),
               .bytes = checked_bytes(bytes),
               .flops = flops,
               .kernels = lists_.share(kernels_)});
  kernels_.clear();
  has_product_ = false;
  just_started_.reset();
}

std::uint32_t NodeEmitter::start(Node node, std::optional<std::uint32_t> after) {
  close_compute_node();
  if (after) {
    just_started_.reset();
    return chain_.add(std::move(node), {*after});
  }
  just_started_ = chain_.branch(std::move(node));
  return *just_started_;
}

void NodeEmitter::wait(std::uint32_t node) {
  close_compute_node();
  if (std::exchange(just_started_, std::nullopt) == node) {
    chain_.continue_after({node});
  } else {
    chain_.join(node);
  }
}

void NodeEmitter::wait_for_remainder() {
  for (const std::uint32_t node : std::exchange(awaited_at_end_, {})) {
    chain_.join(node);
  }
}

Node NodeEmitter::node_for(const Exchange& exchange) const {
  const AxisGroup& group = groups_[exchange.axis];
  // Shards are padded to whole elements.
  const double shard = std::ceil(exchange.bytes / element_bytes / real(group.size)) * element_bytes;
  double input = exchange.bytes;
  if (exchange.collective == Collective::all_gather) {
    input = shard;
  } else if (exchange.collective == Collective::reduce_scatter) {
    input = shard * real(group.size);
  }
  return {.name = fmt::format("{} {}", axis_names[static_cast<std::size_t>(exchange.axis)],
                              exchange.subject),
          .kind = NodeKind::collective,
          .bytes = checked_bytes(input),
          .collective = exchange.collective,
          .slot = group.slot,
          .pair_sizes = exchange.pair_sizes};
}

Node NodeEmitter::host_node(std::string_view what, double launches) {
  const double count =
      std::min<double>(std::ceil(launches / host_speed_), std::numeric_limits<std::int32_t>::max());
  return {.name = fmt::format("{} {}", phase_, what),
          .on_cpu = true,
          .kernels = lists_.share({{.count = static_cast<std::int32_t>(count)}})};
}

void NodeEmitter::stall(double launches) {
  if (launches > 0) {
    chain_.then(host_node("host stalls", launches));
  }
}

void NodeEmitter::begin_issue() {
  close_compute_node();
  issue_start_ = chain_.tail();
}

/// The host issues the launches while the GPU runs them, and the slower of the two sets the time.
void NodeEmitter::end_issue(double launches) {
  close_compute_node();
  if (issue_start_ && launches > 0) {
    chain_.join(chain_.add(host_node("launches", launches), *issue_start_));
    just_started_.reset();
  }
  issue_start_.reset();
}

Fragment NodeEmitter::fragment_of(const Script& first, const Script* second) const {
  NodeEmitter emitter(groups_, lists_, host_speed_);
  emitter.chain_.then({});
  if (second != nullptr) {
    emitter.play_together(first, *second);
  } else {
    emitter.play(first);
  }
  Chain::Nodes tail = emitter.chain_.tail();
  return {std::move(emitter.chain_).finish(), std::move(tail), std::move(emitter.awaited_at_end_)};
}

void NodeEmitter::append(const Fragment& fragment) {
  const Chain::Nodes before = chain_.tail();
  const std::uint32_t shift = chain_.size() - 1;
  const auto translate = [&](const auto& nodes, Chain::Nodes& into) {
    for (const std::uint32_t node : nodes) {
      if (node == 0) {
        into.insert(into.end(), before.begin(), before.end());
      } else {
        into.push_back(node + shift);
      }
    }
  };
  Chain::Nodes after;
  for (std::uint32_t node = 1; node < fragment.program.nodes.size(); ++node, after.clear()) {
    translate(fragment.program.dependencies_of(node), after);
    chain_.add(fragment.program.nodes[node], after);
  }
  translate(fragment.awaited_at_end, awaited_at_end_);
  translate(fragment.tail, after);
  chain_.continue_after(std::move(after));
}

}  // namespace rankcast::generator
