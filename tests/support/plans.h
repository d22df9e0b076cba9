#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "plan/execute.h"
#include "plan/layout.h"
#include "plan/steps.h"

namespace rankcast::plan {

/// A plan in which all members run these lanes.
inline Plan uniform_plan(Collective collective, std::uint32_t members, std::uint32_t chunks,
                         std::vector<std::vector<Step>> lanes) {
  Plan plan{.name = "test", .collective = collective, .members = members, .chunks = chunks};
  Role& role = plan.roles.emplace_back();
  for (std::vector<Step>& steps : lanes) {
    role.lanes.push_back({std::move(steps)});
  }
  return plan;
}

/// Fused, with loops, for either placement.
inline Plan ring_all_reduce(std::uint32_t n) {
  const Expr me = Expr::member();
  const Expr pass = Expr::loop_index();
  const Operand from = connection((me - 1) % n);
  const Operand to = connection((me + 1) % n);
  const Expr passes = std::int64_t{n} - 2;
  Plan plan =
      uniform_plan(Collective::all_reduce, n, n,
                   {{send(input(me), to),
                     loop(passes, {receive_reduce_send(from, input((me - pass - 1) % n), to)}),
                     receive_reduce_copy_send(from, input((me + 1) % n), output((me + 1) % n), to),
                     loop(passes, {receive_send(from, output((me - pass) % n), to)}),
                     receive(from, output((me + 2) % n))}});
  plan.in_place = true;
  return plan;
}

/// Whether the plan ends with the collective's result on random 64-bit numbers. The result is
/// worked out here from the collective's definition. `shard` is the elements in one member's share.
inline bool computes_its_collective(const Plan& plan, std::size_t shard,
                                    std::optional<std::uint64_t> seed, bool in_place) {
  using Numbers = std::vector<std::uint64_t>;
  const std::size_t n = plan.members;
  const Collective kind = plan.collective;
  const bool gathers = kind == Collective::all_gather || kind == Collective::gather;
  const bool scatters = kind == Collective::reduce_scatter || kind == Collective::scatter;
  std::vector<Numbers> in(n, Numbers(gathers ? shard : shard * n));
  std::vector<Numbers> out(n, Numbers(scatters ? shard : shard * n));
  std::vector<HostBuffers> buffers;
  Numbers total(shard * n);
  for (std::size_t m = 0; m < n; ++m) {
    for (std::size_t i = 0; i < in[m].size(); ++i) {
      total[i] += in[m][i] = keyed_random(7, m, i);
    }
    buffers.push_back({reinterpret_cast<const std::byte*>(in[m].data()),
                       reinterpret_cast<std::byte*>(out[m].data())});
  }
  const auto add = [](std::byte* sum, const std::byte* term, std::size_t elements) {
    for (std::size_t at = 0; at < elements * 8; at += 8) {
      std::uint64_t a = 0;
      std::uint64_t b = 0;
      std::memcpy(&a, sum + at, 8);
      std::memcpy(&b, term + at, 8);
      a += b;
      std::memcpy(sum + at, &a, 8);
    }
  };
  try {
    execute(plan, buffers, {8, shard * n, add, seed, in_place});
  } catch (const Error&) {
    return false;
  }
  const auto expected = [&](std::size_t m, std::size_t i) {
    if (gathers || kind == Collective::alltoall) {
      return in[i / shard][(gathers ? 0 : m * shard) + i % shard];
    }
    const bool copies = kind == Collective::broadcast || kind == Collective::scatter;
    return (copies ? in[plan.root] : total)[(scatters ? m * shard : 0) + i];
  };
  for (std::size_t m = 0; m < n; ++m) {
    const bool has_output =
        m == plan.root || (kind != Collective::reduce && kind != Collective::gather);
    for (std::size_t i = 0; has_output && i < out[m].size(); ++i) {
      if (out[m][i] != expected(m, i)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace rankcast::plan
