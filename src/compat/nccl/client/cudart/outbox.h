#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "compat/nccl/protocol/protocol.h"

namespace rankcast::cudart {

/// Answers those requests of a capture whose replies are known, and keeps the ones that the
/// simulator must still hear of. A step makes tens of thousands, and a reply to each would cost two
/// switches between processes.
class Outbox {
 public:
  void add(const wire::OperatorRun& run);
  /// Nothing if the simulator has to be asked.
  std::optional<wire::Reply> answer(const wire::Request& request, std::string_view payload);
  void learn(const wire::Request& request, const wire::Reply& reply);
  /// The requests that it has kept, as they go on a connection. None of them gets a reply.
  std::string take();

 private:
  /// An event whose work has not ended.
  struct Pending {
    std::uint64_t waits = 0;  ///< The counts when that was last known.
    std::uint64_t kept = 0;
    int questions = 0;  ///< Since anything was kept.
  };

  void keep(wire::Request request, std::string_view payload);
  void keep_runs();
  bool is_still_pending(const wire::Request& request);

  std::string bytes_;
  std::vector<wire::OperatorRun> runs_;
  std::uint64_t kept_ = 0;
  std::uint64_t waits_ = 0;  ///< Of the host, which are the only way for work to end.
  std::int64_t last_event_ = 0;
  std::unordered_map<std::uint64_t, Pending> pending_;
  std::optional<wire::Reply> gpu_;
};

}  // namespace rankcast::cudart
