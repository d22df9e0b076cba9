// Long rings, chains and trees with uneven hops, alone and disturbed, against the reference engine.

#include <gtest/gtest.h>

#include <numeric>

#include "base/random.h"
#include "cluster/shapes.h"
#include "engine/fast/experiment.h"
#include "engine/fast/schedules.h"
#include "support/print.h"

namespace rankcast::test {
namespace {

enum class LoopShape : std::uint8_t { ring, chain, tree };

/// Each channel passes messages from member to member, in a lane of its own.
class LongLoops {
 public:
  LongLoops(Random& random, std::uint32_t members, LoopShape shape)
      : random_(random),
        members_(members),
        shape_(shape),
        channels_(random.chance(0.7) ? 1 : 2),
        lead_(random.chance(0.6) ? 1 : 2),
        slots_(random.chance(0.7) ? 0 : random.between(3, 4)),
        rounds_(random.chance(0.8) ? 1 : 2),
        passes_(random.between(12, 40)),
        blocks_(random.chance(0.85)),
        first_bytes_(random.chance(0.5) ? 1000 : 1300) {}

  /// A slow member of a ring then has messages waiting for long.
  LongLoops& with_long_lead() {
    lead_ = random_.between(2, 8);
    slots_ = slots_ == 0 ? 0 : lead_ + 2;
    passes_ *= 3;
    first_bytes_ = random_.chance(0.9) ? 1000 : first_bytes_;
    return *this;
  }

  plan::Schedule build() {
    schedule_.members = members_;
    schedule_.counters.assign(std::size_t{members_} * channels_, 0);
    schedule_.counters.resize(2 * schedule_.counters.size(), slots_);
    const bool is_limited = (channels_ > 1 || shape_ == LoopShape::tree) && random_.chance(0.8);
    for (std::uint32_t member = 0; member < members_; ++member) {
      for (std::uint32_t channel = 0; channel < channels_; ++channel) {
        schedule_.paths.push_back({.from = member,
                                   .to = next_of(member),
                                   .channel = channel,
                                   .extra_latency = nanoseconds(random_.between(0, 3) * 170),
                                   .rate_limit = is_limited ? Rate(250'000'000) : Rate::max()});
        add_lane(member, channel);
      }
    }
    return schedule_;
  }

 private:
  [[nodiscard]] std::uint32_t next_of(std::uint32_t member) const {
    return shape_ == LoopShape::tree ? member / 2 : (member + 1) % members_;
  }
  [[nodiscard]] bool sends(std::uint32_t member) const {
    return shape_ == LoopShape::ring || member != (shape_ == LoopShape::tree ? 0 : members_ - 1);
  }
  [[nodiscard]] std::uint32_t size() const { return schedule_.ops.size(); }
  [[nodiscard]] std::uint32_t credits_of(std::uint32_t path) const {
    return members_ * channels_ + path;
  }

  void send(std::uint32_t path, std::int64_t bytes = 1000) {
    if (slots_ > 0) {
      add({.kind = plan::OpKind::acquire, .counter = credits_of(path), .amount = 1});
    }
    add({.kind = plan::OpKind::transfer,
         .blocks = blocks_,
         .counter = path,
         .target = path,
         .amount = bytes});
  }

  void receive(std::uint32_t member, std::uint32_t channel) {
    for (std::uint32_t other = 0; other < members_; ++other) {
      if (const std::uint32_t path = other * channels_ + channel;
          sends(other) && next_of(other) == member) {
        add({.kind = plan::OpKind::acquire, .counter = path, .amount = 1});
        if (slots_ > 0) {
          add({.kind = plan::OpKind::signal, .counter = credits_of(path), .amount = 1});
        }
      }
    }
  }

  void add_lane(std::uint32_t member, std::uint32_t channel) {
    const std::uint32_t first = size();
    const std::uint32_t path = member * channels_ + channel;
    const std::int64_t lead = shape_ == LoopShape::ring ? lead_ : 0;
    for (std::int64_t i = 0; i < lead; ++i) {
      send(path, first_bytes_);
    }
    const std::uint32_t body = size();
    receive(member, channel);
    add({.amount = random_.chance(0.9) && blocks_ ? 0 : 1'200'000});
    if (sends(member)) {
      send(path);
    }
    add({.kind = plan::OpKind::repeat, .depth = 1, .target = body, .amount = passes_});
    for (std::int64_t i = 0; i < lead; ++i) {
      receive(member, channel);
    }
    add({.kind = plan::OpKind::repeat, .target = first, .amount = rounds_});
    schedule_.lanes.push_back({member, first, size()});
  }

  void add(const plan::Op& op) { schedule_.ops.push_back(op); }

