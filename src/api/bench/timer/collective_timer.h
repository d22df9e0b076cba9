#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/contract/observer.h"
#include "workload/program.h"

namespace rankcast {

/// A program of one collective. A buffer that does not divide into shards is rounded up.
std::shared_ptr<const Program> lone_collective(Collective collective, Bytes whole_buffer,
                                               std::uint32_t ranks, std::uint32_t root = 0);

/// Keeps what is known of the latest collective of a run.
class CollectiveTimer final : public Observer {
 public:
  void on_collective_start(const CollectiveStart& event) override;
  void on_collective_end(const CollectiveEnd& event) override { time = event.time - start_; }

  std::string algorithm;
  std::uint32_t blocks = 0;
  Time time;
  std::vector<LinkLoad> loads;

 private:
  Time start_;
};

}  // namespace rankcast
