#include "frontends/cli/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast::cli {
namespace {

template <typename Number>
Number within(std::optional<Number> value, Number least, Number most, std::string_view name,
              const std::string& text) {
  if (!value || *value < least || *value > most) {
    const char* noun = std::numeric_limits<Number>::is_integer ? "a whole number" : "a number";
    refuse(std::string(name),
           quote(text) + (value ? " is out of range" : " is not " + std::string(noun)),
           most >= std::numeric_limits<Number>::max()
               ? fmt::format("give {} of at least {}", noun, least)
               : fmt::format("give {} from {} to {}", noun, least, most));
  }
  return *value;
}

}  // namespace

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
  first.insert(first.end(), second.begin(), second.end());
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

std::optional<std::int64_t> Arguments::integer(std::string_view name, std::int64_t least,
                                               std::int64_t most) const {
  if (!has(name)) {
    return std::nullopt;
  }
  return within(to_integer(trim(text(name))), least, most, name, text(name));
}

std::optional<double> Arguments::number(std::string_view name, double least, double most) const {
  if (!has(name)) {
    return std::nullopt;
  }
  return within(to_number(trim(text(name))), least, most, name, text(name));
}

std::optional<Bytes> Arguments::size(std::string_view name) const {
  return has(name) ? std::optional(parse_size(text(name), std::string(name))) : std::nullopt;
}

std::optional<Time> Arguments::time(std::string_view name) const {
  return has(name) ? std::optional(parse_time(text(name), std::string(name))) : std::nullopt;
}

std::optional<std::size_t> Arguments::choice(std::string_view name,
                                             const std::vector<std::string_view>& choices) const {
  return has(name) ? std::optional(choose(text(name), choices, std::string(name))) : std::nullopt;
}

}  // namespace rankcast::cli
