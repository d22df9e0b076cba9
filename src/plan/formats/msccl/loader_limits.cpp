#include "plan/formats/msccl/loader_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "base/unit_text.h"
#include "plan/unroll.h"

namespace rankcast::msccl {
namespace {

struct Limits {
  std::int64_t steps;
  std::int64_t blocks;
  std::int64_t channels;
  std::vector<std::string_view> optional_attributes;
  std::vector<std::string_view> collectives;
};

constexpr std::int64_t most_peers_on_channel = 32;
constexpr std::int64_t most_elements = 4096;
constexpr std::int64_t most_children = 1024;
constexpr std::int64_t largest_awaited_block = 127;
constexpr std::int64_t largest_offset = 32'767;
constexpr Bytes largest_gpu_memory = mebibytes(std::int64_t{288} << 10);

Limits limits_of(Target target) {
  if (target == Target::msccl) {
    return {
        256,
        216,
        32,
        {"algo outofplace", "algo minBytes", "algo maxBytes"},
        {"allreduce", "allgather", "reduce_scatter", "alltoall", "reduce", "broadcast", "custom"}};
  }
  if (target == Target::azure) {
    // Its parser also knows gather and scatter, but no call leads to them.
    return {64,
            1024,
            32,
            {"algo name"},
            {"allreduce", "allgather", "reducescatter", "alltoall", "reduce", "broadcast", "send",
             "recv"}};
  }
  return {64,
          64,
          128,
          {"algo name"},
          {"allreduce", "allgather", "reducescatter", "alltoall", "alltoallv", "reduce",
           "broadcast", "gather", "scatter", "send", "recv"}};
}

class LimitChecker {
 public:
  LimitChecker(const Document& document, Target target)
      : document_(document), target_(target), limits_(limits_of(target)) {}

  std::vector<std::string> run() {
    for (const std::string& missing : document_.missing) {
      if (std::ranges::count(limits_.optional_attributes, missing) == 0) {
        const std::vector<std::string_view> words = split(missing, ' ');
        found_.push_back(fmt::format("<{}> is missing the attribute {}", words[0], words[1]));
      }
    }
    if (!document_.coll.empty() && std::ranges::count(limits_.collectives, document_.coll) == 0) {
      found_.push_back(fmt::format("coll={} is unknown to it", quote(document_.coll)));
    }
    if (target_ == Target::rccl && is_counted_by_share(document_.collective) &&
        !document_.counts_one_share) {
      object("share",
             "nchunksperloop counts the whole buffer, not one rank's share of it, so only "
             "a part of the data would move");
    }
    if (target_ == Target::msccl &&
        document_.most_bytes > window_for_scratch(document_, largest_gpu_memory)) {
      object("scratch",
             "it allocates scratch for maxBytes at the start, which would take more "
             "than " +
                 format_size(largest_gpu_memory));
    }
    at_most(std::ssize(document_.gpus), most_children, "gpus:");
    for (const Gpu& gpu : document_.gpus) {
      place_ = fmt::format("gpu {}", &gpu - document_.gpus.data());
      check_gpu(gpu);
    }
    return found_;
  }

 private:
  void object(const std::string& rule, const std::string& text) {
    if (broken_.insert(rule).second) {
      found_.push_back(place_ + (step_ < 0 ? "" : fmt::format(" step {}", step_)) + ": " + text);
    }
  }

  void at_most(std::int64_t value, std::int64_t limit, const char* what) {
    if (value > limit) {
      object(what, fmt::format("{} {}, above the limit of {}", what, value, limit));
    }
  }

  void check_gpu(const Gpu& gpu) {
    at_most(std::ssize(gpu.blocks), limits_.blocks, "thread blocks:");
    const std::int64_t ranks = std::ssize(document_.gpus);
    const std::int64_t input = gpu.input_chunks * (document_.coll == "allgather" ? ranks : 1);
    const std::int64_t output =
        gpu.output_chunks * (document_.coll == "reduce_scatter" ? ranks : 1);
    if (target_ == Target::msccl && ((input != 0 && input != document_.chunks) ||
                                     (output != 0 && output != document_.chunks))) {
      object("sizes", fmt::format("i_chunks {} and o_chunks {} disagree with nchunksperloop {}",
                                  gpu.input_chunks, gpu.output_chunks, document_.chunks));
    }
    std::int64_t elements = 2;
    std::map<std::pair<std::int32_t, bool>, std::int64_t> peers;
    for (const Block& block : gpu.blocks) {
      elements += 1 + std::ssize(block.steps);
      at_most(peers[{block.channel, true}] += block.send >= 0 ? 1 : 0, most_peers_on_channel,
              "send peers on one channel:");
      at_most(peers[{block.channel, false}] += block.receive >= 0 ? 1 : 0, most_peers_on_channel,
              "recv peers on one channel:");
      if (block.id >= std::ssize(gpu.blocks)) {
        object("ids", "tb ids must run from 0 without a gap");
      }
    }
    at_most(elements, most_elements, "XML elements:");
    const std::string gpu_place = place_;
    for (const Block& block : gpu.blocks) {
      place_ = fmt::format("{} tb {}", gpu_place, block.id);
      check_block(gpu, block);
    }
  }

