// Whether a thread may read an event's time. CUDA refuses until the event has completed. A correct
// program must never be refused here, although some ways of waiting are invisible.

#include <chrono>

#include "compat/nccl/server/session.h"

namespace rankcast::live {

/// On real GPUs these calls may wait for more than they do here, or write memory that the host
/// polls.
void Session::note_hidden_wait(const Envelope& envelope) {
  using enum wire::Verb;
  const wire::Verb verb = envelope.request.verb;
  if (verb == wire::Verb::allocate || verb == release || verb == copy || verb == fill ||
      verb == wire::Verb::join || verb == wire::Verb::leave ||
      (verb == await_stream && envelope.request.amount > 0)) {
    hidden_waits_[envelope.process] = graph_.size();
  }
}

std::optional<wire::Reply> Session::event_time(const Envelope& envelope) {
  const Streams::CudaEvent& asked = streams_.event(envelope.request.subject);
  if (!asked.is_timed) {
    wire::reject(wire::Status::bad_handle, "the event was made with cudaEventDisableTiming");
  }
  const OpId event = asked.record;
  if (!event.valid()) {
    wire::reject(wire::Status::bad_handle, "the event was never recorded");
  }
  untimed_events_.erase(event);
  const auto ends_by = [&](Time time) {
    return graph_.done(event) && graph_.finish_of(event) <= time;
  };
  if (ends_by(streams_.clock_of(envelope.thread))) {
    return wire::Reply{.value = graph_.finish_of(event).count()};
  }
  const Rank gpu = graph_[event].gpu;
  if (ends_by(streams_.latest_clock()) || event.index() < hidden_waits_[envelope.process]) {
    if (!ends_by(streams_.latest_final_clock())) {
      warnings_.add(
          "cudaEventElapsedTime is given an event that its thread was not seen to wait for. Unless "
          "the program waits in another way, real GPUs may return cudaErrorNotReady");
    }
    // With a limit, since the event may follow a call whose partner this thread has yet to make.
    constexpr std::chrono::seconds longest_wait(1);
    threads_[envelope.thread].wait = {gpu, event, nullptr, HostClock::now() + longest_wait};
    return std::nullopt;
  }
  // The empty id keeps this question apart from cudaEventQuery's, so that neither repeats the
  // other.
  std::optional<wire::Reply> refusal = poll(envelope.thread, gpu, {event, OpId()});
  if (refusal) {
    untimed_events_.insert(event);
  }
  return refusal;
}

}  // namespace rankcast::live
