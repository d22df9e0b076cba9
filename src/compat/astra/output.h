#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/io/output_file.h"
#include "compat/astra/chunk_phases.h"
#include "compat/astra/formats/system.h"
#include "engine/contract/observer.h"
#include "rankcast/astra.h"

namespace rankcast::astra {

/// The time of day that opens each of ASTRA-sim's lines: "[2024-05-17 09:41:07.215]".
std::string time_stamp();

/// The lines that describe rank 0's rings, before the run.
std::string opening_lines(std::string_view stamp, const System& system,
                          const NetworkOptions& options);
/// Each rank's lines, in finishing order.
std::string closing_lines(std::string_view stamp, std::span<const AstraRank> ranks, bool roofline);

/// The logging folder. Its log.log repeats standard output and, if it observes the run, has a line
/// for each node's issue and callback.
class Log final : public Observer {
 public:
  Log(const std::string& folder, std::string stamp);

  void on_nodes(std::span<const NodeEvent> events) override;
  void write(std::string_view lines) { log_.write(lines); }
  void commit();

 private:
  std::string stamp_;
  OutputFile log_;
  OutputFile errors_;
  std::string line_;
};

}  // namespace rankcast::astra
