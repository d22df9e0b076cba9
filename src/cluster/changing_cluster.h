#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cluster/changes.h"
#include "cluster/cluster.h"
#include "cluster/router.h"

namespace rankcast {

/// A cluster as a run finds it, taken through the steps of its links one instant at a time.
class ChangingCluster {
 public:
  /// No step is taken yet, not even at time zero. The cluster must outlive this object.
  explicit ChangingCluster(const Cluster& first);
  ~ChangingCluster();

  /// Its links have their present bandwidths, which may be zero. The address never changes.
  [[nodiscard]] const Cluster& present() const { return present_ ? *present_ : first_; }
  /// With the bandwidths that the links' histories start from.
  [[nodiscard]] const Cluster& first() const { return first_; }

  /// Time::max() if no change is left.
  [[nodiscard]] Time next_change() const {
    return next_ < steps_.size() ? steps_[next_].step.time : Time::max();
  }
  [[nodiscard]] std::vector<LinkId> links_of_next_change() const;
  /// Takes the steps of the next change. Returns whether a link was withdrawn, or has come back.
  bool advance();

  [[nodiscard]] bool has_failed_link() const { return failed_links_ > 0; }
  [[nodiscard]] bool has_withdrawn_link() const { return withdrawn_links_ > 0; }
  [[nodiscard]] bool has_failed_link(std::span<const LinkId> links) const;
  [[nodiscard]] bool has_withdrawn_link(std::span<const LinkId> links) const;

  /// If the route has a withdrawn link, replaces it with one over the links that remain. Returns
  /// false, and leaves it alone, if there is none. A switch's tree has no other route.
  bool avoid_withdrawn(Route& route, std::uint32_t channel) {
    return withdrawn_links_ == 0 || !has_withdrawn_link(route.links) || detour(route, channel);
  }
  /// Throws the error for transfers that wait on these routes when no change is left.
  [[noreturn]] void report_cut(std::span<const Route> routes);

 private:
  struct Step {
    LinkStep step;
    LinkId link;
  };
  struct Remainder;

  bool detour(Route& route, std::uint32_t channel);
  Remainder& remainder();

  const Cluster& first_;
  std::unique_ptr<Cluster> present_;  ///< Null if no link ever changes.
  std::vector<Step> steps_;           ///< In the order of time.
  std::size_t next_ = 0;
  std::vector<bool> is_withdrawn_;
  std::int64_t failed_links_ = 0;
  std::int64_t withdrawn_links_ = 0;
  std::unique_ptr<Remainder> remainder_;  ///< Made when a detour first needs it.
};

}  // namespace rankcast
