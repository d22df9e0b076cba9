#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/ids.h"
#include "base/units.h"
#include "plan/schedule.h"
#include "workload/program.h"

namespace rankcast {

enum class NodePhase : std::uint8_t {
  /// Collectives, receives and memory nodes only: the rank is there and begins to wait for its
  /// peers, its communicator, its sender or the memory server.
  reached,
  started,
  finished,
};

struct NodeEvent {
  Time time;
  const Node* node = nullptr;
  Rank rank;
  RankProgramId rank_program;
  std::uint32_t index = 0;  ///< Of the node in its program.
  NodePhase phase = NodePhase::started;
  NodeKind kind = NodeKind::compute;  ///< Copied from the node, to save a cache miss.
  bool on_cpu = false;
};

struct NodeRef {
  RankProgramId rank_program;
  std::uint32_t index = 0;
};

struct LinkLoad {
  LinkId link;
  Bytes bytes;
};

/// Follows the `started` events of all members at the same instant, and precedes any `finished`.
/// Without rendezvous it follows those of the last member, and others may have finished.
struct CollectiveStart {
  Time time;
  std::uint64_t serial = 0;  ///< Names it in later events; not comparable between runs.
  GroupId group;
  const Node* node = nullptr;
  std::span<const Rank> members;
  std::span<const NodeRef> nodes;  ///< By member.
  std::span<const Time> reached;   ///< By member.
  /// Null if replayed. It stays valid as long as the engine.
  const plan::Schedule* schedule = nullptr;
  /// In ascending link id. Collectives with equal loads often share the span, which stays valid
  /// as long as the engine, so sinks can count by its address.
  std::span<const LinkLoad> loads;
};

/// The last member has finished.
struct CollectiveEnd {
  Time time;
  std::uint64_t serial = 0;
};

/// A trace's send has arrived. It precedes the `finished` events of the send and the receive.
struct MessageEvent {
  Time sent;
  Time arrived;
  Rank from;
  Rank to;
  NodeRef send;
  NodeRef receive;  ///< Its rank program is not valid if no receive has been posted yet.
  Bytes bytes;
  std::span<const LinkId> links;
};

/// A lane has finished an op that took time, or a transfer has arrived.
struct PlanStepEvent {
  Time start;
  Time end;
  std::uint64_t serial = 0;  ///< Of the collective.
  Rank rank;
  std::uint32_t lane = 0;  ///< Among the member's lanes.
  std::uint32_t step = plan::no_step;
  plan::OpKind kind = plan::OpKind::delay;
  Rank peer;  ///< The other end of a unicast transfer.
  Bytes bytes;
  Time sent;  ///< When a transfer's last byte left.
};

/// From this instant on, the link carries this rate.
struct LinkEvent {
  Time time;
  LinkId link;
  Rate rate;
};

struct CellTimes;
struct PacketRecord;
class SweptRun;
struct Twins;

/// Receives a run as it happens. Calls come in the order of time; within an instant, a node's
/// phases keep their order and causes precede their effects. Spans last for the call, unless noted.
class Observer {
 public:
  virtual ~Observer() = default;

  /// If true, the engine executes every message, which gives the same times more slowly.
  [[nodiscard]] virtual bool wants_plan_steps() const { return false; }
  [[nodiscard]] virtual bool wants_link_rates() const { return false; }

  /// Where the packet model writes what it sees, if anywhere. It must outlive the engine.
  [[nodiscard]] virtual PacketRecord* packet_record() { return nullptr; }

  /// If true, the run may be folded (twins.h), which on_fold then announces before any event.
  /// Events come from twins alone, and their rank program ids are not those of the run. A twin
  /// link is listed with all that it carries for the event's class, so a message may repeat it.
  [[nodiscard]] virtual bool accepts_folding() const { return false; }
  virtual void on_fold(const std::shared_ptr<const Twins>& /*twins*/) {}

  /// If true, the run may be swept (swept_run.h), folded or not. It then has events only for
  /// collectives outside cells and, if they are wanted, for messages. These name no nodes, and may
  /// come out of the order of time. When it has ended, on_cells is called for every cell, if that
  /// is wanted, and then on_sweep.
  [[nodiscard]] virtual bool accepts_sweeps() const { return false; }
  [[nodiscard]] virtual bool wants_swept_messages() const { return false; }
  [[nodiscard]] virtual bool wants_cells() const { return false; }
  virtual void on_cells(const CellTimes& /*times*/) {}
  virtual void on_sweep(const std::shared_ptr<SweptRun>& /*run*/) {}

  virtual void on_nodes(std::span<const NodeEvent> /*events*/) {}
  virtual void on_collective_start(const CollectiveStart& /*event*/) {}
  virtual void on_collective_end(const CollectiveEnd& /*event*/) {}
  virtual void on_message(const MessageEvent& /*event*/) {}
  virtual void on_plan_step(const PlanStepEvent& /*event*/) {}
  virtual void on_link(const LinkEvent& /*event*/) {}
};

}  // namespace rankcast
