#pragma once

#include <cstddef>
#include <exception>
#include <functional>

namespace rankcast {

/// A task calls this now and then. It throws if the task's result is no longer wanted.
using StopCheck = std::function<void()>;

/// What a StopCheck throws.
struct TaskStopped : std::exception {};

/// How many tasks run at once: one on each core, if there is a GiB of memory for each.
std::size_t parallel_threads();

/// Runs the tasks 0 to count - 1 on the cores that the process may use, and starts them in order.
///
/// `report` is told how many have ended, on the caller's thread and many times a second. If it
/// throws, the tasks are stopped. If tasks throw, the error is that of the first, as it would be
/// one by one.
void run_in_parallel(std::size_t count,
                     const std::function<void(std::size_t index, const StopCheck&)>& task,
                     const std::function<void(std::size_t ended)>& report = {});

}  // namespace rankcast
