#include "api/run/training.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "api/run/budget.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/transformer.h"

namespace rankcast {
namespace {

TrainingResult figures_of(const TrainingStep& step) {
  return {.parameters = step.parameters,
          .tokens = step.tokens,
          .model_flops = step.model_flops,
          .memory_bytes = step.memory().count(),
          .weight_bytes = step.weight_memory.count(),
          .gradient_bytes = step.gradient_memory.count(),
          .optimizer_bytes = step.optimizer_memory.count(),
          .activation_bytes = step.activation_memory.count(),
          .other_bytes = step.other_memory.count(),
          .allocated_bytes = step.allocated_memory().count(),
          .reserve_bytes = step.reserve_memory.count(),
          .causal_model_flops =
              step.causal_model_flops > 0 ? std::optional(step.causal_model_flops) : std::nullopt};
}

std::string memory_line(const TrainingResult& training) {
  const auto size = [](std::int64_t bytes) { return format_size(Bytes(bytes)); };
  std::vector<std::string> parts;
  for (const auto& [name, bytes] :
       {std::pair("weights", training.weight_bytes),
        {"gradients", training.gradient_bytes},
        {"optimizer", training.optimizer_bytes},
        {"activations", training.activation_bytes},
        {training.other_bytes < training.allocated_bytes ? "buffers" : "allocated",
         training.other_bytes},
        {"reserve", training.reserve_bytes}}) {
    if (bytes > 0) {
      parts.push_back(fmt::format("{} {}", name, size(bytes)));
    }
  }
  if (parts.empty()) {
    return "";
  }
  return fmt::format("Memory     {}{} per GPU: {}\n", size(training.memory_bytes),
                     training.capacity_bytes ? " of " + size(*training.capacity_bytes) : "",
                     fmt::join(parts, ", "));
}

std::string throughput_line(const TrainingResult& training) {
  std::vector<std::string> parts;
  if (training.tokens > 0) {
    parts.push_back(counted(std::llround(std::min(training.tokens_per_second, 1e18)), "token") +
                    " per second");
  }
  if (training.mfu && training.model_flops > 0) {
    parts.push_back(fmt::format("{:.1f}% model FLOP utilisation (MFU)", 100 * *training.mfu));
    if (training.causal_mfu) {
      parts.back() +=
          fmt::format(" with whole attention, {:.1f}% with causal", 100 * *training.causal_mfu);
    }
  }
  return parts.empty() ? "" : fmt::format("Throughput {}\n", fmt::join(parts, ", "));
}

}  // namespace

std::optional<TrainingStep> step_of(const Workload& workload, const RunOptions& options) {
  check_budget(options);
  std::optional<TrainingStep> step = workload.training;
  if (options.step_tokens || (options.failure_rate && !step)) {
    step = step.value_or(TrainingStep());
    step->tokens = options.step_tokens.value_or(0);
  }
  if (options.tokens && (!step || step->tokens <= 0)) {
    refuse("--tokens", "the workload does not say how many tokens its step has",
           "give them with --step-tokens, summed over all ranks");
  }
  return step;
}

TrainingResult rate_step(const TrainingStep& step, std::int64_t gpus, const GpuModel& gpu,
                         double finish_ns, const BudgetOptions& budget) {
  TrainingResult training = figures_of(step);
  static_cast<Budget&>(training) = budget_of(budget, {finish_ns / 1e9, step.tokens, gpus});
  if (const double seconds = finish_ns / 1e9; seconds > 0) {
    training.tokens_per_second = static_cast<double>(step.tokens) / seconds;
    if (gpu.peak_flops > 0) {
      const double most = seconds * gpu.peak_flops * static_cast<double>(gpus);
      training.mfu = step.model_flops / most;
      if (training.causal_model_flops) {
        training.causal_mfu = *training.causal_model_flops / most;
      }
    }
  }
  if (gpu.memory > Bytes()) {
    training.capacity_bytes = gpu.memory.count();
    training.fits = step.memory() <= gpu.memory;
  }
  return training;
}

void warn_if_too_large(const TrainingStep& step, const GpuModel& gpu, Warnings& warnings) {
  if (gpu.memory > Bytes() && step.memory() > gpu.memory) {
    warnings.add(
        fmt::format("the step does not fit in memory: it needs about {} on a GPU that has {}; {}",
                    format_size(step.memory()), format_size(gpu.memory),
                    step.activation_memory * 2 > step.memory()
                        ? "most is activations, so try --recompute, --sequence-parallel or a "
                          "smaller --micro-batch"
                        : "most is the model's state, so try --distributed-optimizer, --fsdp, or "
                          "more --tp or --pp"));
  }
}

std::string training_lines(const TrainingResult& training) {
  return throughput_line(training) + budget_lines(training) + memory_line(training);
}

std::string transformer_summary(const WorkloadHandle& workload) {
  const TrainingStep step = workload.shared()->training.value_or(TrainingStep());
  return fmt::format("Workload   {} ({})\nModel      {}\nStep       {}, {:.4g} model FLOPs\n",
                     workload.name(), counted(workload.ranks(), "rank"),
                     counted(step.parameters, "parameter"), counted(step.tokens, "token"),
                     step.model_flops) +
         memory_line(figures_of(step));
}

}  // namespace rankcast
