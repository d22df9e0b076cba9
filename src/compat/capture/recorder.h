#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "cluster/cluster.h"
#include "compat/capture/step.h"
#include "compat/nccl/host/envelope.h"
#include "compat/nccl/server/streams.h"

namespace rankcast::recording {

/// What each process is told of its node.
struct PretendedNode {
  std::string gpu_name;
  GpuModel gpu;
  std::uint32_t gpus = 1;
};

/// Stands for the GPUs of one rank. It keeps what is queued on them, and never makes the rank wait.
class Recorder {
 public:
  /// The node must outlive it.
  Recorder(Rank rank, std::uint32_t ranks, const PretendedNode& node);

  /// Any request but a declaration. Throws a wire::Rejection.
  wire::Reply handle(const live::Envelope& envelope);
  /// Takes an operator, a group, a label or the shape of the next communicator. Returns its number.
  std::int64_t declare(std::string_view what, const Config& declaration);
  /// What has been queued from `first` on.
  CapturedStep end_step(live::OpId first);

  [[nodiscard]] const History& history() const { return history_; }

 private:
  /// Kernels on one stream with nothing between them, which become one node.
  struct Stretch {
    std::uint32_t stream = 0;
    std::string name;
    double most_work = -1;  ///< Of the operator that it is named after.
    std::vector<Kernel> kernels;
  };
  struct CudaGraph {
    std::uint32_t origin = 0;  ///< The stream on which it was recorded.
    std::vector<live::Envelope> requests;
  };
  /// The questions since anything was last queued.
  struct Poll {
    std::int64_t repeats = 0;
    std::chrono::steady_clock::time_point began;
  };

  wire::Reply serve_communicator(const wire::Request& request);
  void queue(const live::Envelope& envelope);
  void run_operator(const wire::OperatorRun& run);
  void launch(std::span<const wire::Call> calls);
  void launch_graph(const wire::Request& request);
  wire::Reply await(const wire::Request& request);
  bool is_spinning();
  void end_stretch();
  std::uint32_t stream_of(std::uint64_t handle, std::uint32_t gpu);

  std::uint32_t ranks_;
  const PretendedNode& node_;
  History history_;
  live::Streams streams_;
  std::uint32_t host_stream_;  ///< Holds the nodes in which the host issues kernels.
  std::vector<OperatorCost> operators_;
  Stretch stretch_;
  std::int32_t unissued_ = 0;  ///< Launches since the host's last node.
  std::set<std::string> doubts_;
  std::optional<std::uint32_t> used_gpu_;
  Poll poll_;

  struct Seat {
    std::int64_t size = 1;
    std::int64_t position = 0;
    std::uint32_t gpu = 0;
  };
  std::vector<Seat> seats_;  ///< A handle is an index plus 1.
  Seat next_split_;

  std::vector<CudaGraph> graphs_;  ///< Likewise.
  bool records_graph_ = false;
  /// While a graph is launched: the stream that it was recorded on, and the one that it runs on.
  std::optional<std::pair<std::uint32_t, std::uint32_t>> moved_stream_;
};

}  // namespace rankcast::recording
