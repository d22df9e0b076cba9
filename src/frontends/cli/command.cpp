#include "frontends/cli/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.h"

namespace rankcast::cli {

Parameter Parameter::required(bool on) && {
  is_required = on;
  return std::move(*this);
}

Parameter Parameter::repeated() && {
  is_repeated = true;
  return std::move(*this);
}

Parameter Parameter::hidden() && {
  is_hidden = true;
  return std::move(*this);
}

std::string Parameter::name() const { return names.substr(names.rfind(',') + 1); }

Parameter flag(std::string names, std::string help) {
  return {Parameter::Kind::flag, std::move(names), "", std::move(help)};
}

Parameter option(std::string names, std::string value, std::string help) {
  return {Parameter::Kind::option, std::move(names), std::move(value), std::move(help)};
}

Parameter positional(std::string name, std::string help) {
  return Parameter{Parameter::Kind::positional, std::move(name), "", std::move(help)}.required();
}

Parameter rest(std::string name, std::string help) {
  return Parameter{Parameter::Kind::rest, std::move(name), "", std::move(help)}
      .required()
      .repeated();
}

std::vector<Parameter> operator+(std::vector<Parameter> first,
                                 const std::vector<Parameter>& second) {
  for (const Parameter& parameter : second) {
    if (std::ranges::count(first, parameter.name(), &Parameter::name) == 0) {
      first.push_back(parameter);
    }
  }
  return first;
}

void Arguments::set(const Parameter& parameter, Values values) {
  values_.emplace_back(parameter.names, std::move(values));
}

const Arguments::Values& Arguments::all(std::string_view name) const {
  for (const auto& [names, values] : values_) {
    const auto spellings = split(names, ',');
    if (std::find(spellings.begin(), spellings.end(), name) != spellings.end()) {
      return values;
    }
  }
  throw std::logic_error(fmt::format("the command does not declare {}", name));
}

bool Arguments::has(std::string_view name) const { return !all(name).empty(); }

std::string Arguments::text(std::string_view name, std::string_view otherwise) const {
  return has(name) ? all(name).back() : std::string(otherwise);
}

}  // namespace rankcast::cli
