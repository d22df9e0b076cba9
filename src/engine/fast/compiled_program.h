#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "engine/contract/rules.h"
#include "workload/costs/rank_program.h"

namespace rankcast::engine {

inline constexpr std::uint32_t none = 0xffff'ffff;

enum class Queue : std::uint8_t { cpu, compute, communication, unqueued };

struct CompiledNode {
  std::uint64_t id = 0;
  std::uint32_t first_successor = 0;
  std::uint32_t end_successor = 0;
  /// A collective's group slot, or the index of a send's or receive's mailbox.
  std::uint32_t sequence = 0;
  std::uint32_t position = 0;  ///< In that sequence, by node id.
  std::int32_t priority = 0;
  NodeKind kind = NodeKind::compute;
  Queue queue = Queue::unqueued;
  bool on_cpu = false;
};

struct Successor {
  std::uint32_t node = 0;
  std::uint32_t join = none;  ///< Only a node with several dependencies needs a counter.
};

/// The sends to one peer with one tag, or the receives from it.
struct Mailbox {
  std::uint32_t peer_slot = 0;
  std::int64_t tag = 0;
  bool sends = false;
  std::uint32_t length = 0;
};

/// A program in the form that the engine walks, with stream order turned into edges.
struct CompiledProgram {
  std::shared_ptr<const Program> source;
  std::vector<CompiledNode> nodes;
  std::vector<Successor> successors;
  std::vector<std::uint32_t> join_counts;
  std::vector<std::uint32_t> roots;
  std::vector<std::uint32_t> collectives_in_slot;
  std::vector<Mailbox> mailboxes;
};

/// Compiles each program once for all the ranks that share it.
class ProgramCompiler {
 public:
  explicit ProgramCompiler(const Rules& rules) : rules_(rules) {}

  const CompiledProgram& compile(const RankProgram& rank_program);

 private:
  /// For each slot, the first slot with the same group or peer: those number their nodes together.
  using Aliases = std::vector<std::uint32_t>;

  Rules rules_;
  std::map<std::tuple<const Program*, Aliases, Aliases>, CompiledProgram> compiled_;
};

}  // namespace rankcast::engine
