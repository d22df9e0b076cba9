#include "workload/formats/kineto/profiler_json.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/io/input_file.h"
#include "base/text.h"
#include "workload/formats/kineto/profile.h"
#include "workload/workload.h"

namespace rankcast::kineto {

namespace {

/// The profiler prints "inf" for the bandwidth of a copy that took no time, and copies names
/// unescaped. Repairs both in place, so that positions in the file still hold. A negative
/// number stands for one that is lost.
void repair_profiler_json(std::string& text) {
  const bool is_utf8 = simdjson::validate_utf8(text);
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '"') {
      in_string = !in_string;
    } else if (in_string && byte == '\\') {
      ++i;
    } else if (in_string && (byte < ' ' || (byte >= 0x80 && !is_utf8))) {
      text[i] = '?';
    } else if (!in_string && byte >= 'I') {
      for (const std::string_view word : {"Infinity", "inf", "NaN", "nan"}) {
        if (text.compare(i, word.size(), word) == 0) {
          text.replace(i, word.size(), word.size(), ' ');
          text.replace(i, 2, i > 0 && text[i - 1] == '-' ? "1 " : "-1");
        }
      }
    }
  }
}

}  // namespace

ProfilerJson::ProfilerJson(const std::string& path) : text_(read_file(path)) {
  normalise_encoding(text_, path);
  source_ = {path, text_};
  try {
    root_ = parse_document(parser_, text_, path, repair_profiler_json);
  } catch (const Error& error) {
    const bool has_stacks = text_.find("\"python_function\"") != std::string::npos;
    refuse("", std::string(error.cause()),
           has_stacks
               ? "with with_stack=True, some versions of PyTorch leave the quotes in Python's "
                 "names unescaped; record again with with_stack=False, or correct this line"
               : "copy or export the profile again, and with with_stack=False if it was set");
  }
}

std::vector<std::int64_t> integers_of(const JsonValue& list) { return integers_of(list, 0); }

std::vector<std::int64_t> integers_of(const JsonValue& list, std::int64_t length) {
  std::vector<std::optional<std::int64_t>> items;
  std::optional<std::ptrdiff_t> cut;
  if (const std::string_view text = trim(list.as_text()); text.size() > 2) {
    for (const std::string_view item : split(text.substr(1, text.size() - 2), ',')) {
      if (trim(item) == "...") {
        cut = std::ssize(items);
      } else {
        items.push_back(to_integer(trim(item)));
      }
    }
  }
  for (const JsonValue& item : list.items()) {
    items.push_back(item.as_integer());
  }
  if (std::ranges::any_of(items, [](const auto& item) { return item.value_or(-1) < 0; }) ||
      (cut && (length < std::ssize(items) || length > max_ranks))) {
    return {};
  }
  std::vector<std::int64_t> values(items.size());
  std::ranges::transform(items, values.begin(), [](const auto& item) { return *item; });
  if (cut) {
    values.insert(values.begin() + *cut, length - std::ssize(items), hidden_entry);
  }
  return values;
}

}  // namespace rankcast::kineto
