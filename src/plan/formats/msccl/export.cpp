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
                    .counts_one_share = is_counted_by_share(plan.collective),
                    .in_place = plan.in_place,
                    .out_of_place = plan.out_of_place,
                    .least_bytes = plan.least_bytes,
                    .most_bytes = std::clamp(plan.most_bytes, Bytes(1), unlimited_window)};
  if (!runs_as_in_msccl(plan)) {
    document.timing = plan.messaging;
  }
  return document;
}

/// With the destination they are the 16 sources that a kernel adds at once. The loaders end only a
/// block's first run by themselves.
constexpr std::size_t most_joined_reductions = 15;
/// Set aside when a communicator is made, so it should be small beside a GPU's memory.
constexpr Bytes most_preallocated_scratch = mebibytes(2048);

void end_reduction_runs(Document& document) {
  for (Gpu& gpu : document.gpus) {
    for (Block& block : gpu.blocks) {
      for (const std::size_t position : ends_of_reduction_runs(block, most_joined_reductions)) {
        block.steps[position].publishes = true;
      }
    }
  }
}

void limit_preallocated_scratch(Document& document) {
  const Bytes window = window_for_scratch(document, most_preallocated_scratch);
  if (window < *document.most_bytes && window > *document.least_bytes) {
    document.most_bytes = window;
    document.warnings.push_back(fmt::format(
        "maxBytes is set to {}, since MSCCL allocates scratch for that size at the start: {} here",
        format_size(window), format_size(most_preallocated_scratch)));
  }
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
  end_reduction_runs(document);
  if (target == Target::msccl) {
    limit_preallocated_scratch(document);
  }
  if (const std::optional<std::string> caution = root_caution(document)) {
    document.warnings.push_back(fmt::format("{} ({})", *caution, plan.root));
  }
  return document;
}

}  // namespace rankcast::msccl
