#include "workload/formats/kineto/waits.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace rankcast::kineto {
namespace {

using Steps = std::vector<std::uint32_t>;
using CallKind = RuntimeCall::Kind;

/// Older profiles round start and length to whole microseconds.
constexpr Time rounding = microseconds(2);
/// A kernel that starts this long after it could have has waited for something.
constexpr Time dispatch_time = microseconds(10);
/// How soon a waiter continues after what it waited for.
constexpr Time wake_up_time = microseconds(50);
/// Any runtime call that lasts longer may have blocked, as a launch does when the queue is full.
constexpr Time longest_free_call = microseconds(100);

/// Something that the host did, in the order in which it took effect.
struct Action {
  enum class Kind : std::uint8_t { enter_call, launch, leave_call, stop_polling };

  Time time;
  Kind kind = Kind::launch;
  std::uint32_t operation = 0;
  const RuntimeCall* call = nullptr;
};

bool may_block(const RuntimeCall& call) {
  return call.kind == CallKind::sync_stream || call.kind == CallKind::sync_event ||
         call.kind == CallKind::sync_device || call.time.length() > longest_free_call;
}

/// DeepEP's host code spins until a kernel has told it how many tokens will come, which shows only
/// as a silence that ends with that kernel. Returns the end of such a silence.
std::optional<Time> end_of_polling(const Profile& profile, const GpuOperation& operation,
                                   const RuntimeCall& launch) {
  if (operation.calls.empty() || operation.calls.front().source == KernelClass::library) {
    return std::nullopt;
  }
  const RuntimeCall* const end = profile.calls.data() + profile.calls.size();
  const RuntimeCall* next = std::find_if(
      &launch + 1, end, [&](const RuntimeCall& call) { return call.thread == launch.thread; });
  if (next == end || next->time.start - launch.time.end <= longest_free_call * 2 ||
      next->time.start < operation.time.end - longest_free_call ||
      next->time.start > operation.time.end + longest_free_call) {
    return std::nullopt;
  }
  return next->time.start;
}

std::vector<Action> list_actions(const Profile& profile) {
  std::unordered_map<std::int64_t, const RuntimeCall*> call_of;
  for (const RuntimeCall& call : profile.calls) {
    call_of.emplace(call.correlation, &call);
  }
  call_of.erase(-1);

  std::vector<Action> actions;
  std::unordered_map<const RuntimeCall*, bool> waits_for_copy;
  std::unordered_map<std::int64_t, Time> next_launch_of_stream;
  for (auto index = static_cast<std::uint32_t>(profile.operations.size()); index-- > 0;) {
    const GpuOperation& operation = profile.operations[index];
    const auto found = call_of.find(operation.correlation);
    const RuntimeCall* call = found == call_of.end() ? nullptr : found->second;
    // A stream's order is that of its starts, whatever the host's clock says.
    Time& launch = next_launch_of_stream.emplace(operation.stream, Time::max()).first->second;
    launch = std::min(launch, operation.time.start);
    if (call != nullptr) {
      const bool blocks = operation.blocking_copy || call->kind == CallKind::copy;
      launch = std::min(launch, blocks ? call->time.start : call->time.end);
      waits_for_copy[call] = blocks;
      if (const auto resumed = end_of_polling(profile, operation, *call)) {
        actions.push_back({*resumed, Action::Kind::stop_polling, index, call});
      }
    }
    actions.push_back({launch, Action::Kind::launch, index, call});
  }
  for (const RuntimeCall& call : profile.calls) {
    const auto copy = waits_for_copy.find(&call);
    const bool blocks = may_block(call) || (copy != waits_for_copy.end() && copy->second);
    if (blocks || call.kind == CallKind::record_event || call.kind == CallKind::wait_event) {
      actions.push_back({call.time.start, Action::Kind::enter_call, 0, &call});
    }
    if (blocks) {
      actions.push_back({call.time.end, Action::Kind::leave_call, 0, &call});
    }
  }
  // At one instant, the order of the calls decides; a call's own launch precedes its return.
  const auto key = [&](const Action& action) {
    const std::int64_t call = action.call == nullptr ? -1 : action.call - profile.calls.data();
    return std::tuple(action.time, call, action.kind, action.operation);
  };
  std::sort(actions.begin(), actions.end(),
            [&](const Action& a, const Action& b) { return key(a) < key(b); });
  return actions;
}

/// Replays the host's actions, keeping what CUDA would know of each stream and event.
class WaitFinder {
 public:
  explicit WaitFinder(const Profile& profile)
      : profile_(profile), step_of_operation_(profile.operations.size()) {
    for (const auto& entry : profile.named_waits) {
      stream_of_record_[entry.second.record_correlation] = entry.second.event_stream;
    }
    stream_of_record_.erase(-1);
  }

