#include "frontends/cli/file_clashes.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/io/file_guard.h"
#include "base/io/paths.h"
#include "base/text.h"

namespace rankcast::cli {
namespace {

bool is_result(const Parameter& parameter) {
  const std::string name = parameter.name();
  return name == "--json" || name == "--report" || name == "--timeline" || name == "--log" ||
         name == "--output" || name == "--trace" || name == "OUT";
}

void refuse_shared_outputs(const Command& command, const Arguments& arguments) {
  std::map<std::string, std::string> writer_of;
  for (const Parameter& output : command.parameters) {
    const std::string name = output.name();
    if (!is_result(output) || !arguments.has(name)) {
      continue;
    }
    const std::string path = arguments.text(name);
    if (const auto [other, is_new] = writer_of.emplace(path_from("", path), name); !is_new) {
      refuse(name, quote(path) + " is also the file of " + other->second,
             "give each output its own file");
    }
  }
}

/// A file that a flag names is the user's input even if the command turns out not to need it.
void note_named_inputs(const Command& command, const Arguments& arguments) {
  for (const Parameter& input : command.parameters) {
    if (!is_result(input)) {
      std::ranges::for_each(arguments.all(input.name()), note_input);
    }
  }
}

}  // namespace

void refuse_clashing_files(const Command& command, const Arguments& arguments) {
  refuse_shared_outputs(command, arguments);
  note_named_inputs(command, arguments);
}

}  // namespace rankcast::cli
