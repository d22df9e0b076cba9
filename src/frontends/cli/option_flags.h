#pragma once

#include <vector>

#include "api/options/tables.h"
#include "frontends/cli/command.h"
#include "frontends/cli/console.h"
#include "rankcast/options.h"

namespace rankcast::cli {

std::vector<Parameter> flags_of(const Options& table);

template <typename Struct>
std::vector<Parameter> flags_of() {
  Struct defaults;
  return flags_of(options_of(defaults));
}

/// Sets the fields whose flags were given.
void read_flags(const Arguments& arguments, const Options& table);

template <typename Struct>
Struct read_flags(const Arguments& arguments) {
  Struct options;
  read_flags(arguments, options_of(options));
  return options;
}

/// WORKLOAD and the flags that say how to read it.
std::vector<Parameter> workload_flags();

/// The line must outlive the options.
void show_progress(SimulationOptions& options, ProgressLine& line);

}  // namespace rankcast::cli
