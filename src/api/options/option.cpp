#include "api/options/option.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <iterator>

#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/plans.h"

namespace rankcast {
namespace {

/// K, M, B or G, and T stand for powers of 1000.
std::optional<double> to_count(std::string_view word) {
  constexpr std::string_view suffixes = "kmbgt";
  constexpr std::array factors{1e3, 1e6, 1e9, 1e9, 1e12};
  const std::size_t suffix =
      word.empty() ? suffixes.size() : suffixes.find(lower_case(word).back());
  if (suffix >= suffixes.size()) {
    return to_number(word);
  }
  const std::optional<double> number = to_number(trim(word.substr(0, word.size() - 1)));
  return number ? std::optional(*number * factors[suffix]) : std::nullopt;
}

class FieldSetter {
 public:
  FieldSetter(const Option& option, std::string_view word, const std::string& place)
      : option_(option), word_(word), place_(place) {}

  void operator()(bool* field) const {
    constexpr std::array<std::string_view, 8> words{"false", "true", "0",   "1",
                                                    "no",    "yes",  "off", "on"};
    *field = choose(word_, words, place_) % 2 == 1;
  }

  void operator()(std::string* field) const { *field = word_; }

  void operator()(std::vector<std::string>* field) const {
    if (option_.form != Option::Form::comma_list) {
      field->emplace_back(word_);
      return;
    }
    for (const std::string_view item : split(word_, ',')) {
      field->emplace_back(item);
    }
  }

  void operator()(double* field) const {
    *field =
        within(option_.form == Option::Form::count ? to_count(trim(word_)) : to_number(trim(word_)),
               "a number", std::numeric_limits<double>::max());
  }

  template <std::integral Integer>
  void operator()(Integer* field) const {
    constexpr double limit = sizeof(Integer) == sizeof(std::int32_t)
                                 ? std::numeric_limits<std::int32_t>::max()
                                 : std::numeric_limits<double>::max();
    *field = static_cast<Integer>(option_.form == Option::Form::size
                                      ? parse_size(word_, place_).count()
                                      : within(to_integer(trim(word_)), "a whole number", limit));
  }

  void operator()(ClusterHandle* field) const {
    if (trim(word_).empty()) {
      refuse(place_, "its value is empty", "name a preset, a shape or a file");
    }
    *field = std::string(word_);
  }

  void operator()(const PlanFiles& files) const {
    std::ranges::move(load_plans(std::string(word_), files.collective),
                      std::back_inserter(*files.plans));
  }

  template <typename Value>
  void operator()(std::optional<Value>* field) const {
    (*this)(&field->emplace());
  }

 private:
  template <typename Number>
  [[nodiscard]] Number within(std::optional<Number> number, std::string_view noun,
                              double limit) const {
    const double most = std::min(option_.most, limit);
    if (!number || static_cast<double>(*number) < option_.least ||
        static_cast<double>(*number) > most) {
      refuse(place_, quote(word_) + (number ? " is out of range" : " is not " + std::string(noun)),
             most == std::numeric_limits<double>::max()
                 ? fmt::format("give {} of at least {}", noun, option_.least)
                 : fmt::format("give {} from {} to {}", noun, option_.least, most));
    }
    return *number;
  }

  const Option& option_;
  std::string_view word_;
  const std::string& place_;
};

}  // namespace

Option Option::as(Form new_form) && {
  form = new_form;
  return std::move(*this);
}

Option Option::from(double new_least, double new_most) && {
  least = new_least;
  most = new_most;
  return std::move(*this);
}

Option Option::named(std::string name) && {
  renamed_keyword = std::move(name);
  return std::move(*this);
}

std::string Option::keyword() const {
  if (!renamed_keyword.empty()) {
    return renamed_keyword;
  }
  std::string name = has_flag() ? flag.substr(flag.rfind("--") + 2) : flag;
  std::ranges::replace(name, '-', '_');
  return name;
}

bool Option::is_list() const {
  return std::holds_alternative<std::vector<std::string>*>(field) ||
         std::holds_alternative<PlanFiles>(field);
}

void Option::set(std::string_view word, const std::string& place) const {
  std::visit(FieldSetter(*this, word, place), field);
}

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace rankcast
