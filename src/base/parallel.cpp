#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <vector>

#include "base/machine.h"

namespace rankcast {
namespace {

/// Each task may hold a large simulation in memory.
constexpr std::int64_t bytes_of_task = std::int64_t{1} << 30;

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

class TaskList {
 public:
  explicit TaskList(std::size_t count) : wanted_(count) { errors_.resize(count); }

  void work(const std::function<void(std::size_t, const StopCheck&)>& task) {
    for (std::size_t index = next_++; index < wanted_; index = next_++) {
      try {
        task(index, [&] {
          if (index >= wanted_) {
            throw TaskStopped();
          }
        });
        ++ended_;
      } catch (...) {
        errors_[index] = std::current_exception();
        want_only(index);
      }
    }
  }

  void want_only(std::size_t count) {
    for (std::size_t old = wanted_; count < old && !wanted_.compare_exchange_weak(old, count);) {
    }
  }

  [[nodiscard]] std::size_t ended() const { return ended_; }

  void rethrow_first_error() const {
    if (wanted_ < errors_.size()) {
      std::rethrow_exception(errors_[wanted_]);
    }
  }

 private:
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> ended_ = 0;
  std::atomic<std::size_t> wanted_;  ///< Tasks from this one on are not.
  std::vector<std::exception_ptr> errors_;
};

}  // namespace

std::size_t parallel_threads() {
  return std::clamp<std::size_t>(machine_memory().count() / bytes_of_task, 1, usable_cores());
}

void run_in_parallel(std::size_t count,
                     const std::function<void(std::size_t index, const StopCheck&)>& task,
                     const std::function<void(std::size_t ended)>& report) {
  TaskList tasks(count);
  std::vector<std::future<void>> threads;
  try {
    while (threads.size() < std::min(count, parallel_threads())) {
      // Without a thread to spare, the work is deferred to this one.
      threads.push_back(std::async([&] { tasks.work(task); }));
    }
    for (std::future<void>& thread : threads) {
      do {
        if (report) {
          report(tasks.ended());
        }
      } while (thread.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
      thread.get();
    }
  } catch (...) {
    tasks.want_only(0);
    throw;
  }
  tasks.rethrow_first_error();
}

}  // namespace rankcast
