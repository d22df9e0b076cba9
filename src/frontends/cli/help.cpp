#include "frontends/cli/help.h"

#include "base/text.h"

namespace rankcast::cli {
namespace {

constexpr std::size_t help_width = 100;

/// Appends words to the last line of `out`, which is `indent` columns long, and wraps them.
void append_wrapped(std::string& out, std::string_view text, std::size_t indent) {
  std::size_t column = indent;
  for (const std::string_view word : split(text, ' ')) {
    if (column > indent && column + 1 + word.size() > help_width) {
      out.append("\n").append(indent, ' ');
      column = indent;
    } else if (column > indent) {
      out += ' ';
      ++column;
    }
    out += word;
    column += word.size();
  }
  out += '\n';
}

void append_entry(std::string& out, const std::string& term, std::string_view text,
                  std::size_t indent) {
  out += "  " + term;
  if (term.size() + 4 > indent) {
    out.append("\n").append(indent, ' ');
  } else {
    out.append(indent - term.size() - 2, ' ');
  }
  append_wrapped(out, text, indent);
}

std::string term_of(const Parameter& parameter) {
  std::string term = parameter.kind == Parameter::Kind::rest ? "-- " : "";
  for (const char c : parameter.names) {
    term += c == ',' ? ", " : std::string(1, c);
  }
  term += parameter.value.empty() ? "" : " " + parameter.value;
  return parameter.is_repeated ? term + "..." : term;
}

std::string usage_of(const Command& command, const std::string& path) {
  std::string usage = path + (command.subcommands.empty() ? "" : " COMMAND");
  std::string tail;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.kind == Parameter::Kind::rest) {
      tail = " " + term_of(parameter);
    } else if (parameter.kind == Parameter::Kind::positional) {
      usage += parameter.is_required ? " " + term_of(parameter) : " [" + term_of(parameter) + "]";
    } else if (parameter.is_required) {
      usage.append(" ").append(split(parameter.names, ',')[0]).append(" " + parameter.value);
    }
  }
  return usage + " [flags]" + tail;
}

}  // namespace

std::string help_text(const Command& command, const std::string& path) {
  std::string out = command.summary + ".\n\nUsage: " + usage_of(command, path) + "\n";
  if (!command.details.empty()) {
    out += '\n';
    for (const std::string_view line : split(command.details, '\n')) {
      append_wrapped(out, line, 0);
    }
  }
  out += command.subcommands.empty() ? "" : "\nCommands:\n";
  for (const Command& subcommand : command.subcommands) {
    append_entry(out, subcommand.name, subcommand.summary, 14);
  }
  out += command.parameters.empty() ? "" : "\nArguments and flags:\n";
  for (const Parameter& parameter : command.parameters) {
    if (!parameter.is_hidden) {
      append_entry(out, term_of(parameter), parameter.help, 28);
    }
  }
  out += command.examples.empty() ? "" : "\nExamples:\n";
  for (const Example& example : command.examples) {
    out += "  " + example.command + "\n      ";
    append_wrapped(out, example.purpose, 6);
  }
  if (!command.subcommands.empty()) {
    out += "\n'" + path + " COMMAND --help' describes one command.\n";
  }
  return out;
}

}  // namespace rankcast::cli