  StepGraph run() && {
    for (const Action& action : list_actions(profile_)) {
      enter_comm_calls(action.time);
      if (action.kind == Action::Kind::launch) {
        launch(action);
      } else if (action.kind == Action::Kind::enter_call) {
        enter(*action.call);
      } else if (action.kind == Action::Kind::stop_polling) {
        Steps cause;
        infer(step_of_operation_[action.operation], cause);
        add_moment(action.call->thread, action.time, std::move(cause));
      } else {
        leave(*action.call);
      }
    }
    // The forecast ends with the last operation: what follows is the profiler stopping.
    while (!graph_.steps.back().operation) {
      graph_.steps.pop_back();
    }
    return std::move(graph_);
  }

 private:
  struct Stream {
    Steps operations;
    Steps awaited;  ///< Named waits that no operation has followed yet.
  };

  /// A wait of which the profile shows only the call.
  struct UnnamedWait {
    std::uint32_t steps_before = 0;
    std::optional<std::uint32_t> target;
  };

  struct Thread {
    std::optional<std::uint32_t> moment;
    std::optional<std::uint32_t> compute;  ///< Its latest operation that is no communication.
    const CommOperator* comm_call = nullptr;
    std::vector<UnnamedWait> waits;
    std::uint32_t steps_before_call = 0;
  };

  [[nodiscard]] std::uint32_t step_count() const {
    return static_cast<std::uint32_t>(graph_.steps.size());
  }
  [[nodiscard]] Time end_of(std::uint32_t step) const { return graph_.steps[step].end; }
  [[nodiscard]] const GpuOperation& operation_of(std::uint32_t step) const {
    return profile_.operations[*graph_.steps[step].operation];
  }

  void enter_comm_calls(Time now) {
    const auto& calls = profile_.operators;
    for (; next_comm_call_ < calls.size() && calls[next_comm_call_].time.start <= now;
         ++next_comm_call_) {
      threads_[calls[next_comm_call_].thread].comm_call = &calls[next_comm_call_];
    }
  }

  /// Threads take turns, as the main thread does with autograd's, so a moment follows the latest
  /// of any thread. Only the return from a blocked call does not.
  std::uint32_t add_moment(std::int64_t thread, Time time, Steps after = {}) {
    std::optional<std::uint32_t>& own = threads_[thread].moment;
    if (after.empty() && own && own == latest_moment_ && end_of(*own) == time) {
      return *own;
    }
    if (after.empty() && latest_moment_) {
      after.push_back(*latest_moment_);
    }
    if (own) {
      after.push_back(*own);
    }
    // Where the host went on a little before its cause ended, its next gap makes up for the delay.
    for (const std::uint32_t step : after) {
      time = std::max(time, end_of(step));
    }
    own = latest_moment_ = step_count();
    graph_.steps.push_back({.end = time, .thread = thread, .after = std::move(after)});
    return *own;
  }

  /// What must end before the stream is idle.
  Steps frontier_of(std::int64_t id) {
    const Stream& stream = streams_[id];
    Steps steps = stream.awaited;
    if (!stream.operations.empty()) {
      steps.push_back(stream.operations.back());
    }
    return steps;
  }

