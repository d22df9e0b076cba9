#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "workload/generator/groups.h"
#include "workload/program.h"

namespace rankcast::generator {

struct Exchange {
  Collective collective = Collective::all_reduce;
  Axis axis = Axis::tensor;
  double bytes = 0;  ///< The whole buffer: the larger of input and output.
  std::string_view subject;
  std::shared_ptr<const PairSizes> pair_sizes;
};

/// Names something that a script started. Empty if there was nothing to do.
using Started = std::optional<std::size_t>;

/// One thing that a framework asks of the GPU.
struct Action {
  enum class Kind : std::uint8_t {
    kernel,
    start_exchange,  ///< After `other` too, if that is set.
    start_copy,      ///< `kernel`, on a stream of its own.
    wait,            ///< For `other`.
    wait_at_end,     ///< The optimizer waits for `other`.
    wait_for_node,   ///< `other` is a node of the program, which an earlier script made.
    yield,           ///< The other pass of a pair may go on.
    begin_issue,     ///< The host's launches, which may hold the GPU up, count from here
    end_issue,       ///< to here.
  };

  Kind kind = Kind::kernel;
  Started other;
  Kernel kernel;
  std::string_view block;
  Exchange exchange;
};

/// Takes down what a framework would launch for one pass, before it is cut into nodes.
class Script {
 public:
  /// Which part of a backward pass is taken down.
  enum class Filter : std::uint8_t { everything, all_but_weight_gradients, weight_gradients };

  /// Compute nodes are named after the phase and the block, such as "forward attention".
  Script(const AxisGroups& groups, std::string_view phase) : groups_(groups), phase_(phase) {}

  void set_block(std::string_view block) { block_ = block; }
  void set_filter(Filter filter) { filter_ = filter; }
  void set_recomputing(bool is_recomputing) { is_recomputing_ = is_recomputing; }
  /// What a CUDA graph replays costs the host nothing.
  void set_graphed(bool is_graphed) { is_graphed_ = is_graphed; }

  /// What each kernel costs the host, against a launch of its own.
  void set_launch_cost(double cost) { launch_cost_ = cost; }

  void launch(Kernel kernel, bool is_weight_gradient = false);
  /// Host work without a kernel, in units of one launch.
  void host_work(double launches, bool is_weight_gradient = false);
  /// The same, while the GPU has nothing to do because the host waited for a result.
  void host_stall(double launches);

  /// Starts a collective that overlaps what follows.
  Started start(const Exchange& exchange, Started after = {});
  Started start_host_copy(double bytes);
  void wait(Started started) { mark(Action::Kind::wait, started); }
  void wait_at_end(Started started) { mark(Action::Kind::wait_at_end, started); }
  void wait_for_node(std::uint32_t node) { mark(Action::Kind::wait_for_node, node); }
  void exchange(const Exchange& exchange) { wait(start(exchange)); }
  void yield() { mark(Action::Kind::yield, 0); }
  void begin_issue();
  void end_issue();

  [[nodiscard]] std::int64_t size_of(Axis axis) const { return groups_[axis].size; }
  [[nodiscard]] std::string_view phase() const { return phase_; }
  [[nodiscard]] const std::vector<Action>& actions() const { return actions_; }
  [[nodiscard]] double launches() const { return launches_; }
  [[nodiscard]] double stalls() const { return stalls_; }

 private:
  [[nodiscard]] bool takes(bool is_weight_gradient) const {
    return filter_ !=
           (is_weight_gradient ? Filter::all_but_weight_gradients : Filter::weight_gradients);
  }
  void mark(Action::Kind kind, Started other);

  const AxisGroups& groups_;
  std::string_view phase_;
  std::string_view block_;
  Filter filter_ = Filter::everything;
  bool is_recomputing_ = false;
  bool is_graphed_ = false;
  bool is_issuing_ = false;
  std::vector<Action> actions_;
  double launch_cost_ = 1;
  double launches_ = 0;
  double stalls_ = 0;
};

}  // namespace rankcast::generator
