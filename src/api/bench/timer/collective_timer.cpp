#include "api/bench/timer/collective_timer.h"

#include "plan/schedule.h"

namespace rankcast {

std::shared_ptr<const Program> lone_collective(Collective collective, Bytes whole_buffer,
                                               std::uint32_t ranks, std::uint32_t root) {
  const std::int64_t shards = rankcast::whole_buffer(collective, Bytes(1), ranks).count();
  auto program = std::make_shared<Program>();
  program->append({.name = std::string(name_of(collective)),
                   .kind = NodeKind::collective,
                   .bytes = Bytes(divide_rounding_up(whole_buffer.count(), shards)),
                   .collective = collective,
                   .root = root});
  return program;
}

void CollectiveTimer::on_collective_start(const CollectiveStart& event) {
  start_ = event.time;
  algorithm = event.schedule != nullptr ? event.schedule->algorithm : "";
  blocks = event.schedule != nullptr ? event.schedule->blocks : 0;
  loads.assign(event.loads.begin(), event.loads.end());
}

}  // namespace rankcast
