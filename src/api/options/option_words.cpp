#include "api/options/option_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <concepts>
#include <optional>
#include <string_view>
#include <type_traits>
#include <variant>

#include "base/error.h"
#include "base/text.h"

namespace rankcast {
namespace {

template <typename Value>
concept TypedAsOneWord = std::is_arithmetic_v<Value> || std::same_as<Value, std::string>;

template <TypedAsOneWord Value>
std::optional<std::string> word_in(Value* field) {
  return fmt::format("{}", *field);
}

template <TypedAsOneWord Value>
std::optional<std::string> word_in(std::optional<Value>* field) {
  return *field ? word_in(&**field) : std::nullopt;
}

template <typename Other>
std::optional<std::string> word_in(const Other& /*field*/) {
  return std::nullopt;
}

std::optional<std::string> word_of(const Option& option) {
  return std::visit([](const auto& field) { return word_in(field); }, option.field);
}

std::string long_flag_of(const Option& option) {
  return option.flag.substr(option.flag.rfind(',') + 1);
}

std::string shell_word(const std::string& word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=+.,:/";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) {
    return word;
  }
  std::string quoted = "'";
  for (const char letter : word) {
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return quoted + "'";
}

}  // namespace

std::vector<std::string> words_between(const Options& base, const Options& table) {
  std::vector<std::string> words;
  for (std::size_t index = 0; index < table.size(); ++index) {
    const Option& option = table[index];
    const std::optional<std::string> word = word_of(option);
    if (!option.has_flag() || !word || word->empty() || word == word_of(base[index])) {
      continue;
    }
    if (option.value.empty()) {
      words.push_back(long_flag_of(option) + (word == "true" ? "" : "=off"));
    } else {
      words.insert(words.end(), {long_flag_of(option), *word});
    }
  }
  return words;
}

void read_words(std::span<const std::string> words, const Options& table,
                const std::string& place) {
  for (std::size_t next = 0; next < words.size();) {
    const std::string& word = words[next++];
    const std::string flag = word.substr(0, word.find('='));
    const auto option = std::ranges::find(table, flag, long_flag_of);
    if (option == table.end() || (flag == word && !option->value.empty() && next == words.size())) {
      refuse(place, quote(word) + " is no flag, or lacks its value", "");
    }
    if (flag != word) {
      option->set(word.substr(flag.size() + 1), place);
    } else {
      option->set(option->value.empty() ? std::string("on") : words[next++], place);
    }
  }
}

std::string command_line(std::span<const std::string> words) {
  std::string line;
  for (const std::string& word : words) {
    line += (line.empty() ? "" : " ") + shell_word(word);
  }
  return line;
}

}  // namespace rankcast
