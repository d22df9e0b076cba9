#include "results/report/plan_drawing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/io/json_writer.h"
#include "plan/unroll.h"
#include "results/report/page.h"
#include "results/report/plan_flow.h"

namespace rankcast::report {
namespace {

constexpr std::size_t most_drawn_steps = 8'000;

std::string operand_text(const plan::Address& address, std::uint32_t member, std::uint32_t chunks) {
  constexpr std::array<std::string_view, 3> buffers = {"input", "output", "scratch"};
  if (address.place == plan::Place::connection) {
    return fmt::format("rank {} (channel {})", address.peer, address.channel);
  }
  std::string text =
      fmt::format("{}[{}{}]", buffers[static_cast<std::size_t>(address.buffer)], address.offset,
                  chunks > 1 ? fmt::format("..{}", address.offset + std::int64_t{chunks} - 1) : "");
  if (address.place == plan::Place::member_set) {
    return fmt::format("{} of set {}", text, address.peer);
  }
  return address.peer == member ? text : fmt::format("{} of rank {}", text, address.peer);
}

/// What decides its colour.
std::string_view effect_of(const plan::Unrolled& plan, const plan::FlatStep& step) {
  const auto is_remote = [](const plan::Address& at) { return at.place != plan::Place::local; };
  if (step.kind != plan::StepKind::move) {
    return "sync";
  }
  if (step.source_count > 1 ||
      std::ranges::count(plan.sources(step), plan::Place::member_set, &plan::Address::place) > 0) {
    return "reduce";
  }
  if (std::ranges::any_of(plan.sources(step), is_remote)) {
    return "receive";
  }
  return std::ranges::any_of(plan.destinations(step), is_remote) ? "send" : "copy";
}

void write_plan_step(JsonWriter& json, const plan::Unrolled& plan, std::uint32_t index,
                     std::uint32_t column) {
  const plan::FlatStep& step = plan.steps[index];
  const auto write_operands = [&](std::string_view key, std::span<const plan::Address> operands) {
    json.key(key).begin_array();
    for (const plan::Address& address : operands) {
      json.text(operand_text(address, plan.member_of(step), step.amount));
    }
    json.end_array();
  };
  json.begin_object().key("lane").integer(step.lane);
  json.key("number").integer(step.source->origin.value_or(index - plan.lanes[step.lane].first));
  json.key("column").integer(column - 1).key("type").text(plan.type_of(step));
  json.key("effect").text(effect_of(plan, step));
  write_operands("from", plan.sources(step));
  write_operands("to", plan.destinations(step));
  const auto operands = plan.operands(step);
  const auto memory = std::ranges::find_if(
      operands, [](const plan::Address& at) { return at.place != plan::Place::connection; });
  if (memory != operands.end()) {
    json.key("chunk").text(fmt::format("{}{}", plan::letter_of(memory->buffer), memory->offset));
  }
  if (step.kind == plan::StepKind::signal) {
    json.key("peer").integer(step.peer);
  }
  json.end_object();
}

}  // namespace

std::string plan_report(const plan::Plan& plan, std::span<const std::string> warnings) {
  const plan::Unrolled steps = plan::unroll(plan);
  const PlanFlow flow = lay_out_plan(steps);
  const auto drawn = static_cast<std::uint32_t>(std::min(steps.steps.size(), most_drawn_steps));

  std::string data;
  JsonWriter json(data, 0);
  json.begin_object().key("name").text(plan.name).key("collective").text(name_of(plan.collective));
  json.key("ranks").integer(plan.members).key("chunks").integer(plan.chunks);
  json.key("lane_count").integer(std::ssize(steps.lanes));
  json.key("step_count").integer(std::ssize(steps.steps));
  json.key("depth").integer(flow.columns.empty() ? 0 : std::ranges::max(flow.columns));
  json.key("lanes").begin_array();
  for (const plan::FlatLane& lane : steps.lanes) {
    if (lane.first < drawn || drawn == steps.steps.size()) {
      json.begin_array().integer(lane.member).integer(lane.number).end_array();
    }
  }
  json.end_array().key("steps").begin_array();
  for (std::uint32_t index = 0; index < drawn; ++index) {
    write_plan_step(json, steps, index, flow.columns[index]);
  }
  json.end_array().key("arrows").begin_array();
  for (const auto& [from, to, carries_data] : flow.arrows) {
    if (from < drawn && to < drawn) {
      json.begin_array().integer(from).integer(to).boolean(carries_data).end_array();
    }
  }
  json.end_array();
  json.key("warnings").texts(warnings).end_object();
  return html_page(PageKind::plan, data);
}

}  // namespace rankcast::report
