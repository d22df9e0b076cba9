#include "compat/capture/recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "compat/capture/calls.h"
#include "workload/costs/compute_model.h"

namespace rankcast::recording {
namespace {

/// PyTorch's forward and backward threads take turns, so they count as one.
constexpr live::ThreadId host_thread(0);

void add_kernel(std::vector<Kernel>& kernels, const Kernel& added) {
  const auto same = std::ranges::find_if(kernels, [&](const Kernel& known) {
    return known.bytes == added.bytes && known.kind == added.kind && known.gemm == added.gemm &&
           known.flops == added.flops && known.speed == added.speed;
  });
  same != kernels.end() ? void(same->count += added.count) : kernels.push_back(added);
}

std::shared_ptr<const Node> compute_node(std::string name, std::vector<Kernel> kernels) {
  double flops = 0;
  double bytes = 0;
  for (const Kernel& kernel : kernels) {
    flops += flops_of(kernel) * kernel.count;
    bytes += bytes_of(kernel) * kernel.count;
  }
  return std::make_shared<const Node>(
      Node{.name = std::move(name),
           .bytes = Bytes(std::llround(bytes)),
           .flops = flops > 0 ? std::optional(flops) : std::nullopt,
           .kernels = std::make_shared<const std::vector<Kernel>>(std::move(kernels))});
}

std::shared_ptr<const Node> issuing_node(std::int32_t launches) {
  return std::make_shared<const Node>(
      Node{.name = "launches",
           .on_cpu = true,
           .kernels = std::make_shared<const std::vector<Kernel>>(1, Kernel{.count = launches})});
}

}  // namespace

Recorder::Recorder(Rank rank, std::uint32_t ranks, const PretendedNode& node)
    : ranks_(ranks),
      node_(node),
      history_{.rank = rank},
      streams_(history_.graph, node.gpus),
      host_stream_(streams_.find(streams_.create(Rank(0), false), Rank(0), host_thread)) {}

wire::Reply Recorder::handle(const live::Envelope& envelope) {
  using enum wire::Verb;
  const wire::Request& request = envelope.request;
  switch (request.verb) {
    case open_process:
      return wire::reply_with(node_.gpus, static_cast<int>(wire::Mode::capture));
    case describe_gpu: {
      wire::Reply reply =
          wire::reply_with(node_.gpu.memory.count(), node_.gpu.multiprocessors, node_.gpu_name);
      reply.third = node_.gpu.compute_capability;
      return reply;
    }
    case create_stream:
    case destroy_stream:
    case create_event:
    case destroy_event:
      return wire::reply_with(streams_.serve(request, host_thread));
    case record_event:
    case follow_event:
    case run_operators:
    case wire::Verb::launch:
      records_graph_ ? graphs_.back().requests.push_back(envelope) : queue(envelope);
      return {};
    case await_stream:
    case await_event:
    case await_gpu:
      return await(request);
    case event_time:
      // Any times will do, provided that later events have later ones.
      return wire::reply_with(microseconds(streams_.event(request.subject).record.index()).count());
    case begin_graph:
      records_graph_ = true;
      graphs_.push_back({stream_of(request.stream, request.gpu), {}});
      return wire::reply_with(std::ssize(graphs_));
    case end_graph:
      records_graph_ = false;
      return {};
    case wire::Verb::launch_graph:
      this->launch_graph(request);
      return {};
    case kernel:
      doubts_.insert(
          "a thread that an extension has started launches kernels, and these are left out");
      return {};
    default:
      return serve_communicator(request);
  }
}

wire::Reply Recorder::serve_communicator(const wire::Request& request) {
  using enum wire::Verb;
  if (request.verb == join) {
    seats_.push_back({request.amount, request.rank, request.gpu});
    return wire::reply_with(std::ssize(seats_));
  }
  if (request.verb == split) {
    next_split_.gpu = seats_.at(request.subject - 1).gpu;
    seats_.push_back(next_split_);
    return wire::reply_with(std::ssize(seats_));
  }
  if (request.verb == await_member) {
    const Seat& member = seats_.at(request.subject - 1);
    return wire::reply_with(member.size, member.position);
  }
  if (request.verb == shrink || request.verb == estimate || request.verb == compute) {
    wire::reject(wire::Status::unsupported, "not supported");
  }
  return {};
}

std::int64_t Recorder::declare(std::string_view what, const Config& declaration) {
  if (what == "operator") {
    operators_.push_back(read_operator(declaration));
    return std::ssize(operators_) - 1;
  }
  if (what == "group") {
    history_.groups.push_back(read_process_group(declaration, ranks_));
    return std::ssize(history_.groups) - 1;
  }
  if (what == "label") {
    history_.labels.push_back(read_label(declaration));
    return std::ssize(history_.labels);  // Zero stands for none.
  }
  next_split_ = {declaration.at("size").integer(1, ranks_),
                 declaration.at("position").integer(0, ranks_ - 1)};
  return 0;
}

std::uint32_t Recorder::stream_of(std::uint64_t handle, std::uint32_t gpu) {
  const std::uint32_t stream = streams_.find(handle, Rank(gpu), host_thread);
  return moved_stream_ && stream == moved_stream_->first ? moved_stream_->second : stream;
}

void Recorder::queue(const live::Envelope& envelope) {
  constexpr std::size_t most_operations = 10'000'000;
  if (history_.graph.size() > most_operations) {
    refuse(
        "the script", "it has queued millions of operations, and no steps have agreed",
        "call rankcast_capture.step() at the end of each step, if no torch.optim optimizer does");
  }
  poll_ = {};
  if (envelope.request.verb == wire::Verb::run_operators) {
    for (const wire::OperatorRun& run : wire::items_in<wire::OperatorRun>(envelope.payload)) {
      run_operator(run);
    }
    return;
  }
  end_stretch();
  if (envelope.request.verb == wire::Verb::launch) {
    launch(wire::items_in<wire::Call>(envelope.payload));
  } else {
    streams_.serve(envelope.request, host_thread);
  }
}

void Recorder::run_operator(const wire::OperatorRun& run) {
  const OperatorCost& cost = operators_.at(run.definition);
  if (const std::uint32_t stream = stream_of(run.stream, run.gpu); stream != stretch_.stream) {
    end_stretch();
    stretch_.stream = stream;
  }
  if (std::exchange(used_gpu_, run.gpu).value_or(run.gpu) != run.gpu) {
    doubts_.insert(
        "one process runs kernels on several GPUs, and all are counted as streams of one rank; "
        "give each rank the GPU of its LOCAL_RANK");
  }
  if (!cost.doubt.empty()) {
    doubts_.insert(cost.doubt);
  }
  for (const Kernel& kernel : cost.kernels) {
    add_kernel(stretch_.kernels, kernel);
    unissued_ += moved_stream_ ? 0 : kernel.count;
    if (const double work = flops_of(kernel) + bytes_of(kernel); work > stretch_.most_work) {
      stretch_.most_work = work;
      stretch_.name = cost.name;
    }
  }
}

/// The kernels run while the host issues them, and whatever comes next waits for both.
void Recorder::end_stretch() {
  if (!stretch_.kernels.empty()) {
    streams_.enqueue(stretch_.stream, host_thread,
                     {.after = streams_.pending(host_stream_),
                      .node = compute_node(std::move(stretch_.name), std::move(stretch_.kernels))});
    stretch_ = {.stream = stretch_.stream};
    if (unissued_ > 0) {
      streams_.enqueue(host_stream_, host_thread,
                       {.node = issuing_node(std::exchange(unissued_, 0))});
    }
  }
}

/// The calls of one NCCL group start together.
void Recorder::launch(std::span<const wire::Call> calls) {
  const std::uint64_t batch = streams_.next_batch();
  std::map<std::uint32_t, std::vector<live::OpId>> by_stream;
  while (!calls.empty()) {
    const wire::Call& first = calls.front();
    const Seat& member = seats_.at(first.member - 1);
    const CallLabel* label = first.label != 0 ? &history_.labels.at(first.label - 1) : nullptr;
    std::size_t count = 1;
    while (label != nullptr && label->collective && count < calls.size() &&
           calls[count].label == first.label) {
      ++count;
    }
    if (label == nullptr && member.size > 1) {
      doubts_.insert(fmt::format("{} is called outside torch.distributed, and is left out",
                                 wire::name_of(first.function)));
    } else if (member.size > 1) {
      auto [node, splits] =
          merge_calls(calls.first(count), *label, history_.groups.at(label->group));
      const std::uint32_t stream = stream_of(first.stream, member.gpu);
      std::vector<live::OpId> after = streams_.predecessors(stream, host_thread);
      after.push_back(streams_.pending(host_stream_).front());
      const live::OpId id = history_.graph.add({.after = std::move(after),
                                                .node = std::make_shared<const Node>(node),
                                                .stream = stream,
                                                .batch = batch});
      history_.label_of[id] = first.label - 1;
      if (splits) {
        history_.splits_of[id] = std::move(*splits);
      }
      by_stream[stream].push_back(id);
    }
    calls = calls.subspan(count);
  }
  for (const auto& [stream, operations] : by_stream) {
    streams_.set_tail(stream, history_.graph.join(operations));
    unissued_ += moved_stream_ ? 0 : 1;
  }
}

void Recorder::launch_graph(const wire::Request& request) {
  const CudaGraph& graph = graphs_.at(request.subject - 1);
  moved_stream_ = {graph.origin, stream_of(request.stream, request.gpu)};
  ++unissued_;
  std::map<std::uint64_t, live::OpId> events;  // Its own, since the script may destroy them.
  for (const live::Envelope& envelope : graph.requests) {
    const wire::Request& part = envelope.request;
    if (part.verb != wire::Verb::record_event && part.verb != wire::Verb::follow_event) {
      queue(envelope);
      continue;
    }
    end_stretch();
    live::OpId& event = events[part.subject];
    const std::uint32_t stream = stream_of(part.stream, part.gpu);
    if (part.verb == wire::Verb::record_event) {
      event = streams_.enqueue(stream, host_thread, {});
    } else {
      streams_.enqueue(stream, host_thread, {.after = {event}});
    }
  }
  moved_stream_.reset();
}

/// Work has ended only once the host has waited for it. Told otherwise, PyTorch would skip the
/// waits of its streams.
wire::Reply Recorder::await(const wire::Request& request) {
  const bool only_asks = request.flag != 0;
  if (request.runs_operators != 0 && (!only_asks || request.verb == wire::Verb::await_stream)) {
    end_stretch();
  }
  std::vector<live::OpId> awaited;
  if (request.verb == wire::Verb::await_event) {
    awaited = {streams_.event(request.subject).record};
  } else if (request.verb == wire::Verb::await_stream) {
    awaited = streams_.pending(stream_of(request.stream, request.gpu));
  } else {
    awaited = streams_.pending_on(Rank(request.gpu));
  }
  history_.awaited.resize(history_.graph.size());
  std::erase_if(awaited,
                [&](live::OpId id) { return !id.valid() || history_.awaited[id.index()]; });
  if (awaited.empty() || (request.runs_operators == 0 && !only_asks)) {
    return {};
  }
  if (only_asks && (request.runs_operators == 0 || !is_spinning())) {
    return {.status = wire::Status::not_ready};
  }
  const live::OpId joined = history_.graph.join(std::move(awaited));
  streams_.note_wait(host_thread, Rank(0), joined);
  mark_ancestors(history_.graph, joined, history_.awaited);
  return {};
}

/// The allocator too asks again and again, but between launches, and never for long.
bool Recorder::is_spinning() {
  constexpr std::int64_t many = 2000;
  constexpr std::int64_t some = 10;
  constexpr std::chrono::seconds long_time(5);
  const auto now = std::chrono::steady_clock::now();
  if (poll_.repeats++ == 0) {
    poll_.began = now;
  }
  return poll_.repeats >= many || (poll_.repeats >= some && now - poll_.began > long_time);
}

CapturedStep Recorder::end_step(live::OpId first) {
  end_stretch();
  CapturedStep step = step_of(history_, first);
  step.doubts = std::exchange(doubts_, {});
  return step;
}

}  // namespace rankcast::recording
