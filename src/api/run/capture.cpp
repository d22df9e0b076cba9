#include "rankcast/capture.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "api/common/inputs.h"
#include "api/common/json_document.h"
#include "base/io/output_file.h"
#include "base/io/paths.h"
#include "base/ranges.h"
#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "compat/capture/director.h"
#include "rankcast/exec.h"
#include "workload/costs/compute_model.h"
#include "workload/load/kept_warnings.h"
#include "workload/load/loader.h"
#include "workload/validate.h"

namespace rankcast {

RANKCAST_JSON_KEYS(CapturedClass, ranks, ran, step, kernels, collectives, sends, matrix_flops,
                   attention_flops, allocated_bytes, reserved_bytes)
RANKCAST_JSON_KEYS(CaptureResult, ranks, gpu, torch_version, classes, written)

namespace {

void check_script_command(const std::vector<std::string>& command) {
  if (command.empty()) {
    refuse("capture", "there is no script to run", "name it after --, as in: python train.py");
  }
  const std::string program = std::filesystem::path(command.front()).filename();
  // The agent takes the place of torchrun's own, and so serves the launchers that rest on that.
  constexpr std::array<std::string_view, 4> launchers{"deepspeed", "mpirun", "mpiexec", "srun"};
  if (std::ranges::count(launchers, program) > 0) {
    refuse(program, "a capture starts the ranks itself, so it needs no launcher",
           "give --ranks, and after -- the command of one rank, as in: python train.py");
  }
}

std::string script_name(const std::vector<std::string>& command) {
  auto script =
      std::ranges::find_if(command, [](const auto& word) { return word.ends_with(".py"); });
  if (script == command.end()) {
    script = std::find_if(command.begin() + 1, command.end(),
                          [](const auto& word) { return !word.starts_with('-'); });
  }
  return std::filesystem::path(script != command.end() ? *script : command.front()).filename();
}

/// So that a bad path is refused before the script runs.
void try_output(const std::string& path) {
  if (!path.empty()) {
    check_workload_output(path);
    make_folder(folder_of(path));
    const OutputFile never_committed(path);
  }
}

live::Environment script_environment(const CaptureOptions& options) {
  const std::string folder =
      (options.stand_ins.empty() ? stand_in_folder() : options.stand_ins) + "/capture";
  if (!options.costs.empty() && !path_exists(options.costs)) {
    refuse(options.costs, "there is no such file", "give --costs a Python file that defines COSTS");
  }
  // An inherited CUDA_VISIBLE_DEVICES speaks of real GPUs.
  live::Environment environment{
      {"CUDA_VISIBLE_DEVICES", ""},
      {"RANKCAST_CAPTURE_SKEW", fmt::format("{}", options.expert_skew)},
      {"RANKCAST_CAPTURE_COSTS",
       options.costs.empty() ? "" : std::filesystem::absolute(options.costs).string()}};
  if (std::getenv("OMP_NUM_THREADS") == nullptr) {
    environment["OMP_NUM_THREADS"] = "1";  // As under torchrun.
  }
  live::put_first(environment, "PYTHONPATH", folder);
  live::put_first(environment, "LD_LIBRARY_PATH", folder);
  live::put_first(environment, "LD_PRELOAD", "libcuda.so.1");
  return environment;
}

/// Scripts look in a GPU's name for its model.
std::string gpu_name_for(std::uint32_t compute_capability) {
  const char* model = compute_capability >= 100  ? "B200"
                      : compute_capability >= 90 ? "H100"
                      : compute_capability >= 80 ? "A100"
                                                 : "V100";
  return fmt::format("Rankcast {}-class GPU", model);
}

recording::PretendedNode node_to_pretend(const Cluster& cluster, std::uint32_t ranks,
                                         Warnings& warnings) {
  constexpr std::uint32_t most_devices = 8;
  const auto gpus = static_cast<std::uint32_t>(
      std::ranges::count(cluster.gpus, cluster.gpus.front().node, &Gpu::node));
  recording::PretendedNode node{.gpu = cluster.gpu_model,
                                .gpus = std::min({gpus, ranks, most_devices})};
  if (node.gpu.compute_capability == 0) {
    node.gpu.compute_capability = 90;
    warnings.add(
        "the cluster's GPU has no compute_capability, so PyTorch chooses the kernels of an H100");
  }
  node.gpu.multiprocessors = node.gpu.multiprocessors > 0 ? node.gpu.multiprocessors : 132;
  node.gpu_name = gpu_name_for(node.gpu.compute_capability);
  return node;
}

CapturedClass describe_class(const recording::RankKind& kind) {
  CapturedClass described{.ranks = format_ranges(kind.ranks),
                          .step = std::ssize(kind.outcome->digests),
                          .allocated_bytes = kind.allocated.count(),
                          .reserved_bytes = kind.reserved.count()};
  std::ranges::transform(kind.ran, std::back_inserter(described.ran), &Rank::index);
  for (const Node& node : kind.outcome->step.program->nodes) {
    described.collectives += node.kind == NodeKind::collective ? 1 : 0;
    described.sends += node.kind == NodeKind::send ? 1 : 0;
    if (node.kernels && !node.on_cpu) {
      for (const Kernel& kernel : *node.kernels) {
        described.kernels += kernel.count;
        (kernel.kind == Kernel::Kind::gemm ? described.matrix_flops : described.attention_flops) +=
            flops_of(kernel) * kernel.count;
      }
    }
  }
  return described;
}

/// The memory of the fullest GPU, and where the step came from.
void add_provenance(Workload& workload, const recording::Captured& captured, const std::string& gpu,
                    const Warnings& warnings) {
  const auto& kinds = captured.assembly.kinds;
  const recording::RankKind& fullest =
      *std::ranges::max_element(kinds, {}, &recording::RankKind::reserved);
  workload.training = {.other_memory = fullest.allocated,
                       .reserve_memory = fullest.reserved - fullest.allocated};
  std::vector<std::int64_t> ran;
  for (const recording::RankKind& kind : kinds) {
    std::ranges::transform(kind.ran, std::back_inserter(ran), &Rank::index);
  }
  std::ranges::sort(ran);
  workload.metadata = {
      {"captured_gpu", gpu}, {"captured_torch", captured.torch_version}, {"captured_ranks", ran}};
  Warnings repeated;
  keep_warnings(workload, warnings.messages(), repeated);
}

void check_captured(const Workload& workload, bool all_ranks, Warnings& warnings) {
  try {
    validate(workload, warnings);
  } catch (const Error& error) {
    report_wrong("the script", "its ranks do not fit together: " + std::string(error.cause()),
                 all_ranks ? "make the same calls in the same order on every rank"
                           : "if ranks that were not run do other things, give --all-ranks");
  }
}

}  // namespace

CaptureResult capture(const std::vector<std::string>& command, const CaptureOptions& options) {
  check_script_command(command);
  try_output(options.output);
  Warnings warnings;
  const std::uint32_t ranks = read_options_of({.ranks = options.ranks}).ranks.value_or(1);
  const ClusterHandle::Built built = options.cluster.build(ranks);
  const recording::CaptureSetting setting{command,
                                          script_environment(options),
                                          ranks,
                                          options.all_ranks,
                                          options.max_steps,
                                          node_to_pretend(*built.cluster, ranks, warnings)};
  const auto announce = [&](Rank rank) {
    if (options.notice) {
      options.notice(fmt::format("running rank {} of {}", rank.index(), ranks));
    }
  };
  recording::Captured captured = recording::capture_ranks(setting, announce, warnings);
  Workload& workload = captured.assembly.workload;
  workload.name = script_name(command);
  workload.format = "PyTorch capture";
  check_captured(workload, options.all_ranks, warnings);
  add_provenance(workload, captured, built.cluster->name, warnings);
  std::vector<CapturedClass> classes;
  std::ranges::transform(captured.assembly.kinds, std::back_inserter(classes), describe_class);
  const std::string written =
      options.output.empty() ? "" : write_workload(workload, options.output);
  return {{std::move(workload), {}}, ranks,   built.cluster->name, captured.torch_version,
          std::move(classes),        written, warnings.messages()};
}

std::string to_json(const CaptureResult& result) { return json_of("capture", result); }

std::string summary(const CaptureResult& result) {
  Table table("llrrrrrrr");
  table.add({"ranks", "ran", "step", "kernels", "collectives", "sends", "TFLOP", "allocated",
             "reserved"});
  for (const CapturedClass& row : result.classes) {
    constexpr std::size_t longest_list = 24;
    const bool is_long = row.ranks.size() > longest_list;
    table.add(
        {is_long ? row.ranks.substr(0, row.ranks.rfind(' ', longest_list)) + " ..." : row.ranks,
         format_ranges(row.ran, 4), std::to_string(row.step), std::to_string(row.kernels),
         std::to_string(row.collectives), std::to_string(row.sends),
         fmt::format("{:.4g}", (row.matrix_flops + row.attention_flops) / 1e12),
         format_size(Bytes(row.allocated_bytes)), format_size(Bytes(row.reserved_bytes))});
  }
  return fmt::format(
      "Workload   {} ({})\nCaptured   with torch {}, on the GPUs of {}\n{}\n{}",
      result.workload.name(), counted(result.ranks, "rank"), result.torch_version, result.gpu,
      result.written.empty() ? "" : "Wrote      " + result.written + "\n", table.text());
}

}  // namespace rankcast
