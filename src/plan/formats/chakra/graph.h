#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "workload/formats/chakra/et_file.h"

namespace rankcast::chakra_plan {

/// A send, receive or compute node, with its place in a chain of nodes that follow each other.
struct Task {
  std::uint64_t id = 0;
  EtNodeType type = EtNodeType::compute;
  std::uint32_t peer = 0;
  std::int64_t tag = 0;
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> chunks;
  bool empty = false;  ///< Its one byte stands for none, as in a signal.
  std::uint64_t duration_micros = 0;
  std::vector<std::uint32_t> parents;  ///< Positions among the rank's tasks, all earlier.
  std::uint32_t chain = 0;
  std::uint32_t position = 0;  ///< In its chain.
};

struct RankGraph {
  std::string path;
  std::vector<Task> tasks;
  std::uint32_t chains = 0;
};

struct Graph {
  std::string name;
  Attributes metadata;  ///< Of rank 0.
  std::optional<std::int64_t> total_chunks;
  std::vector<RankGraph> ranks;
};

Graph read_graph(const std::string& path);

}  // namespace rankcast::chakra_plan
