#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "engine/folding/folded_run.h"

namespace rankcast::folding {

struct Contention : std::exception {};

/// Throws Contention when a folded run would put two collectives or messages on one link at once.
///
/// The users of links are groups, and pairs of sender and receiver. All users of one class are busy
/// at the same times, so two classes collide if they overlap in time and any of their users share a
/// link.
class ContentionWatch final : public Observer {
 public:
  ContentionWatch(const SoloTimings& timings, const Partition& partition,
                  const FoldedRun& folded_run);

  void on_nodes(std::span<const NodeEvent> events) override;
  void on_collective_start(const CollectiveStart& event) override;

 private:
  struct UserClass {
    std::set<std::uint32_t> rivals;
    bool is_own_rival = false;  ///< Two of its users share a link.
    bool has_links = false;
    Time busy_until;
  };

  std::uint32_t class_of(GroupId group);
  std::uint32_t class_of(Rank sender, std::uint32_t slot);
  void add_user(std::uint32_t user_class, std::vector<LinkId> links,
                std::vector<std::vector<std::uint32_t>>& classes_on);
  void occupy(std::uint32_t user_class, Time now, Time duration);

  const SoloTimings& timings_;
  const Partition& partition_;
  const FoldedRun& folded_run_;
  Numbering<std::pair<std::uint32_t, std::uint32_t>> numbers_;
  std::map<std::uint32_t, UserClass> classes_;
};

}  // namespace rankcast::folding
