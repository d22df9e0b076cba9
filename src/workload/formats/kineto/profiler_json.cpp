#include "workload/formats/kineto/profiler_json.h"

#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/io/input_file.h"
#include "base/text.h"

namespace rankcast::kineto {

namespace {

/// The profiler prints "inf" for the bandwidth of a copy that took no time, and copies names
/// unescaped. Repairs both in place, so that positions in the file still hold.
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
          text[i] = '0';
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

std::vector<std::int64_t> integers_of(const JsonValue& list) {
  std::vector<std::optional<std::int64_t>> items;
  if (const std::string_view text = trim(list.as_text()); text.size() > 2) {
    for (const std::string_view item : split(text.substr(1, text.size() - 2), ',')) {
      items.push_back(to_integer(trim(item)));
    }
  }
  for (const JsonValue& item : list.items()) {
    items.push_back(item.as_integer());
  }
  std::vector<std::int64_t> values;
  for (const auto& item : items) {
    if (!item || *item < 0) {
      return {};
    }
    values.push_back(*item);
  }
  return values;
}

}  // namespace rankcast::kineto
