#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "workload/formats/chakra/et_file.h"
#include "workload/program.h"

namespace rankcast::chakra {

/// Chakra's PyTorch converter makes nothing wait for a GPU node. This finds the waits again, from
/// the tensors that one rank's nodes read and write.
class TensorWaits {
 public:
  /// Whether add() has a use for the node's arguments.
  static bool needs_arguments(std::string_view name, bool on_cpu);
  void add(const EtNode& record);
  /// Whether any node has named a tensor on a GPU.
  [[nodiscard]] bool has_tensors() const { return !accesses_.empty(); }

  /// The program with those waits added. They close no cycle.
  [[nodiscard]] Program added_to(const Program& program) const;

  /// The bytes of one storage from `begin` up to `end`.
  struct Access {
    std::int64_t storage = 0;
    double begin = 0;
    double end = 0;
    bool writes = false;
  };

 private:
  [[nodiscard]] std::vector<Access> accesses_of(const Program& program, std::uint32_t node) const;

  std::unordered_map<std::uint64_t, std::vector<Access>> accesses_;  ///< By node id.
};

}  // namespace rankcast::chakra
