#include "plan/lang/graph.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "plan/formats/msccl/loader_limits.h"

namespace rankcast::lang {
namespace {

class GraphBuilder {
 public:
  GraphBuilder(const PlanProgram& program, const Memory& memory)
      : program_(program), memory_(memory), cells_(memory.cells()) {}

  std::vector<Transfer> build() {
    transfers_.reserve(program_.steps.size());
    for (const ProgramStep& step : program_.steps) {
      refuse_overlap(step);
      add_pieces(step);
    }
    for (const Cell& cell : cells_) {
      if (cell.writer != none) {
        transfers_[cell.writer].kept = true;
      }
    }
    return std::move(transfers_);
  }

 private:
  struct Cell {
    std::int32_t writer = none;
    std::vector<End> readers;  ///< Since that write.
  };

  std::span<Cell> cells_at(ChunkAddress at, std::int32_t size) {
    return std::span(cells_).subspan(memory_.cell(at), size);
  }

  void refuse_overlap(const ProgramStep& step) const {
    const std::size_t from = memory_.cell(step.source);
    const std::size_t to = memory_.cell(step.destination);
    if (from != to && from < to + step.size && to < from + step.size) {
      report_wrong(program_.lines[step.line], "the source and the destination partly overlap",
                   "go through a scratch buffer, or move one chunk at a time");
    }
  }

  void add_pieces(ProgramStep piece) {
    if (!program_.manual_blocks) {
      piece.send_block = piece.receive_block = none;
    }
    for (std::int32_t left = piece.size; left > 0; left -= piece.size) {
      piece.size =
          std::min({left, msccl::most_chunks_in_step, memory_.contiguous_from(piece.source),
                    memory_.contiguous_from(piece.destination)});
      add_transfer(piece);
      piece.source.index += piece.size;
      piece.destination.index += piece.size;
    }
  }

  void add_transfer(const ProgramStep& piece) {
    const auto id = static_cast<std::int32_t>(transfers_.size());
    Transfer& transfer = transfers_.emplace_back(Transfer{piece});
    const std::span<Cell> source = cells_at(piece.source, piece.size);
    const std::span<Cell> destination = cells_at(piece.destination, piece.size);
    if (transfer.is_local()) {
      const bool adds_to_sum = piece.reduces && destination[0].writer != none;
      transfer.producer = adds_to_sum ? destination[0].writer : source[0].writer;
      read(source, {id, true}, transfer.before_receive);
    } else {
      find_feeder(id, source);
      read(source, {id, false}, transfer.before_send);
    }
    if (piece.reduces) {
      read(destination, {id, true}, transfer.before_receive);
    }
    write(destination, id, transfer.before_receive);
    for (std::vector<End>* before : {&transfer.before_send, &transfer.before_receive}) {
      std::erase(*before, End{id, true});
      std::ranges::sort(*before);
      before->erase(std::unique(before->begin(), before->end()), before->end());
      for (const End end : *before) {
        transfer.level = std::max(transfer.level, transfers_[end.transfer].level + 1);
      }
    }
  }

  /// The first send of exactly what a receive wrote can be fused with it.
  void find_feeder(std::int32_t id, std::span<const Cell> source) {
    const std::int32_t writer = source[0].writer;
    if (!program_.fuse || writer == none ||
        std::ranges::count(source, writer, &Cell::writer) != std::ssize(source)) {
      return;
    }
    Transfer& feeder = transfers_[writer];
    Transfer& transfer = transfers_[id];
    if (!feeder.is_local() && feeder.forwarder == none && feeder.size == transfer.size &&
        feeder.channel == transfer.channel && feeder.receive_block == transfer.send_block) {
      feeder.forwarder = id;
      transfer.feeder = writer;
    }
  }

  void read(std::span<Cell> cells, End reader, std::vector<End>& before) {
    for (Cell& cell : cells) {
      if (cell.writer != none) {
        before.push_back({cell.writer, true});
        transfers_[cell.writer].kept |= transfers_[cell.writer].forwarder != reader.transfer;
      }
      cell.readers.push_back(reader);
    }
  }

  static void write(std::span<Cell> cells, std::int32_t writer, std::vector<End>& before) {
    for (Cell& cell : cells) {
      if (cell.readers.empty() && cell.writer != none) {
        before.push_back({cell.writer, true});
      }
      before.insert(before.end(), cell.readers.begin(), cell.readers.end());
      cell.writer = writer;
      cell.readers.clear();
    }
  }

  const PlanProgram& program_;
  const Memory& memory_;
  std::vector<Cell> cells_;
  std::vector<Transfer> transfers_;
};

}  // namespace

std::vector<Transfer> build_graph(const PlanProgram& program, const Memory& memory) {
  return GraphBuilder(program, memory).build();
}

}  // namespace rankcast::lang
