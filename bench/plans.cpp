// Measures reading, proving and lowering large plans, in CPU time.
// Usage: plans_bench [RING.xml]   where the file, if named, receives the 128-rank ring.

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <numeric>

#include "../tests/support/plans.h"
#include "base/io/output_file.h"
#include "base/table.h"
#include "base/text.h"
#include "plan/formats/msccl/export.h"
#include "plan/lower.h"

namespace rankcast::plan {
namespace {

/// Every chunk travels along binomial trees, with a lane for each end of each connection, as in a
/// synthesized plan. With `reduces`, the mirror image runs first.
Plan forest(std::uint32_t dimensions, bool reduces) {
  const std::int64_t members = std::int64_t{1} << dimensions;
  const Expr me = Expr::member();
  std::vector<std::vector<Step>> lanes(2 * dimensions);
  // By chunk, as its distance from the member: the last step that wrote it.
  std::vector<std::vector<Dependency>> written(members);
  const auto exchange = [&](std::uint32_t dimension, bool inward) {
    const std::int64_t span = std::int64_t{1} << dimension;
    const Operand peer = connection(me ^ span);
    std::vector<Step>& sends = lanes[2 * dimension];
    std::vector<Step>& receives = lanes[2 * dimension + 1];
    for (std::int64_t near = 0; near < span; ++near) {
      const std::int64_t sent = inward ? near + span : near;
      const Operand target = output(me ^ (sent ^ span));
      sends.emplace_back(send(output(me ^ sent), peer)).after = written[sent];
      receives.push_back(inward ? receive_reduce(peer, target, target) : receive(peer, target));
      receives.back().after = inward ? written[near] : std::vector<Dependency>();
      written[sent ^ span] = {{2 * dimension + 1, std::ssize(receives) - 1}};
    }
  };
  for (std::uint32_t dimension = dimensions; reduces && dimension-- > 0;) {
    exchange(dimension, true);
  }
  for (std::uint32_t dimension = 0; dimension < dimensions; ++dimension) {
    exchange(dimension, false);
  }
  Plan plan = uniform_plan(reduces ? Collective::all_reduce : Collective::all_gather, members,
                           members, std::move(lanes));
  plan.in_place = true;
  plan.out_of_place = false;
  return plan;
}

Plan pairwise_exchange(std::uint32_t members) {
  const Expr to = (Expr::member() + Expr::loop_index() + 1) % members;
  const Expr from = (Expr::member() - Expr::loop_index() - 1) % members;
  return uniform_plan(Collective::alltoall, members, members,
                      {{loop(members - 1, {send(input(to), connection(to)),
                                           receive(connection(from), output(from))})}});
}

std::size_t proved_steps(const Plan& plan) {
  const Verdict verdict = verify(plan);
  if (!verdict.correct()) {
    report_wrong(plan.name, verdict.describe(), "");
  }
  return verdict.steps;
}

/// The least of three runs. `work` returns how many steps or ops it handled.
template <typename Work>
void add_row(Table& table, const char* label, const Work& work) {
  double seconds = 1e9;
  std::size_t units = 0;
  for (int run = 0; run < 3; ++run) {
    const std::clock_t start = std::clock();
    units = work();
    seconds = std::min(seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  table.add({label, counted(units, ""), fmt::format("{:.3f}", seconds),
             fmt::format("{:.0f}", seconds * 1e9 / units)});
}

void run_benchmarks(const char* ring_path) {
  Plan ring = ring_all_reduce(128);
  ring.out_of_place = false;
  const std::string xml = to_xml(msccl::export_plan(ring, std::nullopt));
  if (ring_path != nullptr) {
    write_file(ring_path, xml);
  }
  Table table("lrrr");
  table.add({"task", "steps or ops", "CPU s", "ns each"});
  add_row(table, "read and prove: ring all-reduce XML, 128 ranks",
          [&] { return proved_steps(to_plan(msccl::parse_xml(xml, "ring")).plan); });
  add_row(table, "prove: all-gather forest, 1,024 ranks",
          [] { return proved_steps(forest(10, false)); });
  add_row(table, "prove: all-reduce forest, 1,024 ranks",
          [] { return proved_steps(forest(10, true)); });
  add_row(table, "lower: ring all-reduce, 100,000 ranks",
          [] { return lower(ring_all_reduce(100'000), gibibytes(1)).ops.size(); });
  add_row(table, "lower: all-to-all, 2,048 ranks",
          [] { return lower(pairwise_exchange(2048), gibibytes(1)).ops.size(); });
  fmt::print("{}", table.text());
}

}  // namespace
}  // namespace rankcast::plan

int main(int count, char** arguments) {
  rankcast::plan::run_benchmarks(count > 1 ? arguments[1] : nullptr);
}
