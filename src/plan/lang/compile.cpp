#include "plan/lang/compile.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "base/channel.h"
#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "plan/formats/msccl/export.h"
#include "plan/lang/emit.h"
#include "plan/messaging.h"

namespace rankcast::lang {
namespace {

void check_numbers(const PlanProgram& program) {
  const auto unlisted = [&](const ProgramStep& step) { return step.line >= program.lines.size(); };
  if (program.lines.empty() || std::ranges::any_of(program.steps, unlisted)) {
    refuse(program.name, "a line of the program is not among its `lines`", "list it there");
  }
  const auto require = [&](std::uint32_t line, const char* what, std::int64_t value,
                           std::int64_t least, std::int64_t most) {
    if (value < least || value > most) {
      refuse(program.lines[line], fmt::format("{} is {}", what, value),
             fmt::format("give a number from {} to {}", least, most));
    }
  };
  constexpr std::int32_t plenty = 1 << 24;
  require(0, "the number of ranks", program.ranks, 1, plenty);
  require(0, "the number of chunks", program.chunks, 1, plenty);
  require(0, "the number of instances", program.instances, 1, 1024);
  for (const ProgramStep& step : program.steps) {
    require(step.line, "sendtb", step.send_block, none, plenty);
    require(step.line, "recvtb", step.receive_block, none, plenty);
    require(step.line, "ch", step.channel, none, channels_per_route / program.instances - 1);
  }
}

Collective collective_of(const PlanProgram& program) {
  const Collective named = parse_collective(program.collective).value_or(Collective::custom);
  return named == Collective::sendrecv || named == Collective::barrier ? Collective::custom : named;
}

msccl::Document document_of(const PlanProgram& program, Collective collective,
                            plan::Protocol protocol, std::vector<msccl::Gpu> gpus) {
  const std::int32_t chunks = program.chunks * program.instances;
  const plan::Layout layout({.members = static_cast<std::uint32_t>(program.ranks),
                             .chunks = static_cast<std::uint32_t>(chunks)},
                            collective, false);
  for (msccl::Gpu& gpu : gpus) {
    gpu.input_chunks = static_cast<std::int32_t>(layout.input_chunks());
    gpu.output_chunks = static_cast<std::int32_t>(layout.output_chunks());
  }
  return {.name = program.name,
          .coll = msccl::spelling_of(collective, msccl::Target::msccl),
          .collective = collective,
          .protocol = protocol,
          .chunks = chunks,
          .in_place = program.in_place,
          .out_of_place = !program.in_place,
          .gpus = std::move(gpus)};
}

/// The lines of the step that `text` starts with, if it starts like "gpu 0 tb 1 step 2 ".
std::optional<SourceLines> lines_of_step(const std::string& text, const Code& code) {
  std::istringstream words(text);
  std::array<std::string, 3> nouns;
  std::size_t rank = 0;
  std::size_t block = 0;
  std::size_t step = 0;
  words >> nouns[0] >> rank >> nouns[1] >> block >> nouns[2] >> step;
  if (!words || nouns[1] != "tb" || nouns[2] != "step") {
    return std::nullopt;
  }
  return code.lines.at(rank).at(block).at(step);
}

/// Adds its source to each step that the verifier's text names, and starts with the first of them.
std::string with_lines(std::string text, const PlanProgram& program, const Code& code) {
  std::optional<std::uint32_t> first;
  for (std::size_t at = text.find("gpu "); at != std::string::npos;
       at = text.find("gpu ", at + 1)) {
    const std::optional<SourceLines> lines = lines_of_step(text.substr(at), code);
    const std::size_t close = text.find(')', at);
    if (!lines || close == std::string::npos) {
      continue;
    }
    const auto [received, sent] = *lines;
    const std::string places =
        " at " + program.lines[received] + (sent == received ? "" : " and " + program.lines[sent]);
    text.insert(close, places);
    at = close + places.size();
    first = first.value_or(received);
  }
  return program.lines[first.value_or(0)] + ": " + text;
}

void prove(const PlanProgram& program, const Code& code, Compiled& compiled) {
  plan::PlanFile file = to_plan(compiled.document);
  plan::Plan& plan = compiled.plan = std::move(file.plan);
  if (has_root(plan.collective)) {
    infer_collective(plan, plan.collective);
  }
  const plan::Verdict verdict = file.faults.empty() ? verify(plan) : plan::Verdict{file.faults};
  for (const plan::Fault& fault : verdict.faults) {
    compiled.faults.push_back(
        with_lines(fmt::format("{}: {}", name_of(fault.kind), fault.text), program, code));
  }
  for (const std::string& warning : verdict.warnings) {
    compiled.warnings.push_back(with_lines(warning, program, code));
  }
  if (verdict.hang) {
    compiled.document.most_bytes = plan.messaging.depth_up_to = verdict.hang->above;
    compiled.warnings.push_back(with_lines(
        fmt::format("in MSCCL it hangs above {}, so its XML has that maxBytes: {}\n  fix: move "
                    "fewer chunks in a step, or send and receive in different thread blocks",
                    format_size(verdict.hang->above), verdict.hang->cycle),
        program, code));
  }
  for (const std::string& objection : loader_objections(compiled.document, msccl::Target::msccl)) {
    compiled.warnings.push_back(
        with_lines("MSCCL would not load its XML: " + objection, program, code));
  }
}

}  // namespace

Compiled compile(const PlanProgram& program) {
  check_numbers(program);
  const Collective collective = collective_of(program);
  const auto protocol = static_cast<plan::Protocol>(
      choose(program.protocol, msccl::protocol_names, program.lines[0] + ": protocol"));
  Compiled compiled{Memory(program, collective)};
  const std::vector<Transfer> transfers = build_graph(program, compiled.memory);
  const Seating seating = assign_blocks(program, transfers);
  const std::vector<Action> actions =
      order_actions(transfers, seating, plan::messaging_of(protocol).depth);
  Code code = emit_code(program, compiled.memory, transfers, seating, actions);
  compiled.document = document_of(program, collective, protocol, std::exchange(code.gpus, {}));
  prove(program, code, compiled);
  return compiled;
}

}  // namespace rankcast::lang
