#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "workload/formats/chakra/et_file.h"
#include "workload/workload.h"

namespace rankcast::chakra {

struct ExportContext {
  const Workload& workload;
  std::vector<std::string> group_names;  ///< By GroupId; empty for all ranks.
  std::string folder;                    ///< Of the output.
};

/// The standard fields get what other tools should see; extra attributes keep the exact values.
void export_node(const ExportContext& context, Rank rank, std::uint32_t index, EtNode& out);

/// Whether two ranks that share a program surely get the same record for this node.
bool exports_alike(const ExportContext& context, Rank first, Rank second, std::uint32_t index);

}  // namespace rankcast::chakra
