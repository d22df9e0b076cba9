#include "api/search/path_bound.h"

#include <algorithm>
#include <deque>

#include "api/search/rank_path.h"

namespace rankcast::layouts {
namespace {

/// The paths of a column's ranks, each of which goes on when its message is known.
class ColumnPaths {
 public:
  ColumnPaths(const Column& column, const generator::Setup& setup, const Workload& step)
      : column_(column),
        workload_(step),
        selector_(column.placed().cluster(), column.placed().scenario.selection,
                  repeated_by_runs_) {
    selector_.find_communicators_of_sends(workload_);
    for (std::int64_t stage = 0; stage < setup.options.pp; ++stage) {
      const auto& program = workload_.ranks[column.rank(stage).index()].program;
      // The first stage starts and ends the step, so its replicas' traffic matters most.
      const bool times_replicas = stage == 0 || setup.features.gathers_each_pass;
      prices_
          .emplace_back(column, stage, times_replicas ? Timed::all : Timed::within_replica,
                        workload_.jitter)
          .draw_jitter();
      costs_.push_back(costs_of(program, column.placed().scenario));
      paths_.emplace_back(*program, costs_.back(), prices_.back());
    }
  }

  Time finish() {
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (std::size_t stage = 0; stage < paths_.size(); ++stage) {
        while (pass_message(stage)) {
          has_moved = true;
        }
      }
    }
    Time finish;
    for (const RankPath& path : paths_) {
      finish = std::max(
          {finish, path.latest_end(), path.load().least_time(), path.load().least_time_of_node()});
    }
    return finish;
  }

 private:
  bool pass_message(std::size_t stage) {
    RankPath& path = paths_[stage];
    const Node* node = path.advance();
    if (node == nullptr) {
      return false;
    }
    const Rank rank = column_.rank(static_cast<std::int64_t>(stage));
    const Rank peer = workload_.ranks[rank.index()].peers[node->slot];
    if (node->kind == NodeKind::send) {
      const Bytes bytes = node->bytes.value_or(Bytes());
      const Time arrival =
          path.reached() + column_.placed().floors.of_send(rank, peer, bytes,
                                                           selector_.send_path(rank, peer, bytes));
      arrivals_.emplace(std::tuple(rank, peer, node->tag), arrival);
      path.end_message(arrival);
      return true;
    }
    const auto [first, end] = arrivals_.equal_range({peer, rank, node->tag});
    if (first == end) {
      return false;
    }
    path.end_message(std::max(path.reached(), first->second));
    arrivals_.erase(first);
    return true;
  }

  const Column& column_;
  const Workload& workload_;
  Warnings repeated_by_runs_;
  collectives::Selector selector_;
  std::deque<std::vector<Time>> costs_;
  std::deque<StagePrices> prices_;
  std::deque<RankPath> paths_;
  std::multimap<std::tuple<Rank, Rank, std::int64_t>, Time>
      arrivals_;  ///< By sender, receiver, tag.
};

}  // namespace

Time path_bound(const Column& column, const generator::Setup& setup, const Workload& step) {
  return ColumnPaths(column, setup, step).finish();
}

}  // namespace rankcast::layouts
