#include "api/run/training.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/transformer.h"
#include "workload/generator/generator.h"
#include "workload/generator/setup.h"
#include "workload/generator/totals.h"

namespace rankcast {
namespace {

TrainingResult figures_of(const TrainingStep& step) {
  return {.parameters = step.parameters,
          .tokens = step.tokens,
          .model_flops = step.model_flops,
          .memory_bytes = generator::memory_of(step).count(),
          .weight_bytes = step.weight_memory.count(),
          .gradient_bytes = step.gradient_memory.count(),
          .optimizer_bytes = step.optimizer_memory.count(),
          .activation_bytes = step.activation_memory.count()};
}

std::string memory_line(const TrainingResult& training) {
  const auto size = [](std::int64_t bytes) { return format_size(Bytes(bytes)); };
  return fmt::format(
      "Memory     {}{} per GPU: weights {}, gradients {}, optimizer {}, activations {}\n",
      size(training.memory_bytes),
      training.capacity_bytes ? " of " + size(*training.capacity_bytes) : "",
      size(training.weight_bytes), size(training.gradient_bytes), size(training.optimizer_bytes),
      size(training.activation_bytes));
}

}  // namespace

TrainingResult rate_training(const Workload& workload, const GpuModel& gpu, double finish_ns,
                             Warnings& warnings) {
  const TrainingStep& step = *workload.training;
  TrainingResult training = figures_of(step);
  if (const double seconds = finish_ns / 1e9; seconds > 0) {
    training.tokens_per_second = static_cast<double>(step.tokens) / seconds;
    if (gpu.peak_flops > 0) {
      training.mfu =
          step.model_flops / seconds / gpu.peak_flops / static_cast<double>(workload.ranks.size());
    }
  }
  if (gpu.memory > Bytes()) {
    training.capacity_bytes = gpu.memory.count();
  }
  if (training.capacity_bytes && generator::memory_of(step) > gpu.memory) {
    warnings.add(
        fmt::format("the step does not fit in memory: it needs about {} on a GPU that has {}; {}",
                    format_size(generator::memory_of(step)), format_size(gpu.memory),
                    step.activation_memory * 2 > generator::memory_of(step)
                        ? "most is activations, so try --recompute, --sequence-parallel or a "
                          "smaller --micro-batch"
                        : "most is the model's state, so try --distributed-optimizer, --fsdp, or "
                          "more --tp or --pp"));
  }
  return training;
}

std::string training_lines(const TrainingResult& training) {
  const std::string mfu =
      training.mfu ? fmt::format(", {:.1f}% model FLOP utilisation (MFU)", 100 * *training.mfu)
                   : "";
  const double rate = std::min(training.tokens_per_second, 1e18);
  return fmt::format("Throughput {} per second{}\n", counted(std::llround(rate), "token"), mfu) +
         memory_line(training);
}

std::vector<std::string> transformer_models() {
  const std::vector<std::string_view> names = generator::model_names();
  return {names.begin(), names.end()};
}

WorkloadHandle transformer(const TransformerOptions& options) {
  return {generator::generate_transformer(options), {}};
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
