#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "compat/nccl/server/data/contribution.h"
#include "compat/nccl/server/graph.h"

namespace rankcast::live {

/// CUDA's ordering rules: streams, events, and what each host thread has waited for. Each of them
/// is one operation of the graph, which later work follows.
class Streams {
 public:
  Streams(Graph& graph, std::uint32_t gpus);

  /// Makes or destroys a stream or an event, records an event or follows one. Returns a new handle.
  std::int64_t serve(const wire::Request& request, ThreadId thread);
  /// Returns the handle that the program uses.
  std::uint64_t create(Rank gpu, bool blocking);
  /// The stream's index. A special handle means a stream of `gpu`.
  std::uint32_t find(std::uint64_t handle, Rank gpu, ThreadId thread);
  [[nodiscard]] Rank gpu_of(std::uint32_t stream) const { return streams_[stream].gpu; }

  /// What must end before the stream is idle.
  [[nodiscard]] std::vector<OpId> pending(std::uint32_t stream) const;
  [[nodiscard]] std::vector<OpId> pending_on(Rank gpu) const;
  /// What work that this thread queues on the stream comes after.
  std::vector<OpId> predecessors(std::uint32_t stream, ThreadId thread);
  OpId enqueue(std::uint32_t stream, ThreadId thread, Operation operation);
  void set_tail(std::uint32_t stream, OpId tail) { streams_[stream].tail = tail; }
  std::uint64_t next_batch() { return ++batches_; }

  struct CudaEvent {
    Rank gpu;
    bool is_timed = true;
    OpId record;  ///< Not valid until it is recorded.
  };

  CudaEvent& event(std::uint64_t handle);

  /// A thread that starts to use a GPU follows what others have waited for there. From then on it
  /// follows only threads that have ended, since it may have joined them.
  void touch(ThreadId thread, Rank gpu);
  void note_wait(ThreadId thread, Rank gpu, OpId awaited);
  void end_thread(ThreadId thread);
  [[nodiscard]] Time clock_of(ThreadId thread) const;
  /// The latest clock among all threads, and among those that have ended.
  [[nodiscard]] Time latest_clock() const { return latest_clock_; }
  [[nodiscard]] Time latest_final_clock() const { return latest_final_clock_; }

 private:
  struct Stream {
    Rank gpu;
    bool blocking = true;  ///< It and the default stream wait for each other.
    OpId tail;
  };
  struct Device {
    std::set<std::uint32_t> streams;
    OpId destroyed_streams;
    OpId destroyed_blocking_streams;
    OpId awaited;
    OpId ended_threads;
  };
  struct Host {
    OpId awaited;
    std::map<Rank, OpId> followed;  ///< Device::ended_threads, when it last used each GPU.
    std::map<Rank, std::uint64_t> own_streams;
  };

  void destroy(std::uint64_t handle);
  void record(std::uint64_t handle, std::uint32_t stream, ThreadId thread);

  Graph& graph_;
  std::vector<Stream> streams_;  ///< The first are the default streams, by GPU.
  std::vector<Device> devices_;
  std::map<ThreadId, Host> hosts_;
  std::map<std::uint64_t, CudaEvent> events_;
  std::uint64_t last_event_ = 0;
  std::uint64_t batches_ = 0;
  Time latest_clock_;
  Time latest_final_clock_;
};

}  // namespace rankcast::live
