#include "compat/nccl/server/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "compat/nccl/server/trace.h"

namespace rankcast::live {
namespace {

std::string indented_list(std::span<const std::string> lines) {
  constexpr std::size_t most_lines = 8;
  std::string text;
  for (const std::string& line : lines.first(std::min(lines.size(), most_lines))) {
    text += "\n  " + line;
  }
  if (lines.size() > most_lines) {
    text += fmt::format("\n  and {} more", lines.size() - most_lines);
  }
  return text;
}

}  // namespace

Session::Session(SessionOptions options, Warnings& warnings, Respond respond)
    : options_(std::move(options)),
      warnings_(warnings),
      respond_(std::move(respond)),
      streams_(graph_, options_.gpus),
      memory_(options_.cluster.gpu_model.memory) {}

void Session::respond(ThreadId id, wire::Reply reply) {
  Thread& thread = threads_[id];
  thread.wait.reset();
  thread.last_active = HostClock::now();
  reply.clock_ps = streams_.clock_of(id).count();
  reply.drives_gpu = thread.drives_gpu ? 1 : 0;
  respond_(id, reply);
}

void Session::end_thread(ThreadId thread) {
  threads_.erase(thread);
  streams_.end_thread(thread);
  graph_.settle();
  last_news_ = HostClock::now();
}

void Session::end_process(pid_t process) {
  communicators_.end_process(process);
  memory_.release_all_of(process);
}

void Session::answer_waits() {
  for (auto& [id, thread] : threads_) {
    if (!thread.wait) {
      continue;
    }
    if (const Member* member = thread.wait->member) {
      wire::Reply reply{.status = member->fault.status, .second = member->rank};
      member->fault.reason.copy(reply.text.data(), reply.text.size() - 1);
      if (member->group.valid()) {
        reply.value = std::ssize(communicators_.members_of(member->group));
      }
      if (member->state != Member::State::forming || reply.status != wire::Status::ok) {
        respond(id, reply);
      }
    } else if (graph_.done(thread.wait->operation)) {
      if (graph_.finish_of(thread.wait->operation) > streams_.clock_of(id)) {
        last_news_ = HostClock::now();
      }
      streams_.note_wait(id, thread.wait->gpu, thread.wait->operation);
      graph_.settle();
      respond(id, {.value = graph_.finish_of(thread.wait->operation).count()});
    }
  }
}

bool Session::awaits_operation() const {
  return std::ranges::any_of(threads_, [](const auto& entry) {
    return entry.second.wait && entry.second.wait->member == nullptr;
  });
}

/// A thread that is running may yet start a transfer that shares links with those under way. But it
/// may as well be waiting, where the simulator cannot see, for the very thread that is held here.
/// So it is given a while. The collectives of a lone communicator never overlap, and need none.
bool Session::may_advance_to(Time instant) const {
  constexpr std::chrono::milliseconds patience(200);
  const auto now = HostClock::now();
  return std::ranges::none_of(threads_,
                              [&](const auto& entry) {
                                const auto& [id, thread] = entry;
                                return thread.uses_nccl && !thread.wait &&
                                       now - thread.last_active < patience &&
                                       streams_.clock_of(id) < instant;
                              }) ||
         (!exchanges_->has_sent_messages() && communicators_.count_in_use() <= 1);
}

void Session::advance() {
  answer_waits();
  while (timer_ && awaits_operation()) {
    const std::optional<Time> instant = timer_->next_instant();
    if (!instant || !may_advance_to(*instant)) {
      break;
    }
    timer_->step();
    graph_.settle();
    answer_waits();
  }
  for (const auto& [id, thread] : threads_) {
    if (thread.wait && thread.wait->gives_up && *thread.wait->gives_up <= HostClock::now()) {
      respond(id, {.status = wire::Status::not_ready});
    }
  }
}

std::vector<Stall> Session::stalls() const {
  std::vector<Stall> stalls;
  communicators_.list_stalls(stalls);
  if (exchanges_) {
    exchanges_->list_stalls(stalls);
  }
  return stalls;
}

Outlook Session::outlook() {
  const auto waits = [](const auto& entry) { return entry.second.wait.has_value(); };
  if (std::ranges::none_of(threads_, waits) ||
      (timer_ && awaits_operation() && timer_->next_instant())) {
    return Outlook::open;
  }
  // A thread that polls may have a timeout of its own, after which it gives up a lost rank.
  const auto polls = [](const auto& entry) {
    return entry.second.wait && entry.second.wait->gives_up;
  };
  if (std::ranges::any_of(threads_, polls)) {
    return Outlook::unknown;
  }
  // Calls that are only queued hold up nobody, and may yet be aborted.
  std::vector<Stall> holding;
  communicators_.list_stalls(holding);
  if (exchanges_ && awaits_operation()) {
    exchanges_->list_stalls(holding);
  }
  Outlook outlook = Outlook::blocked;
  for (const Stall& stall : holding) {
    for (const Member* member : stall.absent) {
      if (member != nullptr && member->state > Member::State::active) {
        return Outlook::doomed;
      }
      const auto user = member != nullptr ? threads_.find(member->user) : threads_.end();
      if (user == threads_.end() || !user->second.wait) {
        outlook = Outlook::unknown;
      }
    }
  }
  return outlook;
}

bool Session::release_held_sends() {
  const bool released = exchanges_ && exchanges_->release_held_sends();
  if (released) {
    last_news_ = HostClock::now();
  }
  return released;
}

void Session::report_hang(const std::string& remedy) const {
  std::vector<std::string> lines;
  for (const Stall& stall : stalls()) {
    lines.push_back(stall.text);
  }
  std::ranges::sort(lines);
  report_wrong("",
               "deadlock, which would hang on real GPUs:" + indented_list(lines) +
                   indented_list(omissions_.open_groups()),
               "make the same calls in the same order on every rank, and put sends and receives "
               "that depend on each other in one group" +
                   remedy);
}

Workload Session::finish(std::uint32_t least_ranks) {
  if (launched_kernel_) {
    report_wrong(
        "the program",
        "it launched the kernel " + quote(*launched_kernel_) + ", and no kernel can run here",
        "declare the kernel's time with rankcastCompute, or give nccl-tests -c 0");
  }
  if (const std::vector<std::string> groups = omissions_.open_groups(); !groups.empty()) {
    report_wrong("the program", "it ended with calls that never ran:" + indented_list(groups),
                 "match each ncclGroupStart with an ncclGroupEnd on the same thread");
  }
  while (timer_ && (timer_->next_instant() || release_held_sends())) {
    timer_->step();
    graph_.settle();
  }
  std::vector<Stall> unmatched;
  if (exchanges_) {
    exchanges_->list_stalls(unmatched);
  }
  if (!unmatched.empty()) {
    report_hang("");
  }
  omissions_.warn(warnings_);
  if (!untimed_events_.empty()) {
    warnings_.add(
        "cudaEventElapsedTime returned cudaErrorNotReady and no time; call cudaEventSynchronize "
        "first, since host code takes no simulated time");
  }
  return trace_of(graph_, communicators_.groups(), least_ranks);
}

}  // namespace rankcast::live
