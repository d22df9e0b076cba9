#include "plan/execute.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "plan/memory_map.h"
#include "plan/plan_file.h"
#include "plan/proof/control_flow.h"
#include "plan/proof/control_flow_runner.h"

namespace rankcast::plan {
namespace {

using Data = std::vector<std::byte>;

/// Fills unwritten memory in random runs, where zeros would hide a sum that includes it.
constexpr std::byte poison{0xa5};

/// How the caller's buffers map onto whole chunks. Each shard is padded at its end.
struct Padding {
  std::size_t shard_elements = 0;
  std::uint32_t shard_chunks = 1;
  std::int64_t chunk_elements = 1;
};

Padding padding_of(const Plan& plan, const Layout& layout, std::size_t elements) {
  const std::uint32_t shards = layout.sharded() ? plan.members : 1;
  if (shards == 0 || elements % shards != 0 || plan.chunks % shards != 0 || plan.chunks == 0) {
    report_wrong(plan.name,
                 fmt::format("{} elements in {} chunks cannot be shared evenly by {} gpus",
                             elements, plan.chunks, shards),
                 "");
  }
  Padding padding{elements / shards, plan.chunks / shards};
  padding.chunk_elements =
      std::max<std::int64_t>(1, divide_rounding_up(padding.shard_elements, padding.shard_chunks));
  return padding;
}

class Executor {
 public:
  Executor(const Plan& plan, const Layout& layout, const Execution& execution)
      : plan_(plan),
        execution_(execution),
        width_(execution.element_bytes),
        padding_(padding_of(plan, layout, execution.elements)),
        control_(plan,
                 {.chunk = padding_.chunk_elements, .bytes = static_cast<std::int64_t>(width_)}),
        flat_(control_.flat()),
        links_(control_.links()),
        map_(flat_, layout),
        messages_(links_.connections().size()) {
    for (const std::string& outside : map_.operands_out_of_range(1)) {
      report_wrong(plan.name, outside, "correct the plan");
    }
    memory_.resize(map_.size() * width_, execution.seed ? poison : std::byte{});
  }

  void run(std::span<const HostBuffers> buffers) {
    for (std::uint32_t member = 0; member < plan_.members; ++member) {
      const std::byte* input = buffers[member].input;
      for_each_shard(member, Buffer::input, input != nullptr,
                     [&](std::byte* own, std::size_t offset, std::size_t size) {
                       std::memcpy(own, input + offset, size);
                     });
    }
    if (execution_.seed) {
      run_at_random(Random(*execution_.seed));
    } else {
      std::ranges::for_each(control_.order(), [&](std::uint32_t step) { perform(step); });
    }
    const bool to_root =
        plan_.collective == Collective::reduce || plan_.collective == Collective::gather;
    for (std::uint32_t member = 0; member < plan_.members; ++member) {
      std::byte* output = buffers[member].output;
      for_each_shard(member, Buffer::output,
                     output != nullptr && (!to_root || member == plan_.root),
                     [&](const std::byte* own, std::size_t offset, std::size_t size) {
                       std::memcpy(output + offset, own, size);
                     });
    }
  }

 private:
  template <typename Copy>
  void for_each_shard(std::uint32_t member, Buffer buffer, bool wanted, const Copy& copy_shard) {
    const Layout& layout = map_.layout();
    const std::uint32_t chunks =
        buffer == Buffer::input ? layout.input_chunks() : layout.output_chunks();
    const std::size_t size = padding_.shard_elements * width_;
    for (std::uint32_t shard = 0; wanted && shard < chunks / padding_.shard_chunks; ++shard) {
      copy_shard(at(map_.position(member, {buffer, std::int64_t{shard} * padding_.shard_chunks})),
                 shard * size, size);
    }
  }

