#pragma once

#include <array>
#include <string_view>

namespace rankcast {

/// Shortcuts. Each gives exactly the times of the reference engine.
struct FastPaths {
  bool reuse_collectives = true;  ///< Time a collective that has its links to itself only once.
  bool run_ahead = true;          ///< Time lanes that share no link without an event queue.
  bool skip_periods = true;       ///< Jump over the passes of a recurrence that repeat.
  bool propagate_rates = true;    ///< Update only the rates that a change affects.
  bool fold_ranks = true;         ///< Run one of each class of symmetric ranks (engine/folding).
  bool batch_packets = true;      ///< Move packets port by port, without an event queue.
  bool reuse_packets = true;      ///< Move the packets of traffic that repeats only once.
  bool packet_trains = true;      ///< Time the packets on a path that they have alone by formula.
  bool bundle_flows = true;       ///< Keep one clock for transfers that share a route.
  bool compile_loops = true;      ///< Record a pass of the loops, and run the rest as a recurrence.
  bool solve_rings = true;        ///< Jump to the end of a recurrence that is a ring.
  bool resume_collectives = true;  ///< Run ahead again when other traffic has left.
  bool steady_shares = true;       ///< Run ahead while shared links keep their rates.
  bool reuse_lags = true;  ///< Time members that start apart from the lags between starts and ends.
  bool lone_sends = true;  ///< Keep a send out of the network until it meets other traffic.
  bool sweep_ranks = true;  ///< Time ranks of one program as arrays (engine/sweep).
  bool avx2 = true;         ///< Sweep with these instructions, if the processor has them.
  bool avx512 = true;       ///< Likewise.
  bool fold_pairs = true;   ///< Time a symmetric plan by one pair of members of each class.

  friend bool operator==(const FastPaths&, const FastPaths&) = default;
};

struct FastPathName {
  std::string_view name;  ///< For --disable-fast-paths.
  bool FastPaths::* is_on;
};

inline constexpr auto fast_path_names = std::to_array<FastPathName>({
    {"reuse-collectives", &FastPaths::reuse_collectives},
    {"run-ahead", &FastPaths::run_ahead},
    {"skip-periods", &FastPaths::skip_periods},
    {"propagate-rates", &FastPaths::propagate_rates},
    {"fold-ranks", &FastPaths::fold_ranks},
    {"batch-packets", &FastPaths::batch_packets},
    {"reuse-packets", &FastPaths::reuse_packets},
    {"packet-trains", &FastPaths::packet_trains},
    {"bundle-flows", &FastPaths::bundle_flows},
    {"compile-loops", &FastPaths::compile_loops},
    {"solve-rings", &FastPaths::solve_rings},
    {"resume-collectives", &FastPaths::resume_collectives},
    {"steady-shares", &FastPaths::steady_shares},
    {"reuse-lags", &FastPaths::reuse_lags},
    {"lone-sends", &FastPaths::lone_sends},
    {"sweep-ranks", &FastPaths::sweep_ranks},
    {"avx2", &FastPaths::avx2},
    {"avx512", &FastPaths::avx512},
    {"fold-pairs", &FastPaths::fold_pairs},
});

}  // namespace rankcast
