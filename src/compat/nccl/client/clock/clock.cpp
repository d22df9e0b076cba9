// Preloaded by --virtual-clock. It replaces the clocks of <chrono>, and the C clocks where the main
// program reads them. Libraries such as MPI keep the real C clocks for their timeouts.

#include <dlfcn.h>
#include <link.h>
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <ctime>

#pragma GCC visibility push(default)
/// Null in a process that does not use the stand-ins, such as a launcher.
extern "C" __attribute__((weak)) double rankcastTime();
#pragma GCC visibility pop

namespace {

constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

int read_real_clock(clockid_t clock, timespec* time) {
  static const auto real =
      reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, "clock_gettime"));
  return real(clock, time);
}

std::int64_t real_nanoseconds(clockid_t clock) {
  timespec time{};
  read_real_clock(clock, &time);
  return time.tv_sec * nanoseconds_per_second + time.tv_nsec;
}

/// Each reading is later than the last, so that no interval is zero and a busy wait ends.
std::chrono::nanoseconds read_clock(clockid_t clock) {
  if (rankcastTime == nullptr) {
    return std::chrono::nanoseconds(real_nanoseconds(clock));
  }
  static const std::array origins{real_nanoseconds(CLOCK_REALTIME),
                                  real_nanoseconds(CLOCK_MONOTONIC)};
  thread_local std::int64_t last = -1;
  last = std::max<std::int64_t>(last + 1, std::llround(rankcastTime() * nanoseconds_per_second));
  return std::chrono::nanoseconds(origins[clock == CLOCK_REALTIME ? 0 : 1] + last);
}

bool is_in_main_program(void* code) {
  const auto holds = [](dl_phdr_info* program, std::size_t, void* address) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - program->dlpi_addr;
    const bool found = std::any_of(
        program->dlpi_phdr, program->dlpi_phdr + program->dlpi_phnum, [&](const auto& segment) {
          return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
        });
    return found ? 1 : -1;  // The main program comes first, and either value ends the search.
  };
  return rankcastTime != nullptr && dl_iterate_phdr(holds, code) == 1;
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if ((clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW) ||
      !is_in_main_program(__builtin_return_address(0))) {
    return read_real_clock(clock, time);
  }
  const std::int64_t now = read_clock(clock).count();
  *time = {now / nanoseconds_per_second, now % nanoseconds_per_second};
  return 0;
}

extern "C" int gettimeofday(timeval* time, void* /*zone*/) noexcept {
  const std::int64_t now = is_in_main_program(__builtin_return_address(0))
                               ? read_clock(CLOCK_REALTIME).count()
                               : real_nanoseconds(CLOCK_REALTIME);
  *time = {now / nanoseconds_per_second, now % nanoseconds_per_second / 1000};
  return 0;
}

std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  return time_point(read_clock(CLOCK_MONOTONIC));
}

std::chrono::system_clock::time_point std::chrono::system_clock::now() noexcept {
  return time_point(read_clock(CLOCK_REALTIME));
}

#pragma GCC visibility pop
