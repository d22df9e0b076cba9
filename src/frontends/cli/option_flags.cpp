#include "frontends/cli/option_flags.h"

namespace rankcast::cli {

std::vector<Parameter> flags_of(const Options& table) {
  std::vector<Parameter> flags;
  for (const Option& entry : table) {
    if (entry.has_flag()) {
      flags.push_back(entry.value.empty() ? flag(entry.flag, entry.help)
                                          : option(entry.flag, entry.value, entry.help));
      flags.back().is_repeated = entry.is_list();
      flags.back().keeps_off = entry.form != Option::Form::negation &&
                               std::holds_alternative<std::optional<bool>*>(entry.field);
    }
  }
  return flags;
}

void read_flags(const Arguments& arguments, const Options& table) {
  for (const Option& entry : table) {
    if (!entry.has_flag()) {
      continue;
    }
    const std::string name = entry.flag.substr(entry.flag.rfind(',') + 1);
    for (const std::string& word : arguments.all(name)) {
      if (entry.form == Option::Form::output_file) {
        refuse_nameless_output(name, word);
      }
      entry.set(entry.form == Option::Form::negation ? "false" : word, name);
    }
  }
}

std::vector<Parameter> workload_flags() {
  return std::vector{positional("WORKLOAD",
                                "A prefix (w for w.0.et, w.1.et, ...), a folder, one rank's file, "
                                "or a single JSON or text file. Any of them may be compressed.")} +
         flags_of<WorkloadOptions>();
}

void show_progress(SimulationOptions& options, ProgressLine& line) {
  options.progress = line.callback();
  options.notice = [](const std::string& text) { print_to_stderr("note: " + text + "\n"); };
}

}  // namespace rankcast::cli
