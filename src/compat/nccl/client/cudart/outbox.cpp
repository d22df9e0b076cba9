#include "compat/nccl/client/cudart/outbox.h"

#include <utility>

namespace rankcast::cudart {

void Outbox::add(const wire::OperatorRun& run) {
  runs_.push_back(run);
  ++kept_;
}

std::optional<wire::Reply> Outbox::answer(const wire::Request& request, std::string_view payload) {
  wire::Request kept = request;
  switch (request.verb) {
    case wire::Verb::describe_gpu:
      return gpu_;
    case wire::Verb::await_event:
      if (request.flag == 0 || !is_still_pending(request)) {
        return std::nullopt;
      }
      return wire::Reply{.status = wire::Status::not_ready};
    case wire::Verb::select_gpu:
    case wire::Verb::open_group:
    case wire::Verb::close_group:
      return wire::Reply();
    case wire::Verb::create_event:
      kept.subject = ++last_event_;
      break;
    case wire::Verb::destroy_event:
      pending_.erase(request.subject);
      break;
    case wire::Verb::record_event:
      pending_[request.subject] = {.waits = waits_};
      break;
    case wire::Verb::follow_event:
    case wire::Verb::launch:
      break;
    default:
      return std::nullopt;
  }
  keep_runs();
  keep(kept, payload);
  return wire::reply_with(static_cast<std::int64_t>(kept.subject));
}

/// A loop that only polls must reach the simulator, which ends it.
bool Outbox::is_still_pending(const wire::Request& request) {
  constexpr int most_questions = 8;
  const auto found = pending_.find(request.subject);
  if (found == pending_.end() || found->second.waits != waits_) {
    return false;
  }
  Pending& event = found->second;
  if (request.runs_operators == 0) {
    return true;
  }
  event.questions = std::exchange(event.kept, kept_) == kept_ ? event.questions + 1 : 1;
  return event.questions <= most_questions;
}

void Outbox::learn(const wire::Request& request, const wire::Reply& reply) {
  const bool is_of_event = request.verb == wire::Verb::await_event;
  const bool is_wait = is_of_event || request.verb == wire::Verb::await_stream ||
                       request.verb == wire::Verb::await_gpu;
  if (request.verb == wire::Verb::describe_gpu) {
    gpu_ = reply;
  } else if (is_wait && request.runs_operators != 0 && reply.status == wire::Status::ok) {
    ++waits_;
  } else if (is_of_event && reply.status == wire::Status::not_ready) {
    pending_[request.subject].waits = waits_;
  }
}

std::string Outbox::take() {
  keep_runs();
  return std::exchange(bytes_, {});
}

void Outbox::keep(wire::Request request, std::string_view payload) {
  request.payload_bytes = payload.size();
  request.wants_reply = 0;
  bytes_.append(reinterpret_cast<const char*>(&request), sizeof request).append(payload);
  ++kept_;
}

void Outbox::keep_runs() {
  if (!runs_.empty()) {
    keep({.verb = wire::Verb::run_operators}, wire::as_payload(runs_));
    runs_.clear();
  }
}

}  // namespace rankcast::cudart
