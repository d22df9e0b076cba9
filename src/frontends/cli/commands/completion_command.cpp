#include <algorithm>
#include <array>
#include <span>

#include "base/choice.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "rankcast/clusters.h"
#include "rankcast/transformer.h"

namespace rankcast::cli {
namespace {

constexpr std::array<std::string_view, 3> shell_names{"bash", "zsh", "fish"};

// Each script asks the program for the words, so it stays right when the program changes. Where
// there are none, the shell completes file names.
constexpr std::array<std::string_view, 3> shell_scripts{
    R"sh(_rankcast() {
  mapfile -t COMPREPLY < <("$1" completion words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _rankcast rankcast
)sh",
    R"sh(_rankcast() {
  local -a found=(${(f)"$(rankcast completion words -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -a found || _files
}
compdef _rankcast rankcast
)sh",
    R"sh(function __rankcast_words
  set -l last (commandline -ct)
  rankcast completion words -- (commandline -opc)[2..] "$last" 2>/dev/null
end
complete -c rankcast -a '(__rankcast_words)'
)sh"};

std::vector<std::string> values_of(const std::string& flag) {
  std::vector<std::string> values;
  if (flag == "--model") {
    values = transformer_models();
  } else if (flag == "--cluster") {
    for (const ClusterKind& preset : list_clusters().presets) {
      values.push_back(preset.name);
    }
  }
  return values;
}

/// What may stand in place of the last of `typed`, whatever that begins with.
std::vector<std::string> possible_words(const Command& command,
                                        std::span<const std::string> typed) {
  std::vector<std::string> words;
  for (const Command& subcommand : command.subcommands) {
    if (typed.size() == 1) {
      words.push_back(subcommand.name);
    } else if (typed.front() == subcommand.name) {
      return possible_words(subcommand, typed.subspan(1));
    }
  }
  const auto earlier = typed.first(typed.size() - 1);
  if (std::ranges::count(earlier, "--") > 0) {
    return {};
  }
  if (!typed.back().starts_with('-')) {
    return earlier.empty() ? words : values_of(earlier.back());
  }
  words = {"--help"};
  for (const Parameter& parameter : command.parameters) {
    if (!parameter.is_hidden && parameter.names.starts_with('-')) {
      words.push_back(parameter.name());
    }
  }
  return words;
}

int print_completions(const Arguments& arguments) {
  const Arguments::Values& typed = arguments.all("WORDS");
  if (arguments.text("SHELL") != "words" || typed.empty()) {
    print(shell_scripts[choose(arguments.text("SHELL"), shell_names, "SHELL")]);
    return 0;
  }
  for (const std::string& word : possible_words(root_command(), typed)) {
    print(word.starts_with(typed.back()) ? word + "\n" : "");
  }
  return 0;
}

}  // namespace

Command completion_command() {
  return {
      .name = "completion",
      .summary = "Print a script that makes a shell complete commands, flags, models and presets",
      .parameters = {positional("SHELL", "bash, zsh or fish."),
                     rest("WORDS", "What the scripts ask about.").required(false).hidden()},
      .examples = {{"rankcast completion bash",
                    "The script for bash. Put source <(rankcast completion bash) in ~/.bashrc."}},
      .action = print_completions,
  };
}

}  // namespace rankcast::cli
