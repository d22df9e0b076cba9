#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/io/output_file.h"
#include "frontends/cli/command.h"
#include "rankcast/outputs.h"

namespace rankcast::cli {

/// --report, --timeline, --log, the flags that choose their events, and --free-network.
std::vector<Parameter> output_flags();
void read_output_flags(const Arguments& arguments, OutputOptions& options);

Parameter report_option();

/// The file of --report, for a command that draws its result afterwards. Make it before long work.
class ReportOutput {
 public:
  explicit ReportOutput(const Arguments& arguments);

  template <typename Subject>
  void deliver(const Subject& subject) {
    if (file_) {
      file_->write(report_html(subject));
      file_->commit();
    }
  }

 private:
  std::optional<OutputFile> file_;
};

}  // namespace rankcast::cli
