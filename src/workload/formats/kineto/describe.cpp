#include <algorithm>
#include <unordered_map>

#include "workload/formats/kineto/profile.h"

namespace rankcast::kineto {
namespace {

/// Leaves one operator for each call, with the interval of the outermost.
std::vector<CommOperator> merge_nested(const std::vector<CommOperator>& operators) {
  std::vector<CommOperator> calls;
  std::unordered_map<std::int64_t, std::size_t> latest_of_thread;
  for (const CommOperator& next : operators) {
    const auto latest = latest_of_thread.find(next.thread);
    CommOperator* open = latest == latest_of_thread.end() ? nullptr : &calls[latest->second];
    if (open != nullptr && next.time.start < open->time.end && next.layer > open->layer &&
        next.facts.role != CommFacts::Role::wait) {
      open->facts.complete_from(next.facts);
      open->layer = next.layer;
    } else {
      latest_of_thread[next.thread] = calls.size();
      calls.push_back(next);
    }
  }
  // Before PyTorch named it, a wait shows as parameters that lead to no operation.
  for (CommOperator& call : calls) {
    if (call.layer == CommOperator::Layer::parameters &&
        call.facts.role == CommFacts::Role::unknown) {
      call.facts.role = CommFacts::Role::wait;
    }
  }
  return calls;
}

/// Sends and receives, or collectives, that were grouped launch one kernel after the last of them.
std::vector<CommFacts> describe_batch(const CommFacts& kernel,
                                      const std::vector<const CommOperator*>& unlaunched) {
  std::vector<CommFacts> transfers;
  std::optional<CommFacts> sum;
  for (const CommOperator* call : unlaunched) {
    const CommFacts& facts = call->facts;
    if (facts.group_size == 1) {
      continue;  // A group of one member launches nothing.
    }
    if (facts.is_transfer()) {
      transfers.push_back(facts);
    } else if (facts.role == kernel.role && facts.collective == kernel.collective) {
      if (!sum) {
        sum = facts;
      } else if (sum->input && facts.input) {
        *sum->input += *facts.input;
      }
    }
  }
  if (!transfers.empty() && kernel.role != CommFacts::Role::collective) {
    return transfers;
  }
  CommFacts whole = kernel;
  whole.complete_from(sum.value_or(CommFacts()));
  return {whole};
}

/// Returns whether the kernel runs the calls in `unlaunched`.
bool describe_kernel(GpuOperation& kernel, Time launch,
                     const std::vector<const CommOperator*>& unlaunched) {
  const CommOperator* around = unlaunched.empty() ? nullptr : unlaunched.back();
  if (around == nullptr || around->time.end < launch ||
      around->facts.role == CommFacts::Role::unknown) {
    if (kernel.calls.front().source != KernelClass::library) {
      return false;
    }
    kernel.calls = describe_batch(kernel.calls.front(), unlaunched);
    return true;
  }
  // The call knows best: an all-to-all's kernel is named SendRecv, and a barrier's AllReduce.
  CommFacts facts = around->facts;
  facts.complete_from(kernel.calls.front());
  kernel.calls = {facts};
  return true;
}

}  // namespace

void describe_communication(Profile& profile) {
  profile.operators = merge_nested(profile.operators);
  std::unordered_map<std::int64_t, GpuOperation*> kernel_of_launch;
  for (GpuOperation& operation : profile.operations) {
    if (!operation.calls.empty() && operation.correlation >= 0) {
      kernel_of_launch.emplace(operation.correlation, &operation);
    }
  }
  std::unordered_map<std::int64_t, std::vector<const CommOperator*>> unlaunched_of_thread;
  auto next = profile.operators.begin();
  std::unordered_map<std::int64_t, const ParallelOperator*> parallel_of_thread;
  auto next_parallel = profile.parallel_operators.begin();
  for (const RuntimeCall& launch : profile.calls) {
    for (; next_parallel != profile.parallel_operators.end() &&
           next_parallel->time.start <= launch.time.start;
         ++next_parallel) {
      const ParallelOperator*& outermost = parallel_of_thread[next_parallel->thread];
      if (outermost == nullptr || outermost->time.end < next_parallel->time.end) {
        outermost = &*next_parallel;
      }
    }
    for (; next != profile.operators.end() && next->time.start <= launch.time.start; ++next) {
      if (next->facts.role != CommFacts::Role::wait) {
        unlaunched_of_thread[next->thread].push_back(&*next);
      }
    }
    if (const auto kernel = kernel_of_launch.extract(launch.correlation)) {
      auto& unlaunched = unlaunched_of_thread[launch.thread];
      if (describe_kernel(*kernel.mapped(), launch.time.start, unlaunched)) {
        unlaunched.clear();
      }
      if (const ParallelOperator* around = parallel_of_thread[launch.thread];
          around != nullptr && around->time.end >= launch.time.start) {
        kernel.mapped()->calls.front().parallelism = around->parallelism;
      }
    }
  }
}

}  // namespace rankcast::kineto
