#include "workload/costs/costs.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/print.h"

namespace rankcast {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Costs : public testing::Test {
 protected:
  Costs() {
    cluster.gpus.resize(2);
    workload.ranks.assign(2, {.program = program, .source = "w.et"});
  }

  void add(Node node) {
    node.id = program->nodes.size();
    program->append(std::move(node));
  }
  std::vector<RankProgram> rank_programs() {
    return make_rank_programs(workload, cluster, options, warnings);
  }
  std::vector<Time> costs() { return *rank_programs()[0].costs; }

  std::shared_ptr<Program> program = std::make_shared<Program>();
  Workload workload;
  Cluster cluster;
  /// One FLOP takes 1 ps, and one byte 1 ns.
  CostOptions options{.gpu = {.peak_flops = 1e12, .memory_bandwidth = gigabytes_per_second(1)}};
  Warnings warnings;
};

TEST_F(Costs, RooflineIsTheSlowerOfArithmeticAndMemory) {
  add({.bytes = Bytes(1), .flops = 5000});
  add({.bytes = Bytes(7), .flops = 5000});
  add({.bytes = Bytes(0), .flops = 0});
  // 2 x 4,000^3 x 3 FLOPs outlast 3 x (3 x 4,000^2 x 2) bytes.
  add({.gemm = Gemm{.m = 4000, .n = 4000, .k = 4000, .batch = 3}});
  // (2 x 4 + 4 x 3) x 2 bytes in and 2 x 3 x 4 bytes out outlast 48 FLOPs.
  add({.gemm = Gemm{.m = 2, .n = 3, .k = 4, .output = NumberType::fp32}});
  EXPECT_THAT(costs(), ElementsAre(nanoseconds(5), nanoseconds(7), Time(), milliseconds(384),
                                   nanoseconds(64)));
  EXPECT_THAT(warnings.messages(), IsEmpty());
}

TEST_F(Costs, RooflineReplacesRecordedTimesOnlyOnRequestAndOnTheGpu) {
  add({.recorded = Time(9), .flops = 4});
  add({.on_cpu = true, .recorded = Time(9), .flops = 4});
  add({.recorded = Time(9)});
  EXPECT_THAT(costs(), ElementsAre(Time(9), Time(9), Time(9)));
  options.prefer_roofline = true;
  EXPECT_THAT(costs(), ElementsAre(Time(4), Time(9), Time(9)));
  EXPECT_THAT(warnings.messages(), ElementsAre(HasSubstr("2 compute nodes (such as node 2)")));
}

TEST_F(Costs, CpuWorkAtTheGpusSpeedIsStated) {
  add({.on_cpu = true, .flops = 0});
  add({.on_cpu = true, .flops = 4});
  EXPECT_THAT(costs(), ElementsAre(Time(), Time(4)));
  EXPECT_THAT(warnings.messages(), ElementsAre(HasSubstr("2 CPU nodes (such as node 1)")));
}

TEST_F(Costs, AssumptionsAreStated) {
  add({});
  add({.flops = 989e6});
  options.gpu = {};
  EXPECT_THAT(costs(), ElementsAre(Time(), microseconds(1)));
  EXPECT_THAT(warnings.messages(), ElementsAre(HasSubstr("no time"), HasSubstr("989 TFLOP/s")));
}

TEST_F(Costs, CommunicationIsReplayedOnRequestOrWithoutASize) {
  add({.kind = NodeKind::collective, .recorded = Time(10), .bytes = Bytes(1)});
  add({.kind = NodeKind::send, .recorded = Time(20)});
  add({.kind = NodeKind::collective, .bytes = Bytes(1)});
  EXPECT_THAT(costs(), ElementsAre(no_time, Time(20), no_time));
  options.replay = true;
  options.comm_scale = 1.5;
  EXPECT_THAT(costs(), ElementsAre(Time(15), Time(30), no_time));
  EXPECT_THAT(warnings.messages(),
              ElementsAre(HasSubstr("no size"), HasSubstr("no recorded time")));
}

TEST_F(Costs, MemoryNodesNeedRemoteMemory) {
  add({.name = "load", .kind = NodeKind::memory_load, .bytes = Bytes(8)});
  EXPECT_THAT(test::error_of([&] { rank_programs(); }),
              AllOf(HasSubstr("w.et: node 0 'load'"), HasSubstr("--remote-memory")));
  options.has_remote_memory = true;
  EXPECT_THAT(costs(), ElementsAre(no_time));
}

TEST_F(Costs, RanksShareCostsUnlessTheirFiguresDiffer) {
  add({.recorded = Time(9)});
  cluster.gpus[1].speed = 0.5;
  options.compute_scale = 3;
  const std::vector<RankProgram> shared = rank_programs();
  EXPECT_EQ(shared[0].costs, shared[1].costs);
  EXPECT_EQ(shared[0].compute_scale, 3);
  EXPECT_EQ(shared[1].compute_scale, 6);
  workload.ranks[1].recorded = std::make_shared<std::vector<Time>>(1, Time(11));
  EXPECT_THAT(*rank_programs()[1].costs, ElementsAre(Time(11)));
}

TEST_F(Costs, AnEndlessNodeIsRefused) {
  add({.flops = 1e30});
  EXPECT_THAT(test::error_of([&] { rank_programs(); }), HasSubstr("26 days"));
}

}  // namespace
}  // namespace rankcast
