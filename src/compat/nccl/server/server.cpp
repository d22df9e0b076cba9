#include "compat/nccl/server/server.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "compat/nccl/host/switchboard.h"

namespace rankcast::live {
namespace {

Invocation with_socket(Invocation invocation, const Switchboard& board) {
  invocation.environment[wire::socket_variable] = board.path();
  return invocation;
}

class Server {
 public:
  Server(const Launch& launch, SessionOptions options, Warnings& warnings)
      : launch_(launch),
        board_({[this](const Envelope& envelope) { session_.handle(envelope); },
                [this](ThreadId thread) { session_.end_thread(thread); },
                [this](pid_t process) { session_.end_process(process); }}),
        session_(
            std::move(options), warnings,
            [this](ThreadId thread, const wire::Reply& reply) { board_.reply(thread, reply); }),
        child_(with_socket(launch.invocation, board_), signals_) {}

  Ending run() {
    while (!child_.status() ||
           (child_.status() == 0 && board_.has_connections() && !signals_.interrupted())) {
      if (Switchboard::take_turn(std::array{&board_}, signals_.descriptor())) {
        child_.check(signals_.take());
      }
      session_.advance();
      watch_for_hang();
    }
    Ending ending{.status = *child_.status(), .connected = board_.was_used()};
    if (ending.status == 0) {
      ending.trace = session_.finish(launch_.least_ranks);
    }
    return ending;
  }

 private:
  void watch_for_hang() {
    constexpr double seconds_if_doomed = 0.1;
    constexpr double seconds_if_blocked = 3;
    constexpr double seconds_if_unknown = 30;
    const double quiet = std::chrono::duration<double>(session_.quiet_for()).count();
    const Outlook outlook = quiet < seconds_if_doomed ? Outlook::open : session_.outlook();
    if (outlook == Outlook::open) {
      return;
    }
    const bool is_certain = outlook == Outlook::doomed;
    const double limit = launch_.timeout_seconds.value_or(
        outlook == Outlook::blocked ? seconds_if_blocked : seconds_if_unknown);
    if ((is_certain || (limit > 0 && quiet > limit)) && !session_.release_held_sends()) {
      session_.report_hang(
          is_certain
              ? ""
              : fmt::format(
                    ". No call came for {} s; if a rank is only slow, give a longer --timeout",
                    limit));
    }
  }

  const Launch& launch_;
  Signals signals_;
  Switchboard board_;
  Session session_;
  Child child_;  ///< Last, so that it is stopped before its sockets close.
};

}  // namespace

Ending serve(const Launch& launch, SessionOptions options, Warnings& warnings) {
  return Server(launch, std::move(options), warnings).run();
}

}  // namespace rankcast::live
