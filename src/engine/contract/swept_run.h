#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/contract/observer.h"
#include "engine/contract/time_blocks.h"

namespace rankcast {

/// A collective of a group, planned and timed with nothing else on its links.
struct TimedCall {
  std::shared_ptr<const plan::Schedule> schedule;
  std::span<const Time> ends;  ///< By member, from the common start.
  std::span<const LinkLoad> loads;
};

inline constexpr std::uint32_t replayed_call = 0xffff'ffff;

/// Ranks of one program that are swept side by side: a group that has its links to itself, or else
/// one rank. That group's collectives have no events.
struct Cell {
  std::span<const Rank> ranks;
  GroupId group;  ///< Not valid for a lone rank.
  std::span<const TimedCall> calls;
  std::size_t first_column = 0;  ///< In CellTimes.
};

/// A program's nodes as the rows of CellTimes.
struct SweptRows {
  struct Row {
    const Node* node = nullptr;
    NodeKind kind = NodeKind::compute;  ///< Copied from the node, to save a cache miss.
    bool on_cpu = false;
  };
  struct CellCollective {
    std::uint32_t row = 0;
    std::uint32_t call = replayed_call;  ///< In Cell::calls.
  };
  struct Send {
    std::uint32_t row = 0;
    std::uint32_t slot = 0;
    Bytes bytes;
    bool is_replayed = false;
  };

  std::vector<Row> rows;                    ///< Each comes after those that it waits for.
  std::vector<CellCollective> collectives;  ///< Those of the cell's own group.
  std::vector<Send> sends;
};

/// The times of all nodes of some cells that run one program, with a column for each rank. Cells
/// whose times are equal share their columns, and follow one another.
struct CellTimes {
  [[nodiscard]] std::size_t column(const Cell& cell, std::size_t place) const {
    return cell.first_column + place * column_step;
  }

  const SweptRun& run;
  const SweptRows& program;
  std::span<const Cell> cells;
  std::size_t columns = 0;
  std::size_t column_step = 1;
  // By row x columns + column. A node that waits for no peer is reached when it starts.
  std::span<const Time> reached;
  std::span<const Time> start;
  std::span<const Time> end;
  std::span<const Time> finish;  ///< By column.
  VectorInstructions instructions = VectorInstructions::portable;
};

struct RankNode {
  Rank rank;
  std::uint32_t index = 0;  ///< In the rank's program.
};

struct SweptNode {
  const Node* node = nullptr;
  Time reached;
  Time start;
  Time end;
  GroupId group;                             ///< Of a collective.
  const plan::Schedule* schedule = nullptr;  ///< Likewise; null if replayed.
  /// A collective's number within its group, or the index of a message's send in its program.
  std::uint32_t pairing = 0;
};

/// A swept run that has ended. It keeps few times, and works out others when they are asked for.
/// It may be kept as long as the run's cluster, groups and rank programs.
class SweptRun {
 public:
  virtual ~SweptRun() = default;

  [[nodiscard]] virtual Time finish() const = 0;
  virtual SweptNode node(RankNode which) = 0;
  /// Those of the rank's simulated sends to the peer in a slot, as in MessageEvent.
  [[nodiscard]] virtual std::span<const LinkId> links_to_peer(Rank rank,
                                                              std::uint32_t slot) const = 0;

  // Where ranks of one program tie, these two name only the first of them.

  /// The nodes that end at finish().
  [[nodiscard]] virtual std::vector<RankNode> last_nodes() const = 0;
  /// Returns when the work that ends the node began, which for a receive may be when its message
  /// was sent. Replaces `causes` with the nodes that it waited for and that ended just then.
  virtual Time causes_of(RankNode which, std::vector<RankNode>& causes) = 0;
};

}  // namespace rankcast
