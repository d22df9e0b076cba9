// What a session does with each request.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "base/unit_text.h"
#include "compat/nccl/server/estimate.h"
#include "compat/nccl/server/session.h"

namespace rankcast::live {
namespace {

constexpr std::chrono::milliseconds longest_poll(10);

/// False for what a program may repeat for ever while it polls for a rank that never comes.
bool is_news(const wire::Request& request) {
  using enum wire::Verb;
  const wire::Verb verb = request.verb;
  if (verb == await_stream || verb == await_event || verb == await_member) {
    return request.flag == 0;
  }
  return verb != select_gpu && verb != describe_gpu && verb != memory_in_use &&
         verb != event_time && verb != failure;
}

using wire::items_in;
using wire::reply_with;

}  // namespace

void Session::handle(const Envelope& envelope) {
  const wire::Request& request = envelope.request;
  std::optional<wire::Reply> reply;
  try {
    if (request.gpu >= options_.gpus) {
      wire::reject(wire::Status::bad_device, fmt::format("there is no GPU {}", request.gpu));
    }
    note_hidden_wait(envelope);
    reply = dispatch(envelope);
  } catch (const wire::Rejection& rejection) {
    reply = wire::reply_for(rejection);
  }
  graph_.settle();
  // Only now, since the time that moving data took is not the program's silence.
  if (is_news(request)) {
    last_news_ = HostClock::now();
  }
  if (reply) {
    respond(envelope.thread, *reply);
  }
}

std::optional<wire::Reply> Session::dispatch(const Envelope& envelope) {
  using enum wire::Verb;
  const wire::Request& request = envelope.request;
  const Rank gpu(request.gpu);
  const GpuModel& model = options_.cluster.gpu_model;
  switch (request.verb) {
    case open_process:
      return reply_with(options_.gpus, static_cast<int>(options_.moves_data ? wire::Mode::data
                                                                            : wire::Mode::no_data));
    case describe_gpu:
      return reply_with(model.memory.count(), model.multiprocessors,
                        "Rankcast " + options_.cluster.name);
    case select_gpu:
      streams_.touch(envelope.thread, gpu);
      break;
    case wire::Verb::allocate:
      return this->allocate(envelope);
    case release:
      memory_.release(request.subject);
      break;
    case memory_in_use:
      return reply_with(memory_.in_use(gpu).count());
    case create_stream:
    case destroy_stream:
    case create_event:
    case destroy_event:
    case record_event:
    case follow_event:
      return reply_with(streams_.serve(request, envelope.thread));
    case wire::Verb::event_time:
      return this->event_time(envelope);
    case await_stream: {
      const std::uint32_t stream = streams_.find(request.stream, gpu, envelope.thread);
      return await(envelope, streams_.gpu_of(stream), streams_.pending(stream));
    }
    case await_event: {
      const OpId event = streams_.event(request.subject).record;
      return await(envelope, event.valid() ? graph_[event].gpu : gpu, {event});
    }
    case await_gpu:
      return await(envelope, gpu, streams_.pending_on(gpu));
    case copy:
    case fill:
    case compute:
      return queue_work(envelope);
    case kernel:
      launched_kernel_ = launched_kernel_.value_or(envelope.payload);
      break;
    case wire::Verb::join:
      return this->join(envelope);
    case split:
      return reply_with(communicators_.split(used_member(envelope), request.amount, request.rank));
    case wire::Verb::shrink:
      return this->shrink(envelope);
    case await_member:
      threads_[envelope.thread].wait = {
          .member = &communicators_.member(request.subject),
          .gives_up =
              request.flag != 0 ? std::optional(HostClock::now() + longest_poll) : std::nullopt};
      return std::nullopt;
    case flush_member: {
      const Member& member = communicators_.member(request.subject);
      return await(envelope, member.gpu, {member.tail});
    }
    case wire::Verb::leave:
      return this->leave(request);
    case launch:
      launch_group(envelope);
      break;
    case wire::Verb::estimate:
      return this->estimate(items_in<wire::Call>(envelope.payload));
    case open_group:
      note_open_group(envelope);
      break;
    case close_group:
      omissions_.close_group(envelope.thread, request.amount);
      break;
    case failure:
      omissions_.note_failure(envelope.payload);
      break;
    default:
      wire::reject(wire::Status::unsupported, "not supported");
  }
  return wire::Reply();
}

std::optional<wire::Reply> Session::await(const Envelope& envelope, Rank gpu,
                                          std::vector<OpId> operations) {
  if (envelope.request.flag != 0) {
    return poll(envelope.thread, gpu, std::move(operations));
  }
  Thread& thread = threads_[envelope.thread];
  streams_.touch(envelope.thread, gpu);
  thread.wait = {gpu, graph_.join(std::move(operations))};
  return std::nullopt;
}

/// The host takes no simulated time, so a thread that asks once is told of its own present. One
/// that asks again is polling, and is carried forward to the end of the work.
std::optional<wire::Reply> Session::poll(ThreadId id, Rank gpu, std::vector<OpId> operations) {
  Thread& thread = threads_[id];
  streams_.touch(id, gpu);
  const auto [asked, is_first] = thread.asked.try_emplace(operations);
  if (is_first) {
    asked->second = graph_.join(std::move(operations));
    graph_.settle();
    if (!graph_.done(asked->second) || graph_.finish_of(asked->second) > streams_.clock_of(id)) {
      return wire::Reply{.status = wire::Status::not_ready};
    }
  }
  thread.wait = {gpu, asked->second, nullptr, HostClock::now() + longest_poll};
  return std::nullopt;
}

wire::Reply Session::allocate(const Envelope& envelope) {
  const wire::Request& request = envelope.request;
  const std::uint64_t allocation =
      memory_.adopt(envelope.descriptor, Bytes(request.amount),
                    request.flag != 0 ? Rank() : Rank(request.gpu), envelope.process);
  const Bytes on_host(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (options_.moves_data && options_.notice && memory_.total_in_use() > on_host / 2) {
    std::exchange(options_.notice, nullptr)(
        fmt::format("the program's GPU buffers take over half of this host's {}; --no-data or "
                    "fewer --ranks need less",
                    format_size(on_host)));
  }
  return reply_with(allocation);
}

wire::Reply Session::queue_work(const Envelope& envelope) {
  const wire::Request& request = envelope.request;
  const std::uint32_t stream = streams_.find(request.stream, Rank(request.gpu), envelope.thread);
  Operation operation;
  if (request.verb == wire::Verb::compute) {
    threads_[envelope.thread].drives_gpu = true;
    operation.node = std::make_shared<const Node>(
        Node{.name = envelope.payload, .recorded = Time(request.amount)});
  } else if (options_.moves_data) {
    const std::size_t size = request.amount;
    const Buffer from = memory_.at(request.from, request.verb == wire::Verb::copy ? size : 0);
    operation.start = [this, from, to = memory_.at(request.to, size), size,
                       byte = static_cast<int>(request.subject)](OpId id) {
      from ? std::memmove(to.get(), from.get(), size) : std::memset(to.get(), byte, size);
      graph_.finish(id, graph_[id].ready);
    };
  }
  streams_.enqueue(stream, envelope.thread, std::move(operation));
  return {};
}

void Session::configure(LibrarySettings settings, std::int64_t ranks) {
  try {
    check_spelling(settings);
  } catch (const wire::Rejection& rejection) {
    if (ranks > 1) {
      throw;
    }
    warnings_.add(rejection.reason + "; NCCL lets that pass only in a communicator of one rank");
    settings.algorithms = settings.protocols = "";
  }
  for (const std::string& name : std::exchange(settings.unsimulated, {})) {
    warnings_.add(name + " is set, but is not simulated, so the forecast is that without it");
  }
  if (timer_) {
    if (settings != settings_) {
      warnings_.add(
          "NCCL's settings differ between ranks or over time; the first communicator's values hold "
          "for the whole run");
    }
    return;
  }
  settings_ = settings;
  selection_ = options_.selection(settings);
  try {
    timer_.emplace(options_.cluster, options_.rules, selection_);
  } catch (const Error& error) {
    wire::reject(wire::Status::bad_usage, error.what());
  }
  exchanges_.emplace(SessionParts{graph_, streams_, memory_, communicators_, *timer_, warnings_,
                                  options_.moves_data});
}

wire::Reply Session::join(const Envelope& envelope) {
  const wire::Request& request = envelope.request;
  LibrarySettings settings = settings_in(envelope.payload);
  if (request.flag != 0 && !(settings.algorithms + settings.protocols).empty()) {
    warnings_.add(
        "NCCL 1 has no NCCL_ALGO or NCCL_PROTO, so they are ignored; --algorithm applies");
    settings.algorithms = settings.protocols = "";
  }
  configure(std::move(settings), request.amount);
  if (request.amount > options_.gpus) {
    wire::reject(
        wire::Status::bad_usage,
        fmt::format("{} need more than the {} of this run; give 'rankcast exec' --ranks {}",
                    counted(request.amount, "rank"), counted(options_.gpus, "GPU"),
                    request.amount));
  }
  threads_[envelope.thread].uses_nccl = true;
  return reply_with(communicators_.join({Rank(request.gpu), envelope.process, envelope.thread},
                                        request.subject, request.amount, request.rank));
}

Member& Session::used_member(const Envelope& envelope) {
  Member& member = communicators_.member(envelope.request.subject);
  member.user = envelope.thread;
  return member;
}

wire::Reply Session::shrink(const Envelope& envelope) {
  Member& parent = used_member(envelope);
  if (envelope.request.flag != 0) {
    exchanges_.value().abort(parent, "ncclCommShrink");
  }
  return reply_with(communicators_.shrink(parent, items_in<std::int32_t>(envelope.payload)));
}

wire::Reply Session::leave(const wire::Request& request) {
  Member& member = communicators_.member(request.subject);
  member.state = request.flag != 0 ? Member::State::aborted : Member::State::destroyed;
  if (request.flag != 0) {
    exchanges_.value().abort(member);
  }
  return {};
}

void Session::check_choices(std::span<const wire::Call> calls) {
  for (const wire::Call& call : calls) {
    const std::vector<Rank>& gpus =
        communicators_.groups()[communicators_.member(call.member).group.index()].members;
    if (gpus.size() == 1 || call.from_nccl1 != 0 || wire::is_message(call)) {
      continue;
    }
    const Node node = node_of(call, gpus.size());
    try {
      check_choice(left_by(selection_, node.collective, settings_), call.function);
    } catch (const wire::Rejection&) {
      // Asked last, since finding a plan surveys the cluster.
      if (std::ranges::count(selection_.plans, timer_->plan_for(gpus, node)) == 0) {
        throw;
      }
    }
  }
}

void Session::launch_group(const Envelope& envelope) {
  const std::vector<wire::Call> calls = items_in<wire::Call>(envelope.payload);
  check_choices(calls);
  if (std::ranges::any_of(calls, [&](const wire::Call& call) {
        return call.output.allocation != 0 && !memory_.gpu_of(call.output).valid();
      })) {
    hidden_waits_[envelope.process] = graph_.size();  // The host can watch its own memory.
  }
  threads_[envelope.thread].uses_nccl = threads_[envelope.thread].drives_gpu = true;
  exchanges_.value().launch(envelope.thread, calls);
  omissions_.close_group(envelope.thread, 0);
}

void Session::note_open_group(const Envelope& envelope) {
  const std::vector<wire::Call> calls = items_in<wire::Call>(envelope.payload);
  if (calls.empty()) {
    omissions_.note_empty_open_group();
    return;
  }
  const Member& member = communicators_.member(calls.front().member);
  omissions_.open_group(envelope.thread,
                        fmt::format("{} on GPU {}", describe(calls.front()), member.gpu.index()));
}

wire::Reply Session::estimate(std::span<const wire::Call> calls) {
  check_choices(calls);
  Timer timer(options_.cluster, options_.rules, selection_);
  return reply_with(estimate_of(calls, communicators_, timer).count());
}

}  // namespace rankcast::live
