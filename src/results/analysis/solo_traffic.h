#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/contract/observer.h"
#include "engine/contract/twins.h"

namespace rankcast {

/// Watches a job that runs alone, for the links that it uses and the time that its traffic takes.
class SoloTraffic final : public Observer {
 public:
  explicit SoloTraffic(std::size_t links) : is_used_(links) {}

  [[nodiscard]] bool accepts_folding() const override { return true; }
  [[nodiscard]] bool accepts_sweeps() const override { return true; }
  [[nodiscard]] bool wants_swept_messages() const override { return true; }
  [[nodiscard]] bool wants_cells() const override { return true; }
  void on_fold(const std::shared_ptr<const Twins>& twins) override { twins_ = twins; }
  void on_cells(const CellTimes& times) override;
  void on_collective_start(const CollectiveStart& event) override;
  void on_collective_end(const CollectiveEnd& event) override;
  void on_message(const MessageEvent& event) override;

  [[nodiscard]] std::vector<LinkId> used_links() const;
  [[nodiscard]] std::span<const plan::Schedule* const> schedules_of(GroupId group) const;
  /// Whether a plan has a transfer of no bytes, whose links are not among the used ones.
  [[nodiscard]] bool has_empty_transfer() const;

  // The mean over the run, or Time::max() for traffic that it did not have.
  [[nodiscard]] Time time_of(GroupId group, const plan::Schedule* schedule) const;
  [[nodiscard]] Time time_of(Rank from, Bytes bytes) const;

 private:
  /// A group and its schedule, or a sender and its message's size.
  using Key = std::pair<std::uint32_t, std::uintptr_t>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };
  struct Mean {
    Int128 sum = 0;
    std::int64_t count = 0;
  };
  using Means = std::unordered_map<Key, Mean, KeyHash>;

  static void add(Means& means, Key key, Time time);
  static Time mean_of(const Means& means, Key key);
  /// Returns the key of the call's mean.
  Key note_call(GroupId group, const plan::Schedule* schedule, std::span<const LinkLoad> loads);

  std::shared_ptr<const Twins> twins_;
  std::vector<bool> is_used_;  ///< By link; in a folded run, only by twin.
  std::map<GroupId, std::vector<const plan::Schedule*>> schedules_;
  std::unordered_map<std::uint64_t, std::pair<Key, Time>> open_;  ///< By serial, with their starts.
  Means collectives_;
  Means messages_;
};

}  // namespace rankcast
