#include "base/io/held_signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

namespace rankcast {
namespace {

/// Those that a terminal, a batch system or a resource limit sends.
constexpr int ending_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ, SIGPIPE};

/// Signals belong to the whole process, so this must too.
struct SignalHold {
  std::mutex mutex;
  int holders = 0;
  std::atomic<int> waiting = 0;
};

SignalHold& signal_hold() {
  static constinit SignalHold hold;
  return hold;
}

void put_off_signal(int number) { signal_hold().waiting = number; }

void replace_signal_handlers(void (*from)(int), void (*to)(int)) {
  for (const int number : ending_signals) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == from) {
      action = {};
      action.sa_handler = to;
      sigaction(number, &action, nullptr);
    }
  }
}

}  // namespace

HeldSignals::HeldSignals() {
  SignalHold& hold = signal_hold();
  const std::lock_guard lock(hold.mutex);
  if (hold.holders++ == 0) {
    replace_signal_handlers(SIG_DFL, put_off_signal);
  }
}

HeldSignals::~HeldSignals() {
  SignalHold& hold = signal_hold();
  const std::lock_guard lock(hold.mutex);
  if (--hold.holders == 0) {
    replace_signal_handlers(put_off_signal, SIG_DFL);
    if (const int number = hold.waiting.exchange(0); number != 0) {
      kill(getpid(), number);
    }
  }
}

bool HeldSignals::any_waiting() { return signal_hold().waiting != 0; }

}  // namespace rankcast