  /// Each turn, one lane runs for a random while; often until it blocks, which brings out the
  /// orders that an even interleaving would almost never reach. A port's copies are put off until
  /// something could observe them, or until chance has it.
  void run_at_random(Random random) {
    ControlFlowRunner runner(links_, {});
    Progress progress = runner.start();
    std::vector<std::uint32_t> ready;
    while (true) {
      ready.clear();
      for (std::uint32_t lane = 0; lane < flat_.lanes.size(); ++lane) {
        if (runner.is_ready(progress, lane)) {
          ready.push_back(lane);
        }
      }
      if (ready.empty()) {
        break;
      }
      const std::uint32_t favourite = random.chance(0.5) ? ready.front() : ready.back();
      const std::uint32_t lane = random.chance(0.5) ? ready[random.below(ready.size())] : favourite;
      const bool until_blocked = random.chance(0.5);
      do {
        issue(progress.next_step[lane], random);
        runner.advance(progress, lane);
      } while (until_blocked && runner.is_ready(progress, lane));
    }
    if (!runner.finished(progress)) {
      report_wrong(place_of(plan_), "deadlock: " + runner.describe_hang(progress),
                   "correct the plan");
    }
    for (auto& [port, requests] : put_off_) {
      drain(requests);
    }
  }

  void issue(std::uint32_t index, Random& random) {
    const FlatStep& step = flat_.steps[index];
    const std::uint32_t member = flat_.member_of(step);
    if (const std::optional<Address> port = flat_.port_of(step)) {
      std::vector<std::uint32_t>& requests = put_off_[{member, port->peer, port->channel}];
      requests.push_back(index);
      if (step.kind == StepKind::signal || port->packets || random.chance(0.5)) {
        drain(requests);
      }
    } else if (step.kind == StepKind::flush) {
      drain(put_off_[{member, step.peer, step.as<Flush>().channel}]);
    } else {
      perform(index);
    }
  }

  void drain(std::vector<std::uint32_t>& requests) {
    std::ranges::for_each(requests, [&](std::uint32_t step) { perform(step); });
    requests.clear();
  }

  std::byte* at(std::int64_t position) { return memory_.data() + position * width_; }

  void perform(std::uint32_t index) {
    const FlatStep& step = flat_.steps[index];
    if (step.kind != StepKind::move) {
      return;
    }
    const Extent extent = flat_.extent(step);
    gather(step, extent);
    for (const Address& destination : flat_.destinations(step)) {
      if (destination.place == Place::connection) {
        messages_[links_.connection_of(destination)].push_back(sum_);
      }
      for (const std::uint32_t holder : flat_.holders(destination)) {
        if (!sum_.empty()) {
          std::memcpy(at(map_.position(step, extent, destination, holder)), sum_.data(),
                      sum_.size());
        }
      }
    }
  }

  void gather(const FlatStep& step, Extent extent) {
    const std::size_t elements = extent.end - extent.begin;
    bool is_first = true;
    const auto add_term = [&](const std::byte* term) {
      if (std::exchange(is_first, false)) {
        sum_.assign(term, term + elements * width_);
      } else {
        execution_.reduce(sum_.data(), term, elements);
      }
    };
    for (const Address& source : flat_.sources(step)) {
      if (source.place == Place::connection) {
        std::deque<Data>& queue = messages_[links_.connection_of(source)];
        queue.front().resize(elements * width_);  // Unequal parts may differ by an element.
        add_term(queue.front().data());
        queue.pop_front();
      }
      for (const std::uint32_t holder : flat_.holders(source)) {
        add_term(elements == 0 ? nullptr : at(map_.position(step, extent, source, holder)));
      }
    }
  }

  const Plan& plan_;
  const Execution& execution_;
  std::size_t width_;
  Padding padding_;
  ControlFlow control_;
  const Unrolled& flat_;
  const StepRelations& links_;
  MemoryMap map_;
  Data memory_;
  Data sum_;
  std::vector<std::deque<Data>> messages_;  ///< By connection.
  std::map<ConnectionKey, std::vector<std::uint32_t>> put_off_;
};

}  // namespace

void execute(const Plan& plan, std::span<const HostBuffers> buffers, const Execution& execution) {
  if (!plan.has_addresses) {
    refuse(place_of(plan),
           "the plan does not say which data its messages carry, so it cannot move real data",
           "use the MSCCL XML that it was made from");
  }
  if (buffers.size() != plan.members) {
    report_wrong(plan.name,
                 fmt::format("the plan is for {} gpus, not {}", plan.members, buffers.size()), "");
  }
  if (execution.elements > 0) {
    const bool in_place = plan.in_place && (execution.prefer_in_place || !plan.out_of_place);
    Executor(plan, Layout(plan, plan.collective, in_place), execution).run(buffers);
  }
}

}  // namespace rankcast::plan
