#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "cluster/router.h"
#include "plan/block_model.h"
#include "plan/builtin/library/library_tuning.h"
#include "plan/schedule.h"
#include "workload/workload.h"

namespace rankcast::collectives {

/// Prices a trace's sends as the library's sendrecv of the same size.
class LibrarySends {
 public:
  LibrarySends(const Cluster& cluster, Router& router) : cluster_(cluster), router_(router) {}

  void find_communicators(const Workload& workload);
  void set_communicator(std::span<const Rank> members);
  plan::Path path(Rank from, Rank to, Bytes bytes);
  /// How many the send is divided among.
  std::int64_t connections(Rank from, Rank to, Bytes bytes);

 private:
  struct Setting {
    Communicator communicator;
    plan::TypicalRoutes routes;
  };

  const Setting& setting_of(std::span<const Rank> members);
  const Setting& setting_between(Rank from, Rank to);
  [[nodiscard]] bool leaves_node(Rank from, Rank to) const;
  [[nodiscard]] plan::Path price(const Setting& setting, bool leaves_node, Bytes bytes) const;

  const Cluster& cluster_;
  Router& router_;
  /// By ranks, nodes and the size of the smallest node.
  std::map<std::tuple<std::size_t, std::size_t, std::uint32_t>, Setting> settings_;
  std::vector<const Setting*> setting_of_rank_;
  std::array<const Setting*, 2> setting_of_pair_{};  ///< In a node, and between two.
  std::map<std::tuple<const Setting*, bool, Bytes>, plan::Path> paths_;
};

}  // namespace rankcast::collectives
