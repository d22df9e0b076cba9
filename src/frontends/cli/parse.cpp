#include "frontends/cli/parse.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "frontends/cli/file_clashes.h"

namespace rankcast::cli {
namespace {

std::string see_help(const std::string& path) { return "see '" + path + " --help'"; }

CLI::Option* declare(CLI::App& app, const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::flag) {
    return app.add_flag(parameter.names);
  }
  if (parameter.kind == Parameter::Kind::option) {
    return app.add_option(parameter.names)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  // CLI11 is strict about names, and a positional's is only for people.
  CLI::Option* positional = app.add_option("word" + std::to_string(app.get_options().size()));
  return parameter.is_repeated ? positional->expected(1, -1)->allow_extra_args() : positional;
}

/// CLI11 wants them last first, and after "--name=" it would take the next word for the value.
std::vector<std::string> words_for_cli11(const CLI::App& app, std::span<const std::string> words) {
  std::vector<std::string> given;
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    const CLI::Option* option =
        word.starts_with("--") && word == name + "=" ? app.get_option_no_throw(name) : nullptr;
    if (option != nullptr && option->get_expected_min() > 0) {
      given.insert(given.end(), {name, ""});
    } else {
      given.push_back(word);
    }
  }
  std::ranges::reverse(given);
  return given;
}

void refuse_leftovers(const Command& command, const std::string& path,
                      const std::vector<std::string>& leftovers) {
  for (const std::string& word : leftovers) {
    if (word.size() < 2 || word[0] != '-' || word == "--") {
      continue;
    }
    std::vector<std::string_view> known{"--help"};
    for (const Parameter& parameter : command.parameters) {
      if (parameter.names.starts_with('-')) {
        known.push_back(split(parameter.names, ',').back());
      }
    }
    const std::string name = word.substr(0, word.find('='));
    const std::string nearest = suggest_name(name, known);
    refuse(path, "unknown flag " + quote(name), nearest.ends_with('?') ? nearest : see_help(path));
  }
  for (const std::string& word : leftovers) {
    if (word != "--") {
      refuse(path, "unexpected argument " + quote(word), see_help(path));
    }
  }
}

void check_values(const Parameter& parameter, const std::string& path, Arguments::Values& values) {
  if (parameter.kind == Parameter::Kind::flag) {
    std::erase_if(values, [&](const std::string& value) {
      return !parameter.keeps_off &&
             (value == "0" || value == "false" || value == "no" || value == "off");
    });
    return;
  }
  if (values.empty() && parameter.is_required) {
    refuse(path, parameter.name() + " is missing", see_help(path));
  }
  for (const std::string& value : values) {
    if (parameter.kind == Parameter::Kind::option && value.starts_with("--")) {
      refuse(parameter.name(), "its value is missing before " + quote(value),
             "write " + parameter.name() + " " + parameter.value);
    }
    if (!parameter.is_repeated && value != values.front()) {
      refuse(parameter.name(), "given as both " + quote(values.front()) + " and " + quote(value),
             "give it once");
    }
  }
}

}  // namespace

std::optional<Arguments> parse_arguments(const Command& command, const std::string& path,
                                         std::span<const std::string> words) {
  CLI::App app;
  app.allow_extras();
  std::vector<CLI::Option*> options;
  auto end = words.end();
  for (const Parameter& parameter : command.parameters) {
    const bool is_rest = parameter.kind == Parameter::Kind::rest;
    options.push_back(is_rest ? nullptr : declare(app, parameter));
    end = is_rest ? std::find(words.begin(), words.end(), "--") : end;
  }
  try {
    app.parse(words_for_cli11(app, {words.begin(), end}));
  } catch (const CLI::CallForHelp&) {
    return std::nullopt;
  } catch (const CLI::ArgumentMismatch&) {
    refuse(*(end - 1), "its value is missing", see_help(path));
  } catch (const CLI::ParseError& error) {
    refuse(path, error.what(), see_help(path));
  }
  refuse_leftovers(command, path, app.remaining());

  Arguments arguments;
  const Arguments::Values after_dashes(end == words.end() ? end : end + 1, words.end());
  for (std::size_t i = 0; i < options.size(); ++i) {
    Arguments::Values values = options[i] != nullptr ? options[i]->results() : after_dashes;
    check_values(command.parameters[i], path, values);
    arguments.set(command.parameters[i], std::move(values));
  }
  refuse_clashing_files(command, arguments);
  return arguments;
}

}  // namespace rankcast::cli
