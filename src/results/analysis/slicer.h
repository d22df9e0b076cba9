#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "engine/contract/observer.h"
#include "results/analysis/event_filter.h"
#include "results/analysis/run_view.h"
#include "results/analysis/slice.h"

namespace rankcast {

/// Describes a node, but for its times and whatever only the run knows.
Slice slice_of(const Node& node, Rank rank);

/// Pairs an engine's events up into slices and link uses. It holds only what is under way.
class Slicer final : public Observer {
 public:
  /// The view and the sink must outlive it.
  Slicer(const RunView& run, EventFilter filter, SliceSink& sink);

  [[nodiscard]] bool wants_plan_steps() const override { return filter_.kinds.plan_step; }
  [[nodiscard]] bool wants_link_rates() const override { return filter_.kinds.link; }
  [[nodiscard]] bool accepts_folding() const override;
  [[nodiscard]] bool accepts_sweeps() const override;

  void on_fold(const std::shared_ptr<const Twins>& twins) override;
  /// Only keeps the run, for slice_sweep.
  void on_sweep(const std::shared_ptr<SweptRun>& run) override { swept_ = run; }
  void on_nodes(std::span<const NodeEvent> events) override;
  void on_collective_start(const CollectiveStart& event) override;
  void on_collective_end(const CollectiveEnd& event) override;
  void on_message(const MessageEvent& event) override;
  void on_plan_step(const PlanStepEvent& event) override;
  void on_link(const LinkEvent& event) override;

  [[nodiscard]] bool is_swept() const { return swept_ != nullptr; }
  /// Makes the slices of a swept run, once it has ended: for these ranks, or else the filter's.
  void slice_sweep(std::optional<std::vector<Rank>> ranks = {});

  /// Leaves out the plan steps after this many.
  void limit_plan_steps(std::uint64_t most) { plan_steps_left_ = most; }
  /// When the limit was reached, if it was.
  [[nodiscard]] std::optional<Time> plan_steps_cut_at() const { return plan_steps_cut_at_; }

 private:
  struct OpenNode {
    const Node* node = nullptr;
    Time reached;
    Time start;
    GroupId group;
    std::string_view algorithm;
    std::uint64_t flow = 0;
  };
  /// Sender, receiver and tag.
  using Channel = std::tuple<Rank, Rank, std::int64_t>;

  [[nodiscard]] std::vector<Rank> chosen_ranks() const;
  /// Whether the events of this simulated rank give slices.
  [[nodiscard]] bool watches(Rank rank) const;
  void add_slice(const OpenNode& open, Time end, const RankProgram& rank_program);
  /// For a rank of a folded or swept run, whose flows are told apart by their sender or group.
  void add_slice_of_copy(OpenNode open, Time end, Rank rank);
  void start(const NodeEvent& event, OpenNode& open);
  void finish(const NodeEvent& event, OpenNode& open);
  [[nodiscard]] const OpenNode& collective_of(const PlanStepEvent& event) const;
  void describe_collective(GroupId group, std::string_view algorithm, Slice& slice);
  std::uint64_t claim_message(const NodeEvent& receive, Rank sender);
  [[nodiscard]] bool touches_chosen_rank(const Link& link) const;

  const RunView& run_;
  EventFilter filter_;
  SliceSink& sink_;
  std::unordered_map<std::uint64_t, OpenNode, KeyHash> open_;
  std::unordered_map<std::uint64_t, std::map<Rank, OpenNode>> collectives_;  ///< By serial.
  std::unordered_map<std::uint64_t, std::uint64_t, KeyHash> flow_of_receive_;
  /// The flows of messages that arrived before their receive was known, by the key of the send.
  std::map<Channel, std::map<std::uint64_t, std::uint64_t>> unclaimed_;
  std::map<Rank, OpenNode> newest_collective_;
  std::shared_ptr<const Twins> twins_;
  std::vector<std::vector<Rank>> chosen_copies_;  ///< By twin, if the run is folded.
  std::shared_ptr<SweptRun> swept_;
  std::vector<LinkEvent> link_levels_;
  std::vector<bool> chosen_devices_;  ///< Empty for all.
  std::string communicator_;
  std::uint64_t flows_ = 0;
  std::uint64_t plan_steps_left_ = ~std::uint64_t{0};
  std::optional<Time> plan_steps_cut_at_;
};

}  // namespace rankcast