  Random& random_;
  std::uint32_t members_;
  LoopShape shape_;
  std::uint32_t channels_;
  std::int64_t lead_;  ///< The messages that a member of a ring sends before it receives.
  std::int64_t slots_;
  std::int64_t rounds_;
  std::int64_t passes_;
  bool blocks_;
  std::int64_t first_bytes_;
  plan::Schedule schedule_;
};

Experiment long_loop_experiment(std::uint64_t seed) {
  Random random(seed);
  const auto shape = static_cast<LoopShape>(random.chance(0.5) ? 0 : random.between(1, 2));
  const auto members =
      static_cast<std::uint32_t>(random.between(3, shape == LoopShape::ring ? 26 : 9));
  Experiment experiment(make_switch(members, {gigabytes_per_second(1), nanoseconds(100)}));
  if (random.chance(0.5)) {
    experiment.cluster.links[random.below(members)].bandwidth = Rate(777'000'001);
  }
  if (random.chance(0.3)) {
    experiment.rules.network =
        random.chance(0.5) ? NetworkModel::ideal : NetworkModel::store_forward;
  }
  std::vector<std::uint32_t> ranks(members);
  std::iota(ranks.begin(), ranks.end(), 0);
  const GroupId all = experiment.add_group(ranks);
  const std::int64_t tag = experiment.add_schedule(LongLoops(random, members, shape).build());
  for (const std::uint32_t rank : ranks) {
    experiment.collective(rank, all, tag);
  }
  for (std::int64_t sends = random.between(0, 3); sends > 0; --sends) {
    const auto from = static_cast<std::uint32_t>(random.below(members));
    const Time at = nanoseconds(100 * random.between(0, 400)) + Time(random.between(0, 1));
    experiment.send(from, random.below(members), Bytes(random.between(0, 3000)),
                    {experiment.compute(from, at)});
  }
  return experiment;
}

TEST(LongLoops, AgreeWithTheReferenceThroughEveryShortcut) {
  WorkCounters hits;
  const std::uint64_t seeds = seed_count() / 4;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Experiment experiment = long_loop_experiment(seed);
    const Outcome expected = experiment.run_plain();
    const Outcome fast = experiment.run_fast({}, seed % 2);
    ASSERT_EQ(expected.error, "");
    ASSERT_EQ(difference(expected, fast), "");
    ASSERT_EQ(difference(expected, experiment.run_fast(some_fast_paths(mix_bits(seed) | 3))), "");
    hits.compiled_passes += fast.counters.compiled_passes > 0 ? 1 : 0;
    hits.skipped_passes +=
        fast.counters.skipped_passes > 0 && fast.counters.solved_rings == 0 ? 1 : 0;
    hits.solved_rings += fast.counters.solved_rings > 0 ? 1 : 0;
    hits.resumed_collectives += fast.counters.resumed_collectives > 0 ? 1 : 0;
    hits.disturbed_collectives += fast.counters.disturbed_collectives > 1 ? 1 : 0;
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_GT(hits.compiled_passes, seeds / 20);
  EXPECT_GT(hits.skipped_passes, seeds / 20);
  EXPECT_GT(hits.solved_rings, seeds / 20);
  EXPECT_GT(hits.resumed_collectives, seeds / 20);
  EXPECT_GT(hits.disturbed_collectives, seeds / 20);
}

/// One or two rings on the same GPUs, beside sends that last for many of their messages.
Experiment shared_ring_experiment(std::uint64_t seed) {
  Random random(seed);
  const auto members = static_cast<std::uint32_t>(random.between(2, 7));
  Experiment experiment(make_switch(members, {gigabytes_per_second(1), nanoseconds(100)}));
  experiment.cluster.links[random.below(members)].bandwidth = Rate(777'000'001);
  std::vector<std::uint32_t> ranks(members);
  std::iota(ranks.begin(), ranks.end(), 0);
  for (std::int64_t rings = random.between(1, 2); rings > 0; --rings) {
    random.shuffle(ranks);
    const GroupId all = experiment.add_group(ranks);
    const std::int64_t tag = experiment.add_schedule(
        LongLoops(random, members, LoopShape::ring).with_long_lead().build());
    const Time start = nanoseconds(500 * random.between(0, 40));
    for (const std::uint32_t rank : ranks) {
      experiment.collective(rank, all, tag, {experiment.compute(rank, start)});
    }
  }
  for (std::int64_t sends = random.between(1, 3); sends > 0; --sends) {
    const auto from = static_cast<std::uint32_t>(random.below(members));
    experiment.send(from, random.below(members), Bytes(1000 * random.between(1, 80)),
                    {experiment.compute(from, nanoseconds(500 * random.between(0, 100)))});
  }
  return experiment;
}

TEST(SteadyShares, AgreeWithTheReference) {
  std::uint64_t with_several_stretches = 0;
  const std::uint64_t seeds = seed_count() / 4;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Experiment experiment = shared_ring_experiment(seed);
    const Outcome expected = experiment.run_plain();
    const Outcome fast = experiment.run_fast({}, seed % 2);
    ASSERT_EQ(expected.error, "");
    ASSERT_EQ(difference(expected, fast), "");
    ASSERT_EQ(difference(expected, experiment.run_fast(some_fast_paths(mix_bits(seed) | 3))), "");
    with_several_stretches += fast.counters.steady_stretches > 1 ? 1 : 0;
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_GT(with_several_stretches, seeds / 20);
}

TEST(SteadyShares, AStreamBesideALongSendHasFewEvents) {
  // Both get half of the link until the stream's 10 MB have left, after 20 ms. The send then has
  // 5 MB left, and the whole link.
  Experiment experiment(make_full(2, {gigabytes_per_second(1), Time()}));
  plan::Schedule stream{.members = 2, .lanes = {{0, 0, 2}}, .paths = {{.from = 0, .to = 1}}};
  stream.ops = {{.kind = plan::OpKind::transfer, .blocks = true, .amount = 1000},
                {.kind = plan::OpKind::repeat, .amount = 10'000}};
  const GroupId both = experiment.add_group({0, 1});
  const std::int64_t tag = experiment.add_schedule(stream);
  const NodeRef call = experiment.collective(0, both, tag);
  experiment.collective(1, both, tag);
  const NodeRef send = experiment.send(0, 1, Bytes(15'000'000));
  const Outcome outcome = experiment.run();
  EXPECT_EQ(outcome.end(call), nanoseconds(20'000'000));
  EXPECT_EQ(outcome.end(send), nanoseconds(25'000'000));
  EXPECT_LT(outcome.counters.transfers, 20);
}

TEST(LongLoops, ADisturbedRingSendsFewMessagesOneByOne) {
  // A step is 1000 ns on the wire and 100 ns of latency. The send shares the first link for 600 ns
  // of step 5000, which therefore ends 300 ns late on one member, and then on each next one.
  Experiment experiment(make_ring(4, {gigabytes_per_second(1), nanoseconds(100)}));
  const GroupId all = experiment.add_group({0, 1, 2, 3});
  const std::int64_t ring = experiment.add_schedule(ring_schedule(4, 10'000, Bytes(1000)));
  std::array<NodeRef, 4> calls;
  for (std::uint32_t rank = 0; rank < 4; ++rank) {
    calls.at(rank) = experiment.collective(rank, all, ring);
  }
  experiment.send(0, 1, Bytes(300), {experiment.compute(0, nanoseconds(1100) * 5000)});
  const Outcome outcome = experiment.run_fast();
  EXPECT_EQ(outcome.end(calls[0]), nanoseconds(1100) * 10'000 + nanoseconds(300));
  EXPECT_EQ(outcome.counters.resumed_collectives, 1);
  EXPECT_LT(outcome.counters.transfers, 20);
}

TEST(LongLoops, AgreeWhenMembersStartApartAgainAndAgain) {
  std::uint64_t lagged = 0;
  for (std::uint64_t seed = 0; seed < seed_count() / 8; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    Experiment experiment(make_switch(3, {gigabytes_per_second(1), nanoseconds(100)}));
    experiment.rules = {.network = NetworkModel::ideal,
                        .one_communication_slot = true,
                        .rendezvous = false,
                        .whole_nanoseconds = random.chance(0.5)};
    const GroupId all = experiment.add_group({0, 1, 2});
    const std::int64_t tag = experiment.add_schedule(random_schedule(random, 3, false));
    for (std::uint32_t rank = 0; rank < 3; ++rank) {
      std::vector<NodeRef> last;
      for (int call = 0; call < 7; ++call) {
        last = {experiment.compute(rank, nanoseconds(random.between(0, 9000)), last)};
        last = {experiment.collective(rank, all, tag, last)};
      }
    }
    lagged += experiment.run().counters.lagged_collectives > 0 ? 1 : 0;
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_GT(lagged, seed_count() / 40);
}

TEST(LongLoops, ALoopRoundAllOfAnEvenRingIsRunOnce) {
  for (const NetworkModel model : {NetworkModel::flow, NetworkModel::store_forward}) {
    Experiment experiment(make_ring(4, {gigabytes_per_second(1), nanoseconds(100)}));
    experiment.rules.network = model;
    const GroupId all = experiment.add_group({0, 1, 2, 3});
    const std::int64_t ring = experiment.add_schedule(ring_schedule(4, 3, Bytes(1000)));
    NodeRef call;
    for (std::uint32_t rank = 0; rank < 4; ++rank) {
      call = experiment.collective(rank, all, ring);
    }
    const Outcome outcome = experiment.run();
    EXPECT_EQ(outcome.end(call), nanoseconds(3300));
    EXPECT_EQ(outcome.counters.skipped_passes, 4 * 2);
  }
}

TEST(RateLimits, LeaveTheRestOfALinkToOtherTransfers) {
  // The limited transfer takes 0.25 GB/s throughout, so the send gets 0.75 GB/s.
  Experiment experiment(make_full(2, {gigabytes_per_second(1), Time()}));
  plan::Schedule limited = ring_schedule(2, 1, Bytes(1000));
  limited.paths[0].rate_limit = Rate(250'000'000);
  const GroupId both = experiment.add_group({0, 1});
  const std::int64_t tag = experiment.add_schedule(limited);
  const NodeRef call = experiment.collective(0, both, tag);
  experiment.collective(1, both, tag);
  const NodeRef send = experiment.send(0, 1, Bytes(1500));
  const Outcome outcome = experiment.run();
  EXPECT_EQ(outcome.end(send), nanoseconds(2000));
  EXPECT_EQ(outcome.end(call), nanoseconds(4000));
}

}  // namespace
}  // namespace rankcast::test