  void check_block(const Gpu& gpu, const Block& block) {
    at_most(std::ssize(block.steps), limits_.steps, "steps in a thread block:");
    at_most(block.channel, limits_.channels - 1, "chan is");
    if (block.channel < 0) {
      object("negative channel", "chan is negative");
    }
    if (!ends_of_reduction_runs(block, block.steps.size()).empty()) {
      object("run", "it would join re steps that differ in cnt");
    }
    bool after_waiting_nop = false;
    for (const Instruction& step : block.steps) {
      step_ = &step - block.steps.data();
      at_most(step.awaited_block, largest_awaited_block, "depid is");
      if (step.type == Type::nop) {
        after_waiting_nop |= step.awaited_block >= 0;
        continue;
      }
      if (std::exchange(after_waiting_nop, false) && step.awaited_block < 0) {
        object("nop", "a step after a waiting nop needs a dependency of its own");
      }
      at_most(step.count, most_chunks_in_step, "cnt is");
      if (traits_of(step.type).reads_source) {
        check_operand(gpu, step, step.source);
      }
      if (traits_of(step.type).writes_destination) {
        check_operand(gpu, step, step.destination);
      }
    }
    step_ = -1;
  }

  void check_operand(const Gpu& gpu, const Instruction& step, plan::Location at) {
    at_most(at.offset, largest_offset, "an offset is");
    const std::int32_t sizes[] = {gpu.input_chunks, gpu.output_chunks, gpu.scratch_chunks};
    const std::int32_t declared = sizes[static_cast<int>(at.buffer)];
    if (step.type != Type::rrc && at.offset >= declared) {
      object("declared", fmt::format("{0}[{1}] lies beyond {0}_chunks, which is {2}",
                                     plan::letter_of(at.buffer), at.offset, declared));
    }
  }

  const Document& document_;
  Target target_;
  Limits limits_;
  std::string place_ = "<algo>";
  std::int64_t step_ = -1;
  std::set<std::string> broken_;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::size_t> ends_of_reduction_runs(const Block& block, std::size_t most) {
  std::vector<std::size_t> ends;
  std::size_t length = 1;
  for (std::size_t position = 1; position < block.steps.size(); ++position) {
    const Instruction& last = block.steps[position - 1];
    const Instruction& next = block.steps[position];
    const bool joins = last.type == Type::re && next.type == Type::re && !last.publishes &&
                       next.awaited_block < 0 && last.source.buffer == next.source.buffer &&
                       last.destination.buffer == next.destination.buffer &&
                       last.destination.offset == next.destination.offset;
    const bool must_end = joins && (length == most || last.count != next.count);
    if (must_end) {
      ends.push_back(position - 1);
    }
    length = joins && !must_end ? length + 1 : 1;
  }
  return ends;
}

Bytes window_for_scratch(const Document& document, Bytes scratch) {
  std::int32_t chunks = 0;
  for (const Gpu& gpu : document.gpus) {
    chunks = std::max(chunks, gpu.scratch_chunks);
  }
  const Int128 window = chunks > 0 ? Int128{scratch.count() / chunks} * document.chunks
                                   : Int128{Bytes::max().count()};
  return Bytes(static_cast<std::int64_t>(std::min<Int128>(window, Bytes::max().count())));
}

std::optional<std::string> root_caution(const Document& document) {
  if (!document.collective || !has_root(*document.collective)) {
    return std::nullopt;
  }
  return "the runtime runs this plan for a call with any root, and it is right for only one; load "
         "it only for programs that use that root";
}

std::vector<std::string> loader_objections(const Document& document, Target target) {
  return LimitChecker(document, target).run();
}

}  // namespace rankcast::msccl