  /// Of each stream, the last operation among the first `steps_before` steps that had ended.
  [[nodiscard]] Steps ended_by(Time time, std::uint32_t steps_before) const {
    Steps steps;
    for (const auto& entry : streams_) {
      const Steps& operations = entry.second.operations;
      const auto after = std::partition_point(operations.begin(), operations.end(), [&](auto step) {
        return step < steps_before && end_of(step) <= time + rounding;
      });
      if (after != operations.begin()) {
        steps.push_back(*(after - 1));
      }
    }
    return steps;
  }

  /// The operation whose end let a waiter that was ready at `ready` continue at `resumed`.
  [[nodiscard]] std::optional<std::uint32_t> find_release(Time ready, Time resumed) const {
    std::optional<std::uint32_t> latest;
    for (const std::uint32_t step : ended_by(resumed, step_count())) {
      if (end_of(step) > std::max(ready, resumed - wake_up_time) &&
          (!latest || end_of(step) > end_of(*latest))) {
        latest = step;
      }
    }
    return latest;
  }

  void infer(std::uint32_t step, Steps& after) {
    if (std::find(after.begin(), after.end(), step) == after.end()) {
      after.push_back(step);
      ++graph_.inferred_waits;
    }
  }

  /// Adds what the thread's unnamed waits can have meant for something that began at `start`.
  void apply_unnamed_waits(Thread& thread, Time start, Steps& after, bool keep) {
    std::erase_if(thread.waits, [&](const UnnamedWait& wait) {
      if (!wait.target) {
        for (const std::uint32_t step : ended_by(start, wait.steps_before)) {
          infer(step, after);
        }
        return !keep;
      }
      // If the collective was still running, the wait was for another stream.
      const bool applies = end_of(*wait.target) <= start + rounding;
      if (applies) {
        infer(*wait.target, after);
      }
      return applies && !keep;
    });
  }

  void launch(const Action& action) {
    const GpuOperation& operation = profile_.operations[action.operation];
    const Time start = operation.time.start;
    const bool communicates = !operation.calls.empty();
    Steps after = frontier_of(operation.stream);
    for (const std::uint32_t step :
         profile_.has_side_streams ? ended_by(start, step_count()) : Steps()) {
      if (recorded_stream_of(operation_of(step).stream) == recorded_stream_of(operation.stream) &&
          end_of(step) <= start) {
        after.push_back(step);
      }
    }
    Thread* thread = action.call == nullptr ? nullptr : &threads_[action.call->thread];
    if (thread != nullptr) {
      after.push_back(add_moment(action.call->thread, action.time));
      // A wait that is followed by a collective holds for the next compute kernel too.
      apply_unnamed_waits(*thread, start, after, communicates);
      if (communicates && profile_.named_waits.empty() && thread->compute &&
          end_of(*thread->compute) <= start + rounding) {
        infer(*thread->compute, after);
      }
    }
    Time ready = profile_.start;
    for (const std::uint32_t step : after) {
      ready = std::max(ready, end_of(step));
    }
    if (start - ready > dispatch_time) {
      if (const auto release = find_release(ready, start)) {
        infer(*release, after);
      }
    }

    Stream& stream = streams_[operation.stream];
    stream.awaited.clear();
    step_of_operation_[action.operation] = step_count();
    stream.operations.push_back(step_count());
    if (thread != nullptr && !communicates) {
      thread->compute = step_count();
    }
    if (communicates && operation.calls.front().sequence) {
      // Each group counts for itself, but a wait need not name its group.
      const CommFacts& facts = operation.calls.front();
      step_of_sequence_[{facts.group.value_or(""), *facts.sequence}] = step_count();
      step_of_sequence_[{"", *facts.sequence}] = step_count();
    }
    graph_.steps.push_back({.end = operation.time.end,
                            .operation = action.operation,
                            .launched = thread != nullptr,
                            .after = std::move(after)});
  }

