#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rankcast::cli {

/// One thing that a command accepts. Make it with the functions below.
struct Parameter {
  enum class Kind : std::uint8_t { flag, option, positional, rest };

  Kind kind = Kind::option;
  std::string names;  ///< "--json", "-o,--output" or "WORKLOAD".
  std::string value;  ///< What --help calls an option's value.
  std::string help;
  bool is_required = false;
  bool is_repeated = false;
  bool is_hidden = false;
  bool keeps_off = false;  ///< For this flag, "=off" differs from leaving it out.

  [[nodiscard]] Parameter required(bool on = true) &&;
  [[nodiscard]] Parameter repeated() &&;
  /// Accepted, but left out of --help.
  [[nodiscard]] Parameter hidden() &&;
  /// The name that messages use: the last one.
  [[nodiscard]] std::string name() const;
};

Parameter flag(std::string names, std::string help);
Parameter option(std::string names, std::string value, std::string help);
/// Required, unless required(false) is called.
Parameter positional(std::string name, std::string help);
/// Everything after "--", untouched.
Parameter rest(std::string name, std::string help);

/// The values on a command line, by any of their parameter's names.
class Arguments {
 public:
  using Values = std::vector<std::string>;

  void set(const Parameter& parameter, Values values);

  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] const Values& all(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name, std::string_view otherwise = "") const;

 private:
  std::vector<std::pair<std::string, Values>> values_;  ///< By Parameter::names.
};

struct Example {
  std::string command;  ///< Starts with "rankcast".
  std::string purpose;
};

/// Has either sub-commands or an action.
struct Command {
  std::string name;
  std::string summary;  ///< One line, with no full stop.
  std::string details;  ///< Optional paragraphs for --help.
  std::vector<Parameter> parameters;
  std::vector<Example> examples;
  std::vector<Command> subcommands;
  /// Returns the exit status. An Error that it throws is printed, and sets the status.
  std::function<int(const Arguments&)> action;
};

/// Joins lists of parameters, keeping the first of each name.
std::vector<Parameter> operator+(std::vector<Parameter> first,
                                 const std::vector<Parameter>& second);

}  // namespace rankcast::cli
