#include "base/parallel.h"

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace rankcast {
namespace {

TEST(Parallel, RunsEachTaskOnceAndReportsOnTheCallersThread) {
  std::vector<int> runs(100);
  const auto caller = std::this_thread::get_id();
  run_in_parallel(
      runs.size(), [&](std::size_t index, const StopCheck&) { ++runs[index]; },
      [&](std::size_t) { EXPECT_EQ(std::this_thread::get_id(), caller); });
  EXPECT_EQ(runs, std::vector<int>(100, 1));
}

TEST(Parallel, ThrowsTheErrorOfTheFirstTaskThatFails) {
  try {
    run_in_parallel(50, [](std::size_t index, const StopCheck&) {
      if (index >= 7) {
        throw std::runtime_error(std::to_string(index));
      }
    });
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "7");
  }
}

TEST(Parallel, StopsEndlessTasksWhenTheReportThrows) {
  const auto endless = [](std::size_t, const StopCheck& check) {
    while (true) {
      check();
      std::this_thread::yield();
    }
  };
  EXPECT_THROW(run_in_parallel(4, endless, [](std::size_t) { throw std::logic_error("stop"); }),
               std::logic_error);
}

}  // namespace
}  // namespace rankcast
