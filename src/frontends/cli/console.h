#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/output_file.h"
#include "frontends/cli/command.h"
#include "rankcast/options.h"

namespace rankcast::cli {

/// To standard output. Refuses if that cannot be written.
void print(std::string_view text);
void print_to_stderr(std::string_view text);
void print_warnings(const std::vector<std::string>& warnings);

Parameter json_option();
Parameter report_option();
void refuse_nameless_output(const std::string& flag, const std::string& path);

/// Where a result goes: text to standard output, and JSON to --json. Make it before long work, so
/// that a path that cannot be written is refused at once.
class ResultOutput {
 public:
  explicit ResultOutput(const Arguments& arguments);

  /// Calls to_json(result) and summary(result), each only if it is wanted.
  template <typename Result>
  void deliver(const Result& result) {
    print_warnings(result.warnings);
    if (json_) {
      json_->write(to_json(result));
      json_->commit();
    }
    if (!json_alone_) {
      print(summary(result));
    }
  }

 private:
  std::optional<OutputFile> json_;
  bool json_alone_ = false;
};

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

/// A line on standard error that is redrawn in place. It appears only on a terminal and after
/// half a second, and is erased at the end.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// `done` runs from 0 to 1.
  void update(double done, std::string_view note);
  void erase();
  /// For an option named `progress`. The line must outlive it.
  std::function<void(const Progress&)> callback() {
    return [this](const Progress& progress) { update(progress.done, progress.note); };
  }

 private:
  bool on_terminal_;
  bool drawn_ = false;
  double started_;    ///< In seconds, on the steady clock.
  double next_draw_;  ///< Likewise.
};

}  // namespace rankcast::cli