  void wait_for_event(const RuntimeCall& call) {
    if (const auto named = profile_.named_waits.find(call.correlation);
        named != profile_.named_waits.end()) {
      const Steps& recorded = events_[named->second.record_correlation];
      Steps& awaited = streams_[named->second.stream].awaited;
      awaited.insert(awaited.end(), recorded.begin(), recorded.end());
      std::sort(awaited.begin(), awaited.end());
      awaited.erase(std::unique(awaited.begin(), awaited.end()), awaited.end());
      return;
    }
    if (!profile_.named_waits.empty()) {
      return;  // The profiler leaves out the waits of a stream that it never saw at work.
    }
    Thread& thread = threads_[call.thread];
    UnnamedWait wait{.steps_before = step_count()};
    if (thread.comm_call != nullptr && call.time.start <= thread.comm_call->time.end) {
      const CommFacts& facts = thread.comm_call->facts;
      if (facts.role != CommFacts::Role::wait) {
        return;  // The library orders its own streams.
      }
      const auto target =
          step_of_sequence_.find({facts.group.value_or(""), facts.sequence.value_or(-1)});
      if (target != step_of_sequence_.end()) {
        wait.target = target->second;
      }
    }
    // A later wait with no target covers all that an earlier one does.
    std::erase_if(thread.waits, [&](const UnnamedWait& old) { return old.target == wait.target; });
    thread.waits.push_back(wait);
  }

  void enter(const RuntimeCall& call) {
    if (call.kind == CallKind::wait_event) {
      wait_for_event(call);
    } else if (call.kind == CallKind::record_event) {
      if (const auto stream = stream_of_record_.extract(call.correlation)) {
        events_[call.correlation] = frontier_of(stream.mapped());
      }
    } else {
      add_moment(call.thread, call.time.start);
      threads_[call.thread].steps_before_call = step_count();
    }
  }

  Steps named_cause(const RuntimeCall& call, const NamedWait& wait) {
    Steps steps = call.kind == CallKind::sync_event ? events_[wait.record_correlation]
                                                    : frontier_of(wait.stream);
    // Another thread may have added to the stream meanwhile.
    std::erase_if(steps, [&](auto step) { return end_of(step) > call.time.end + wake_up_time; });
    return steps;
  }

  Steps cause_of_return(const RuntimeCall& call) {
    Thread& thread = threads_[call.thread];
    if (call.kind == CallKind::sync_device) {
      return ended_by(call.time.end + wake_up_time, thread.steps_before_call);
    }
    const bool syncs = call.kind == CallKind::sync_stream || call.kind == CallKind::sync_event;
    if (const auto named = profile_.named_waits.find(call.correlation);
        syncs && named != profile_.named_waits.end()) {
      return named_cause(call, named->second);
    }
    Steps steps;
    if (thread.compute && end_of(*thread.compute) <= call.time.end + rounding) {
      if (operation_of(*thread.compute).correlation == call.correlation) {
        steps.push_back(*thread.compute);
      } else if (call.kind == CallKind::sync_stream) {
        infer(*thread.compute, steps);
      }
    }
    if (syncs) {
      apply_unnamed_waits(thread, call.time.end, steps, true);
    }
    if (const auto release = find_release(call.time.start, call.time.end)) {
      infer(*release, steps);
    }
    return steps;
  }

  void leave(const RuntimeCall& call) {
    if (Steps cause = cause_of_return(call); !cause.empty()) {
      add_moment(call.thread, call.time.end, std::move(cause));
    }
  }

  const Profile& profile_;
  std::vector<std::uint32_t> step_of_operation_;
  StepGraph graph_;
  std::map<std::int64_t, Stream> streams_;
  std::unordered_map<std::int64_t, Thread> threads_;
  std::unordered_map<std::int64_t, std::int64_t> stream_of_record_;
  std::unordered_map<std::int64_t, Steps> events_;  ///< By the correlation of their record.
  std::map<std::pair<std::string, std::int64_t>, std::uint32_t> step_of_sequence_;
  std::optional<std::uint32_t> latest_moment_;
  std::size_t next_comm_call_ = 0;
};

}  // namespace

StepGraph find_waits(const Profile& profile) { return WaitFinder(profile).run(); }

}  // namespace rankcast::kineto
