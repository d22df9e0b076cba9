#include "frontends/cli/file_clashes.h"

#include <sys/stat.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "base/error.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "rankcast/workloads.h"

namespace rankcast::cli {
namespace {

bool are_one_file(const std::string& first, const std::string& second) {
  struct stat a{};
  struct stat b{};
  return stat(first.c_str(), &a) == 0 && stat(second.c_str(), &b) == 0 && S_ISREG(a.st_mode) &&
         a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool is_result(const Parameter& parameter) {
  const std::string name = parameter.name();
  return name == "--json" || name == "--report" || name == "--timeline" || name == "--log" ||
         name == "--output" || name == "--trace";
}

void refuse_shared_outputs(const Command& command, const Arguments& arguments) {
  std::map<std::string, std::string> writer_of;
  for (const Parameter& output : command.parameters) {
    const std::string name = output.name();
    if ((!is_result(output) && name != "OUT") || !arguments.has(name)) {
      continue;
    }
    const std::string path = arguments.text(name);
    if (const auto [other, is_new] = writer_of.emplace(path_from("", path), name); !is_new) {
      refuse(name, quote(path) + " is also the file of " + other->second,
             "give each output its own file");
    }
  }
}

std::vector<std::string> files_read_for(const Parameter& input, const Arguments& arguments) {
  const std::string name = input.name();
  std::vector<std::string> files = arguments.all(name);
  if ((name == "WORKLOAD" || name == "--workload-configuration") && arguments.has(name)) {
    std::ranges::move(workload_files(arguments.text(name)), std::back_inserter(files));
  }
  return files;
}

/// A workload, a result and a timeline all end in .json, so one is easily named for another.
void refuse_overwriting_inputs(const Command& command, const Arguments& arguments) {
  for (const Parameter& output : command.parameters) {
    if (!is_result(output) || !path_exists(arguments.text(output.name()))) {
      continue;
    }
    const std::string path = arguments.text(output.name());
    const auto is_the_output = [&](const std::string& file) { return are_one_file(path, file); };
    for (const Parameter& input : command.parameters) {
      if (!is_result(input) &&
          std::ranges::any_of(files_read_for(input, arguments), is_the_output)) {
        refuse(output.name(),
               quote(path) + " would be overwritten, and is read for " + input.name(),
               "name another file to write");
      }
    }
  }
}

}  // namespace

void refuse_clashing_files(const Command& command, const Arguments& arguments) {
  refuse_shared_outputs(command, arguments);
  refuse_overwriting_inputs(command, arguments);
}

}  // namespace rankcast::cli
