#include "compat/nccl/server/streams.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace rankcast::live {

Streams::Streams(Graph& graph, std::uint32_t gpus) : graph_(graph), devices_(gpus) {
  for (std::uint32_t gpu = 0; gpu < gpus; ++gpu) {
    create(Rank(gpu), true);
  }
}

std::int64_t Streams::serve(const wire::Request& request, ThreadId thread) {
  using enum wire::Verb;
  const Rank gpu(request.gpu);
  switch (request.verb) {
    case create_stream:
      return create(gpu, request.flag == 0);
    case destroy_stream:
      destroy(request.stream);
      break;
    case create_event:
      last_event_ = request.subject != 0 ? request.subject : last_event_ + 1;
      events_[last_event_] = {gpu, request.flag == 0, {}};
      return last_event_;
    case destroy_event:
      event(request.subject);
      events_.erase(request.subject);
      break;
    case record_event:
      record(request.subject, find(request.stream, gpu, thread), thread);
      break;
    default:
      enqueue(find(request.stream, gpu, thread), thread,
              {.after = {event(request.subject).record}});
  }
  return 0;
}

std::uint64_t Streams::create(Rank gpu, bool blocking) {
  devices_[gpu.index()].streams.insert(streams_.size());
  streams_.push_back({gpu, blocking, {}});
  return wire::stream_spacing * streams_.size();
}

void Streams::destroy(std::uint64_t handle) {
  if (handle <= wire::stream_spacing * devices_.size()) {
    wire::reject(wire::Status::bad_handle, "a default stream cannot be destroyed");
  }
  const std::uint32_t stream = find(handle, {}, {});
  Device& device = devices_[gpu_of(stream).index()];
  device.destroyed_streams = graph_.join({device.destroyed_streams, streams_[stream].tail});
  device.streams.erase(stream);
  if (streams_[stream].blocking) {
    device.destroyed_blocking_streams =
        graph_.join({device.destroyed_blocking_streams, streams_[stream].tail});
  }
}

std::uint32_t Streams::find(std::uint64_t handle, Rank gpu, ThreadId thread) {
  if (handle < wire::per_thread_stream) {
    return gpu.index();
  }
  if (handle == wire::per_thread_stream) {
    std::uint64_t& own = hosts_[thread].own_streams[gpu];
    handle = own = own == 0 ? create(gpu, true) : own;
  }
  const std::uint64_t stream = handle / wire::stream_spacing - 1;
  if (handle % wire::stream_spacing != 0 || stream >= streams_.size() ||
      !devices_[gpu_of(stream).index()].streams.contains(stream)) {
    wire::reject(wire::Status::bad_handle, "the stream was never created, or has been destroyed");
  }
  return stream;
}

std::vector<OpId> Streams::pending(std::uint32_t stream) const {
  const Stream& own = streams_[stream];
  std::vector<OpId> tails{own.tail};
  if (stream < devices_.size()) {
    tails.push_back(devices_[stream].destroyed_blocking_streams);
    for (const std::uint32_t other : devices_[stream].streams) {
      tails.push_back(streams_[other].blocking ? streams_[other].tail : OpId());
    }
  }
  return tails;
}

std::vector<OpId> Streams::pending_on(Rank gpu) const {
  const Device& device = devices_[gpu.index()];
  std::vector<OpId> tails{device.destroyed_streams};
  for (const std::uint32_t stream : device.streams) {
    tails.push_back(streams_[stream].tail);
  }
  return tails;
}

std::vector<OpId> Streams::predecessors(std::uint32_t stream, ThreadId thread) {
  const Rank gpu = gpu_of(stream);
  touch(thread, gpu);
  std::vector<OpId> before = pending(stream);
  before.push_back(hosts_[thread].awaited);
  if (streams_[stream].blocking) {
    before.push_back(streams_[gpu.index()].tail);
  }
  return before;
}

OpId Streams::enqueue(std::uint32_t stream, ThreadId thread, Operation operation) {
  for (const OpId before : predecessors(stream, thread)) {
    operation.after.push_back(before);
  }
  operation.gpu = gpu_of(stream);
  operation.stream = stream;
  operation.batch = next_batch();
  return streams_[stream].tail = graph_.add(std::move(operation));
}

Streams::CudaEvent& Streams::event(std::uint64_t handle) {
  const auto found = events_.find(handle);
  if (found == events_.end()) {
    wire::reject(wire::Status::bad_handle, "the event was never created, or has been destroyed");
  }
  return found->second;
}

void Streams::record(std::uint64_t handle, std::uint32_t stream, ThreadId thread) {
  CudaEvent& recorded = event(handle);
  if (recorded.gpu != gpu_of(stream)) {
    wire::reject(wire::Status::bad_handle,
                 fmt::format("the event was made on GPU {}, and the stream is on GPU {}",
                             recorded.gpu.index(), gpu_of(stream).index()));
  }
  recorded.record = enqueue(stream, thread, {});
}

void Streams::touch(ThreadId thread, Rank gpu) {
  Host& host = hosts_[thread];
  const Device& device = devices_[gpu.index()];
  const auto [followed, is_first] = host.followed.try_emplace(gpu);
  if (is_first || followed->second != device.ended_threads) {
    followed->second = device.ended_threads;
    host.awaited =
        graph_.join({host.awaited, device.ended_threads, is_first ? device.awaited : OpId()});
  }
}

void Streams::note_wait(ThreadId thread, Rank gpu, OpId awaited) {
  latest_clock_ = std::max(latest_clock_, graph_.finish_of(awaited));
  OpId& by_thread = hosts_[thread].awaited;
  by_thread = graph_.join({by_thread, awaited});
  OpId& on_device = devices_[gpu.index()].awaited;
  on_device = graph_.join({on_device, awaited});
}

void Streams::end_thread(ThreadId thread) {
  latest_final_clock_ = std::max(latest_final_clock_, clock_of(thread));
  const Host& host = hosts_[thread];
  for (const auto& [gpu, followed] : host.followed) {
    OpId& ended = devices_[gpu.index()].ended_threads;
    ended = graph_.join({ended, host.awaited});
  }
  hosts_.erase(thread);
}

Time Streams::clock_of(ThreadId thread) const {
  const auto found = hosts_.find(thread);
  return found == hosts_.end() ? Time() : graph_.finish_of(found->second.awaited);
}

}  // namespace rankcast::live
