#include "frontends/cli/cli.h"

#include <algorithm>
#include <new>
#include <span>

#include "base/error.h"
#include "base/io/file_guard.h"
#include "base/text.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/help.h"
#include "frontends/cli/parse.h"
#include "rankcast/version.h"

namespace rankcast::cli {
namespace {

constexpr int unusable_status = static_cast<int>(ErrorKind::unusable_input);
/// EX_SOFTWARE: a fault in this program, not in its input.
constexpr int internal_fault_status = 70;

const Command& subcommand_named(const Command& command, const std::string& path,
                                const std::string& name) {
  std::vector<std::string_view> known;
  for (const Command& subcommand : command.subcommands) {
    if (subcommand.name == name) {
      return subcommand;
    }
    known.push_back(subcommand.name);
  }
  refuse(path, "unknown command " + quote(name), suggest_name(name, known));
}

int dispatch(const Command& command, const std::string& path, std::span<const std::string> words) {
  if (command.subcommands.empty()) {
    const FileGuard guard;
    if (const auto arguments = parse_arguments(command, path, words)) {
      return command.action(*arguments);
    }
  } else if (words.empty()) {
    print_to_stderr(help_text(command, path));
    return unusable_status;
  } else if (words[0] != "--help" && words[0] != "-h") {
    return dispatch(subcommand_named(command, path, words[0]), path + " " + words[0],
                    words.subspan(1));
  }
  print(help_text(command, path));
  return 0;
}

int run_words(std::vector<std::string> words) {
  const std::string program = words.empty() ? "" : words[0].substr(words[0].rfind('/') + 1);
  words.erase(words.begin(), words.begin() + (words.empty() ? 0 : 1));
  const std::vector<std::string> implied = words_implied_by(program);
  words.insert(words.begin(), implied.begin(), implied.end());
  if (!words.empty() && (words[0] == "--version" || words[0] == "version")) {
    print("rankcast " + version() + "\n");
    return 0;
  }
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  return dispatch(root_command(), "rankcast", words);
}

}  // namespace

int run_program(std::vector<std::string> words) {
  try {
    return run_words(std::move(words));
  } catch (const Error& error) {
    print_to_stderr(std::string("error: ") + error.what() + "\n");
    return static_cast<int>(error.kind());
  } catch (const std::bad_alloc&) {
    print_to_stderr(
        "error: out of memory\n  fix: use fewer ranks, or a machine with more memory\n");
    return unusable_status;
  } catch (const std::exception& error) {
    print_to_stderr(std::string("internal error: ") + error.what() +
                    "\n  This is a fault in Rankcast. Please report it, with the command.\n");
    return internal_fault_status;
  }
}

}  // namespace rankcast::cli
