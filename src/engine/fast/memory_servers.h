#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <queue>
#include <tuple>
#include <vector>

#include "engine/fast/context.h"

namespace rankcast::engine {

/// Remote memory.
class MemoryServers {
 public:
  explicit MemoryServers(Context& context);

  void request(NodeRef ref);
  /// Free servers take their next request. Returns whether any did.
  bool choose();
  void end(NodeRef ref);

 private:
  using Request = std::tuple<Time, Rank, RankProgramId, std::uint32_t>;
  struct Server {
    bool busy = false;
    std::priority_queue<Request, std::vector<Request>, std::greater<>> line;
  };

  [[nodiscard]] bool queues() const;
  [[nodiscard]] std::uint32_t server_of(NodeRef ref) const;
  void serve(NodeRef ref);

  Context& context_;
  CrossingTimer timer_;
  std::map<std::uint32_t, Server> servers_;
  std::vector<std::uint32_t> choosing_;
};

}  // namespace rankcast::engine
