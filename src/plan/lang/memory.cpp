#include "plan/lang/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "base/text.h"

namespace rankcast::lang {
namespace {

constexpr std::int32_t first_scratch = 2;
/// As many as the verifier takes.
constexpr std::int64_t most_cells = 120'000'000;

plan::Layout layout_of(const PlanProgram& program, Collective collective) {
  return {{.members = static_cast<std::uint32_t>(program.ranks),
           .chunks = static_cast<std::uint32_t>(program.chunks)},
          collective,
          program.in_place};
}

/// A known postcondition holds under any order of chunks that is the same in every shard. Of a
/// custom one nothing is known, so steps must move whole units.
std::int32_t unit_of(const PlanProgram& program, Collective collective, plan::Layout layout) {
  if (collective != Collective::custom) {
    return layout.sharded() ? static_cast<std::int32_t>(layout.shard_chunks()) : program.chunks;
  }
  std::int32_t unit = program.chunks;
  for (const ProgramStep& step : program.steps) {
    unit = std::gcd(std::gcd(unit, step.size), std::gcd(step.source.index, step.destination.index));
  }
  return unit;
}

}  // namespace

Memory::Memory(const PlanProgram& program, Collective collective)
    : layout_(layout_of(program, collective)),
      chunks_(program.chunks),
      instances_(program.instances),
      areas_(program.ranks) {
  if (layout_.sharded() && program.chunks % program.ranks != 0) {
    refuse(program.lines[0],
           fmt::format("{} cannot be shared evenly by {}", counted(program.chunks, "chunk"),
                       counted(program.ranks, "rank")),
           fmt::format("give the buffers the sizes of {}", name_of(collective)));
  }
  lay_out_scratch(program);
  for (const ProgramStep& step : program.steps) {
    for (const ChunkAddress at : {step.source, step.destination}) {
      if (!contains(at, step.size)) {
        report_wrong(program.lines[step.line],
                     fmt::format("rank {} does not have {} at index {} of that buffer", at.rank,
                                 counted(step.size, "chunk"), at.index),
                     fmt::format("stay within the buffers of {}", name_of(collective)));
      }
    }
  }
  unit_ = unit_of(program, collective, layout_);
}

void Memory::lay_out_scratch(const PlanProgram& program) {
  for (const ProgramStep& step : program.steps) {
    const ChunkAddress at = step.destination;
    if (at.buffer >= first_scratch && at.rank >= 0 && at.rank < program.ranks) {
      std::int64_t& size = areas_[at.rank][at.buffer].size;
      size = std::max(size, std::int64_t{at.index} + step.size);
    }
  }
  for (auto& areas : areas_) {
    std::int64_t& total = scratch_.emplace_back();
    for (auto& [buffer, area] : areas) {
      area.start = total;
      total += area.size;
    }
    first_cell_.push_back(cells() + 2 * std::int64_t{chunks_} + total);
    if (static_cast<std::int64_t>(cells()) > most_cells / instances_) {
      refuse(program.lines[0],
             fmt::format("the buffers of {} hold more than {}, too many to prove",
                         counted(instances_, "instance"), counted(most_cells, "chunk")),
             "use fewer ranks, chunks or instances");
    }
  }
}

bool Memory::contains(ChunkAddress at, std::int32_t size) const {
  if (at.rank < 0 || at.rank >= std::ssize(areas_) || at.buffer < 0 || at.index < 0 || size < 1) {
    return false;
  }
  const std::int64_t end = std::int64_t{at.index} + size;
  if (at.buffer < first_scratch) {
    return end <= (at.buffer == 0 ? layout_.input_chunks() : layout_.output_chunks());
  }
  const auto area = areas_[at.rank].find(at.buffer);
  return area != areas_[at.rank].end() && end <= area->second.size;
}

plan::Location Memory::unreplicated(ChunkAddress at) const {
  if (at.buffer < first_scratch) {
    return {static_cast<plan::Buffer>(at.buffer), at.index};
  }
  return {plan::Buffer::scratch, areas_[at.rank].at(at.buffer).start + at.index};
}

plan::Location Memory::locate(ChunkAddress at, std::int32_t instance) const {
  const auto [buffer, offset] = unreplicated(at);
  if (buffer == plan::Buffer::scratch) {
    return {buffer, instance * scratch_[at.rank] + offset};
  }
  return {buffer, (offset / unit_ * instances_ + instance) * unit_ + offset % unit_};
}

std::int32_t Memory::contiguous_from(ChunkAddress at) const {
  return instances_ == 1 || at.buffer >= first_scratch ? std::numeric_limits<std::int32_t>::max()
                                                       : unit_ - at.index % unit_;
}

std::int32_t Memory::scratch_chunks(std::int32_t rank) const {
  return static_cast<std::int32_t>(scratch_[rank] * instances_);
}

std::size_t Memory::cell(ChunkAddress at) const {
  const auto [buffer, offset] = layout_.storage(at.rank, unreplicated(at));
  return first_cell_[at.rank] + static_cast<std::size_t>(buffer) * chunks_ + offset;
}

}  // namespace rankcast::lang
