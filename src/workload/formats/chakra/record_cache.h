#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "workload/formats/chakra/node_export.h"

namespace rankcast::chakra {

/// Encodes the nodes of each rank in turn. Ranks that share a program differ in few nodes, so the
/// others are copied from the last such rank.
class RecordCache {
 public:
  explicit RecordCache(const ExportContext& context);

  /// The rank's records, which last until the next call. Ranks come in order, each once.
  const std::string& records_of(Rank rank);

 private:
  struct Encoded {
    Rank rank;  ///< Invalid until one has been encoded.
    std::string bytes;
    std::vector<std::size_t> starts;  ///< By node, with one more at the end.
    std::size_t ranks_left = 0;
  };

  const ExportContext& context_;
  std::unordered_map<const Program*, Encoded> by_program_;
  Encoded spare_;
  EtNode node_;
};

}  // namespace rankcast::chakra
