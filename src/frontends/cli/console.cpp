#include "frontends/cli/console.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "base/error.h"
#include "base/text.h"

namespace rankcast::cli {
namespace {

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

void print(std::string_view text) { write_file("-", text); }

void print_to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void print_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    print_to_stderr("warning: " + warning + "\n");
  }
}

Parameter json_option() {
  return option("--json", "FILE", "Write the result as JSON. With -, print that JSON alone.");
}

Parameter report_option() {
  return option("--report", "F.html", "Write a report that opens in a browser, offline.");
}

void refuse_nameless_output(const std::string& flag, const std::string& path) {
  if (path.empty() || path == "-") {
    refuse(flag, quote(path) + " is not the name of a file", "name the file to write");
  }
}

ReportOutput::ReportOutput(const Arguments& arguments) {
  if (arguments.has("--report")) {
    refuse_nameless_output("--report", arguments.text("--report"));
    file_.emplace(arguments.text("--report"));
  }
}

ResultOutput::ResultOutput(const Arguments& arguments) {
  if (arguments.has("--json")) {
    json_.emplace(arguments.text("--json"));
    json_alone_ = arguments.text("--json") == "-";
  }
}

ProgressLine::ProgressLine()
    : on_terminal_(isatty(STDERR_FILENO) != 0),
      started_(steady_seconds()),
      next_draw_(started_ + 0.5) {}

ProgressLine::~ProgressLine() { erase(); }

void ProgressLine::update(double done, std::string_view note) {
  const double now = steady_seconds();
  if (!on_terminal_ || now < next_draw_) {
    return;
  }
  next_draw_ = now + 0.1;
  drawn_ = true;
  constexpr std::size_t cells = 20;
  std::string bar(static_cast<std::size_t>(std::clamp(done, 0.0, 1.0) * cells), '#');
  bar.resize(cells, '.');
  print_to_stderr(fmt::format("\r[{}] {:3.0f}%  {:.0f} s  {:.40}\x1b[K", bar, 100 * done,
                              now - started_, note));
}

void ProgressLine::erase() {
  if (drawn_) {
    print_to_stderr("\r\x1b[K");
    drawn_ = false;
  }
}

}  // namespace rankcast::cli
