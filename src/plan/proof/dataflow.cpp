#include "plan/proof/dataflow.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/huge_pages.h"
#include "base/text.h"

namespace rankcast::plan {
namespace {

struct OutputCell {
  std::uint32_t member;
  std::int64_t index;
};

/// Nothing where the collective leaves the output undefined. `shard` is in cells.
std::optional<Expected> expected_in(OutputCell at, Collective collective, std::uint32_t root,
                                    std::uint32_t members, std::int64_t shard) {
  if ((collective == Collective::reduce || collective == Collective::gather) && at.member != root) {
    return std::nullopt;
  }
  switch (collective) {
    case Collective::all_reduce:
    case Collective::reduce:
      return Expected{at.index};
    case Collective::all_gather:
    case Collective::gather:
      return Expected{at.index % shard, at.index / shard};
    case Collective::reduce_scatter:
      return Expected{at.member * shard + at.index};
    case Collective::scatter:
      return Expected{at.member * shard + at.index, root};
    case Collective::alltoall:
      return Expected{at.member * shard + at.index % shard, at.index / shard};
    case Collective::broadcast:
      return Expected{at.index, root};
    case Collective::sendrecv:
      return Expected{at.index, (at.member + members - 1) % members};
    default:
      return std::nullopt;
  }
}

}  // namespace

Dataflow::Dataflow(const StepRelations& links, const MemoryMap& map,
                   std::span<const std::uint32_t> order, Faults& faults)
    : links_(links),
      flat_(links.flat()),
      map_(map),
      has_ports_(std::ranges::count(flat_.addresses, Place::port, &Address::place) > 0),
      values_(flat_.plan->members, map.layout().input_chunks() * flat_.scale.chunk,
              flat_.scale.chunk),
      holds_packets_(map.size()),
      first_writer_(flat_.plan->needs_fences ? map.size() : 0, nobody),
      first_sent_(flat_.steps.size()) {
  reserve_large(cells_, map.size());
  cells_.resize(map.size());
  const std::int64_t input_cells = map.layout().input_chunks() * flat_.scale.chunk;
  for (std::uint32_t member = 0; member < flat_.plan->members; ++member) {
    const std::int64_t start = map.position(member, {Buffer::input});
    for (std::int64_t cell = 0; cell < input_cells; ++cell) {
      cells_[start + cell].token = values_.input(member, cell);
    }
  }
  reserve_large(reads_, flat_.steps.size());
  values_.reserve(flat_.steps.size());
  for (std::size_t next = 0; next < order.size(); ++next) {
    if (constexpr std::size_t lead = 8; next + 2 * lead < order.size()) {
      __builtin_prefetch(&flat_.steps[order[next + 2 * lead]]);
      __builtin_prefetch(flat_.operands(flat_.steps[order[next + lead]]).data());
    }
    const std::uint32_t index = order[next];
    if (flat_.steps[index].kind == StepKind::move) {
      run_move(index, faults);
    }
  }
}

void Dataflow::gather(const FlatStep& step, Extent extent) {
  const std::int64_t length = extent.end - extent.begin;
  results_.resize(length);
  int terms = 0;
  const auto add_term = [&](const auto& token_at) {
    for (std::int64_t i = 0; i < length; ++i) {
      results_[i] = terms == 0 ? token_at(i) : values_.sum(results_[i], token_at(i));
    }
    ++terms;
  };
  for (const Address& source : flat_.sources(step)) {
    if (source.place == Place::connection) {
      const std::int64_t first = first_sent_[links_.sender_of(source)];
      add_term([&](std::int64_t i) { return sent_[first + i]; });
    }
    for (const std::uint32_t holder : flat_.holders(source)) {
      const std::int64_t first = map_.position(step, extent, source, holder);
      add_term([&](std::int64_t i) { return cells_[first + i].token; });
    }
  }
  if (terms == 1) {
    std::ranges::transform(results_, results_.begin(),
                           [&](auto token) { return values_.copy(token); });
  }
}

void Dataflow::run_move(std::uint32_t index, Faults& faults) {
  const FlatStep& step = flat_.steps[index];
  const Extent extent = flat_.extent(step);
  gather(step, extent);
  for (const Address& source : flat_.sources(step)) {
    for (const std::uint32_t holder : flat_.holders(source)) {
      const std::int64_t first = map_.position(step, extent, source, holder);
      for (std::size_t i = 0; i < results_.size(); ++i) {
        read(index, first + i, results_[i]);
      }
    }
  }
  first_sent_[index] = sent_.size();
  for (const Address& destination : flat_.destinations(step)) {
    if (destination.place == Place::connection && first_sent_[index] == sent_.size()) {
      sent_.insert(sent_.end(), results_.begin(), results_.end());
    }
    for (const std::uint32_t holder : flat_.holders(destination)) {
      if (flat_.rewrites_source(step, destination, holder)) {
        continue;
      }
      const std::int64_t first = map_.position(step, extent, destination, holder);
      for (std::size_t i = 0; i < results_.size(); ++i) {
        if (destination.packets && step.pass == 0) {
          write_packets(index, first + i, faults);
        }
        write(index, first + i, results_[i], faults);
      }
    }
  }
}

void Dataflow::read(std::uint32_t index, std::uint32_t cell, Values::Token made) {
  Cell& state = cells_[cell];
  if (state.writer != nobody) {
    note({state.writer, index, cell});
  }
  // A lane's later read stands for its earlier ones.
  if (state.last_read != nobody && !has_ports_ &&
      flat_.steps[reads_[state.last_read].step].lane == flat_.steps[index].lane) {
    reads_[state.last_read].step = index;
    reads_[state.last_read].made = made;
    return;
  }
  reads_.push_back({index, made, state.last_read});
  state.last_read = reads_.size() - 1;
}

void Dataflow::write(std::uint32_t index, std::uint32_t cell, Values::Token token, Faults& faults) {
  Cell& state = cells_[cell];
  // Any read since the last write is itself held to follow that write.
  if (state.last_read == nobody && state.writer != nobody) {
    note({state.writer, index, cell});
  }
  for (std::uint32_t at = state.last_read; at != nobody; at = reads_[at].previous) {
    const Read& earlier = reads_[at];
    if (earlier.step == index && earlier.made != token && faults.wants(FaultKind::race)) {
      faults.add(FaultKind::race, fmt::format("{} reads and writes ranges that partly overlap",
                                              flat_.describe(index)));
    }
    note({earlier.step, index, cell, earlier.made, token});
  }
  if (state.writer == nobody && !first_writer_.empty()) {
    first_writer_[cell] = index;
  }
  state = {token, index};
}

void Dataflow::write_packets(std::uint32_t index, std::uint32_t cell, Faults& faults) {
  if (holds_packets_[cell] && faults.wants(FaultKind::race)) {
    faults.add(
        FaultKind::race,
        fmt::format("{} and {} both write packets to {}, and a reader cannot tell them apart",
                    flat_.describe(cells_[cell].writer), flat_.describe(index),
                    map_.describe(cell)));
  }
  holds_packets_[cell] = true;
}

void Dataflow::note(const Conflict& conflict) {
  // The usual case is settled without reading the earlier step, which is far off in memory.
  if (!has_ports_ && std::ranges::count(flat_.awaited(conflict.later), conflict.earlier) > 0) {
    return;
  }
  const FlatStep& earlier = flat_.steps[conflict.earlier];
  const FlatStep& later = flat_.steps[conflict.later];
  if (conflict.earlier == conflict.later ||
      (!conflicts_.empty() && conflicts_.back().earlier == conflict.earlier &&
       conflicts_.back().later == conflict.later &&
       conflicts_.back().earlier_writes() == conflict.earlier_writes())) {
    return;
  }
  if (!has_ports_ || (!flat_.port_of(earlier) && !flat_.port_of(later))) {
    const auto covers = [&](std::uint32_t awaited) {
      return awaited >= conflict.earlier && awaited < flat_.lanes[earlier.lane].end;
    };
    if (earlier.lane == later.lane || std::ranges::any_of(flat_.awaited(conflict.later), covers)) {
      return;
    }
  }
  conflicts_.push_back(conflict);
}

std::vector<Conflict> Dataflow::conflicts_between_calls() const {
  std::vector<Conflict> conflicts;
  for (std::uint32_t member = 0; member < flat_.plan->members; ++member) {
    const std::uint32_t start = map_.position(member, {Buffer::scratch});
    const std::uint32_t end = start + flat_.plan->role(member).scratch_chunks * flat_.scale.chunk;
    for (std::uint32_t cell = start; cell < end; ++cell) {
      const Cell& state = cells_[cell];
      if (state.writer == nobody) {
        continue;
      }
      if (state.last_read == nobody) {
        conflicts.push_back({state.writer, first_writer_[cell], cell});
      }
      for (std::uint32_t at = state.last_read; at != nobody; at = reads_[at].previous) {
        conflicts.push_back({reads_[at].step, first_writer_[cell], cell, reads_[at].made});
      }
    }
  }
  return conflicts;
}

std::vector<RemoteResult> Dataflow::remote_results() const {
  std::vector<RemoteResult> results;
  const std::int64_t output_cells = map_.layout().output_chunks() * flat_.scale.chunk;
  for (std::uint32_t member = 0; member < flat_.plan->members; ++member) {
    const std::uint32_t start = map_.position(member, {Buffer::output});
    for (std::uint32_t cell = start; cell < start + output_cells; ++cell) {
      const std::uint32_t writer = cells_[cell].writer;
      if (writer != nobody && flat_.member_of(flat_.steps[writer]) != member &&
          (cell == start || cells_[cell - 1].writer != writer)) {
        results.push_back({writer, member, cell});
      }
    }
  }
  return results;
}

std::optional<std::uint32_t> Dataflow::input_writer() const {
  const std::int64_t input_cells = map_.layout().input_chunks() * flat_.scale.chunk;
  for (std::uint32_t member = 0; member < flat_.plan->members; ++member) {
    const std::int64_t start = map_.position(member, {Buffer::input});
    for (std::int64_t cell = start; cell < start + input_cells; ++cell) {
      if (cells_[cell].writer != nobody) {
        return cells_[cell].writer;
      }
    }
  }
  return std::nullopt;
}

/// Stops when `visit` returns false.
template <typename Visit>
void Dataflow::for_each_wrong_cell(Collective collective, std::uint32_t root, const Visit& visit) {
  const std::uint32_t members = flat_.plan->members;
  const std::int64_t shard = map_.layout().shard_chunks() * flat_.scale.chunk;
  const std::int64_t output_cells = map_.layout().output_chunks() * flat_.scale.chunk;
  for (std::uint32_t member = 0; member < members; ++member) {
    const std::int64_t start = map_.position(member, {Buffer::output});
    for (OutputCell at{member, 0}; at.index < output_cells; ++at.index) {
      const std::optional<Expected> expected = expected_in(at, collective, root, members, shard);
      if (!expected) {
        break;
      }
      const Cell& cell = cells_[start + at.index];
      if (!values_.is(cell.token, *expected) && !visit(at, cell, *expected)) {
        return;
      }
    }
  }
}

bool Dataflow::meets(Collective collective, std::uint32_t root) {
  bool met = true;
  for_each_wrong_cell(collective, root, [&](const auto&...) { return met = false; });
  return met;
}

std::optional<std::string> Dataflow::explain(Collective collective, std::uint32_t root) {
  std::string first;
  std::int64_t wrong = 0;
  std::pair<std::uint32_t, std::int64_t> last{nobody, 0};
  for_each_wrong_cell(
      collective, root, [&](OutputCell at, const Cell& cell, const Expected& expected) {
        const std::pair chunk{at.member, at.index / flat_.scale.chunk};
        wrong += std::exchange(last, chunk) != chunk ? 1 : 0;
        if (first.empty()) {
          const std::string wanted = values_.describe(expected);
          std::string found = values_.describe(cell.token);
          if (found == wanted) {
            found = "the wrong part of it";
          } else if (cell.writer != nobody && found == "never written") {
            found = "a copy of memory that was never written";
          }
          first = fmt::format("gpu {} o[{}] should be {}, but is {}", at.member, chunk.second,
                              wanted, found);
          first += cell.writer == nobody ? "" : "; last written by " + flat_.describe(cell.writer);
        }
        return true;
      });
  if (wrong == 0) {
    return std::nullopt;
  }
  return fmt::format("{} ({} in all)", first, counted(wrong, "wrong chunk"));
}

}  // namespace rankcast::plan
