#include "plan/formats/msccl/export.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "plan/formats/msccl/translate.h"

namespace rankcast::msccl {
namespace {

bool runs_as_in_msccl(const plan::Plan& plan) {
  const plan::Messaging real = messaging_of(plan.protocol);
  return plan.messaging.depth == real.depth && plan.messaging.message_bytes == real.message_bytes;
}

Document head_of(const plan::Plan& plan, Target target) {
  Document document{.path = place_of(plan),
                    .name = plan.name,
                    .coll = spelling_of(plan.collective, target),
                    .collective = plan.collective,
                    .protocol = plan.protocol,
                    .chunks = static_cast<std::int32_t>(plan.chunks),
                    .in_place = plan.in_place,
                    .out_of_place = plan.out_of_place,
                    .least_bytes = plan.least_bytes,
                    .most_bytes = std::clamp(plan.most_bytes, Bytes(1), unlimited_window)};
  document.pricing = plan.pricing;
  if (!runs_as_in_msccl(plan)) {
    document.timing = plan.messaging;
  }
  return document;
}

plan::Verdict verify_document(const Document& document, std::uint32_t root) {
  plan::PlanFile file = to_plan(document);
  file.plan.root = root;
  return file.faults.empty() ? verify(file.plan) : plan::Verdict{file.faults};
}

bool hangs_in_window(const plan::Verdict& verdict, const Document& document) {
  return verdict.has(plan::FaultKind::fifo_deadlock) ||
         (verdict.hang && verdict.hang->above < *document.most_bytes);
}

}  // namespace

std::string spelling_of(Collective collective, Target target) {
  if (collective == Collective::sendrecv || collective == Collective::barrier) {
    return "custom";
  }
  const std::string_view name = name_of(collective);
  return collective == Collective::reduce_scatter && target == Target::msccl
             ? std::string(name)
             : normalized_name(name);
}

Document export_plan(const plan::Plan& plan, std::optional<Target> target) {
  if (!plan.has_addresses) {
    refuse(place_of(plan), "MSCCL XML cannot express messages whose buffers are unknown",
           "convert the XML that this plan was made from");
  }
  const plan::ControlFlow control(plan);
  Document document = head_of(plan, target.value_or(Target::msccl));
  Style style;
  style.most_chunks = target ? most_chunks_in_step : style.most_chunks;
  document.gpus = translate(control, style);
  plan::Verdict verdict = verify_document(document, plan.root);
  // A plan that was written for MSCCL keeps its shape, and with it its time.
  if (hangs_in_window(verdict, document) && (document.timing || !verdict.correct())) {
    style.decoupled = true;
    document.gpus = translate(control, style);
    verdict = verify_document(document, plan.root);
  }
  if (!verdict.correct()) {
    refuse(place_of(plan), "as MSCCL XML the plan would be wrong: " + verdict.describe(),
           "write MSCCL++ JSON (.json) or Chakra (.et) instead");
  }
  if (hangs_in_window(verdict, document)) {
    document.most_bytes = verdict.hang->above;
    document.warnings.push_back(
        fmt::format("maxBytes is set to {}, since above that size the plan would hang in MSCCL",
                    format_size(verdict.hang->above)));
  }
  return document;
}

}  // namespace rankcast::msccl
