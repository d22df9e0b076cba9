// Measures how fast traces load, in megabytes of file for each CPU second, validation included.
// Usage: reading_bench SCRATCH_FOLDER

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <limits>

#include "base/random.h"
#include "base/table.h"
#include "workload/load/loader.h"

namespace rankcast {
namespace {

struct Shape {
  const char* label;
  std::uint32_t ranks;
  std::uint32_t nodes;
  bool has_arguments;  ///< Operator names and tensor lists, as real producers write them.
};

Node operator_node(std::uint32_t index, bool has_arguments) {
  Node node{.id = index, .name = fmt::format("op{}", index)};
  if (index % 5 == 4) {
    node.kind = NodeKind::collective;
    node.bytes = mebibytes(1 + index % 64);
  }
  if (has_arguments) {
    node.name =
        fmt::format("microbatch{}.transformer.{}.attention.projection", index / 997, index % 97);
    node.flops = node.bytes ? std::nullopt : std::optional(4e11 + index);
    node.bytes = node.bytes.value_or(mebibytes(48));
    const std::string tensor = node.name + ".x@Batch/dp,Sequence/tp,Model";
    node.attributes = std::make_shared<const Attributes>(
        Attributes{{"inputs", std::vector<std::string>{tensor, "16777216"}},
                   {"outputs", std::vector<std::string>{tensor, "50331648"}},
                   {"op_type", "M"}});
  }
  return node;
}

/// Every rank has its own durations, so no two records are alike.
Workload make_workload(const Shape& shape) {
  auto program = std::make_shared<Program>();
  for (std::uint32_t i = 0; i < shape.nodes; ++i) {
    const std::vector<std::uint32_t> earlier{i / 2, i - 1};
    program->append(operator_node(i, shape.has_arguments), std::span(earlier).first(i > 2 ? 2 : 0));
  }
  Workload workload{.name = "w", .groups = {Group()}};
  Random random(1);
  for (std::uint32_t rank = 0; rank < shape.ranks; ++rank) {
    std::vector<Time> times(shape.nodes);
    std::ranges::generate(times, [&] { return microseconds(random.between(5, 5000)); });
    workload.groups[0].members.emplace_back(rank);
    workload.ranks.push_back({.program = program,
                              .groups = {GroupId(0)},
                              .recorded = std::make_shared<const std::vector<Time>>(times)});
  }
  return workload;
}

double best_cpu_seconds(const std::string& path) {
  double best = std::numeric_limits<double>::max();
  for (int run = 0; run < 3; ++run) {
    Warnings warnings;
    const std::clock_t start = std::clock();
    const Workload workload = load_workload(path, {}, warnings);
    best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

void measure(const Shape& shape, const std::filesystem::path& folder, Table& table) {
  for (const char* name : {"w.et", "w.json"}) {
    write_workload(make_workload(shape), folder / name);
    double megabytes = 0;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      megabytes += static_cast<double>(file.file_size()) / 1e6;
    }
    const double seconds = best_cpu_seconds(folder / name);
    table.add({shape.label, name + 1, std::to_string(shape.ranks), std::to_string(shape.nodes),
               fmt::format("{:.1f}", megabytes), fmt::format("{:.3f}", seconds),
               fmt::format("{:.0f}", megabytes / seconds)});
    std::filesystem::remove_all(folder);
  }
}

}  // namespace
}  // namespace rankcast

int main(int argc, char** argv) {
  using rankcast::Shape;
  if (argc != 2 || std::filesystem::exists(argv[1])) {
    fmt::print(stderr, "usage: reading_bench SCRATCH_FOLDER, which must not exist yet\n");
    return 2;
  }
  rankcast::Table table("llrrrrr");
  table.add({"Nodes", "Format", "Ranks", "Per rank", "MB", "CPU s", "MB/s"});
  for (const Shape& shape :
       {Shape{"with arguments", 1, 25'000, true}, Shape{"with arguments", 1, 100'000, true},
        Shape{"with arguments", 1, 400'000, true}, Shape{"with arguments", 256, 2'000, true},
        Shape{"bare", 1, 400'000, false}}) {
    rankcast::measure(shape, argv[1], table);
  }
  fmt::print("{}", table.text());
}
