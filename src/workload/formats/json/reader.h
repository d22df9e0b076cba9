#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "workload/formats/chakra/importer.h"
#include "workload/group_table.h"
#include "workload/read_options.h"
#include "workload/workload.h"

namespace rankcast {

/// A JSON trace in any form but the profiler's: a whole workload, or the records of one rank.
class JsonTrace {
 public:
  JsonTrace();
  ~JsonTrace();

  /// Replaces the previous file, reusing its memory. `content` is UTF-8 and must stay unchanged
  /// until the next call. Refuses JSON that is no trace.
  void open(std::string& content, const std::string& path);

  [[nodiscard]] bool is_whole_workload() const;
  Workload read_whole_workload(GroupTable groups, const ReadOptions& options,
                               Warnings& warnings) const;

  // For the forms with one rank.
  [[nodiscard]] std::string form_name() const;
  /// The number of ranks that the file says it stands for.
  [[nodiscard]] std::optional<std::uint32_t> stated_ranks() const;
  void add_rank_to(chakra::Importer& importer, const ReadOptions& options);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
