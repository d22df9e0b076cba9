#include "workload/validate.h"

#include <gmock/gmock.h>

#include "workload/replicate.h"

namespace rankcast {
namespace {

using testing::HasSubstr;

std::shared_ptr<const Program> program_of(std::vector<Node> nodes) {
  auto program = std::make_shared<Program>();
  for (Node& node : nodes) {
    node.id = program->nodes.size();
    program->append(node);
  }
  return program;
}

Node transfer(NodeKind kind, std::int64_t bytes, std::uint32_t slot) {
  return {.kind = kind, .bytes = Bytes(bytes), .slot = slot};
}

std::vector<Error> problems_of(const Workload& workload) {
  Warnings warnings;
  return find_problems(workload, warnings, 10);
}

TEST(Validate, TwoSlotsThatNameOneGroupPairUpInIdOrder) {
  constexpr NodeKind kind = NodeKind::collective;
  Workload workload{.groups = {{"g", {Rank(0), Rank(1)}}}};
  workload.ranks = {
      {program_of({transfer(kind, 1, 1), transfer(kind, 2, 0)}), {GroupId(0), GroupId(0)}},
      {program_of({transfer(kind, 1, 0), transfer(kind, 2, 0)}), {GroupId(0)}}};
  EXPECT_TRUE(problems_of(workload).empty());
  workload.ranks[1].program = program_of({transfer(kind, 2, 0), transfer(kind, 1, 0)});
  ASSERT_EQ(problems_of(workload).size(), 1);
  EXPECT_THAT(problems_of(workload)[0].what(),
              HasSubstr("ranks 0 and 1 disagree on collective number 1"));
}

TEST(Validate, FindsTheOneWrongPeerAmongRanksThatShareAProgram) {
  Workload workload{
      .ranks = {{program_of({transfer(NodeKind::send, 8, 0), transfer(NodeKind::receive, 8, 1)}),
                 {},
                 {Rank(1), Rank(999)}}}};
  replicate_rank(workload, Rank(0), 1000);
  EXPECT_TRUE(problems_of(workload).empty());
  workload.ranks[500].peers[0] = Rank(502);
  ASSERT_EQ(problems_of(workload).size(), 1);
  EXPECT_THAT(problems_of(workload)[0].what(),
              HasSubstr("rank 501 waits for a message that rank 500 never sends"));
}

}  // namespace
}  // namespace rankcast
