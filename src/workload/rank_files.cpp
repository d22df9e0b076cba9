#include "workload/rank_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/io/file_guard.h"
#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "workload/workload.h"

namespace rankcast {
namespace {

/// A file name as head, rank, extension and compression: "w." 3 ".et" ".gz".
struct TraceName {
  std::string head;  ///< The whole stem if there is no rank.
  std::optional<std::uint32_t> rank;
  std::string extension;
  std::string compression;
};

/// TensorBoard's handler names a profile after its host and time; the rank is inside the file.
constexpr std::string_view profile_ending = ".pt.trace";

std::string take_suffix(std::string_view& name, std::initializer_list<std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (name.size() > suffix.size() &&
        lower_case(name.substr(name.size() - suffix.size())) == suffix) {
      const std::string_view found = name.substr(name.size() - suffix.size());
      name.remove_suffix(suffix.size());
      return std::string(found);
    }
  }
  return "";
}

TraceName parse_trace_name(std::string_view name) {
  TraceName parts;
  parts.compression = take_suffix(name, {".gz", ".zst"});
  parts.extension = take_suffix(name, {".et", ".eg", ".json", ".txt"});
  parts.head = name;
  const std::string_view head = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const auto number = to_integer(name.substr(head.size()));
  const bool names_rank = head.ends_with('.') || normalized_name(head).ends_with("rank");
  const bool may_be_numbered = !parts.extension.empty() && lower_case(parts.extension) != ".txt";
  if (number && *number < max_ranks && names_rank && may_be_numbered) {
    parts.head = head;
    parts.rank = *number;
  }
  return parts;
}

std::string_view without_separator(std::string_view head) {
  return head.substr(0, head.find_last_not_of("._-") + 1);
}

/// Files that differ only in their rank.
struct FileSeries {
  TraceName pattern;
  std::map<std::uint32_t, std::string> names;

  [[nodiscard]] std::string label() const {
    return pattern.head + (pattern.rank ? "N" : "") + pattern.extension;
  }
};

class TraceFolder {
 public:
  explicit TraceFolder(std::string path) : path_(std::move(path)) {
    for (std::string& name : file_names_in(path_)) {
      add(std::move(name));
    }
  }

  [[nodiscard]] std::optional<RankFiles> series_of(const TraceName& name) const {
    const auto found = numbered_.find({name.head, name.extension});
    return found != numbered_.end() ? std::optional(files_of(found->second)) : std::nullopt;
  }

  /// ".et" sorts before ".json", so it wins where both exist.
  [[nodiscard]] std::optional<RankFiles> with_prefix(const TraceName& prefix) const {
    for (const auto* all : {&numbered_, &single_}) {
      for (const auto& [key, series] : *all) {
        if (without_separator(key.first) == without_separator(prefix.head) &&
            (prefix.extension.empty() || prefix.extension == key.second)) {
          return files_of(series);
        }
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] RankFiles only_workload() const {
    const std::vector<const FileSeries*> found = workloads();
    if (found.size() == 1) {
      return files_of(*found.front());
    }
    if (found.empty()) {
      refuse(path_, "this folder holds no workload",
             "name a folder with files such as w.0.et or kineto.0.json, or one JSON or text file");
    }
    refuse(path_, "this folder holds several workloads: " + list(found),
           fmt::format("name one, such as {}{}", path_, found.front()->names.begin()->second));
  }

  [[nodiscard]] std::string hint() const {
    const std::vector<const FileSeries*> found = workloads();
    return found.empty() ? "name a prefix (w for w.0.et, w.1.et ...), a folder or a file"
                         : "its folder holds " + list(found);
  }

 private:
  using SeriesByName = std::map<std::pair<std::string, std::string>, FileSeries>;

  void add(std::string name) {
    TraceName parts = parse_trace_name(name);
    if (parts.extension.empty()) {
      return;
    }
    if (parts.head.ends_with(profile_ending)) {
      profiles_.pattern = {.head = "*" + std::string(profile_ending), .extension = ".json"};
      profiles_.names.emplace(profiles_.names.size(), std::move(name));
      return;
    }
    FileSeries& series = (parts.rank ? numbered_ : single_)[{parts.head, parts.extension}];
    std::string& known = series.names[parts.rank.value_or(0)];
    if (known.empty() || name < known) {  // A plain file wins over its compressed copy.
      known = std::move(name);
    }
    series.pattern = std::move(parts);
  }

  /// Configuration and result files are JSON too, so only content tells.
  [[nodiscard]] bool mentions(const FileSeries& series, std::string_view text) const {
    const UnguardedReads sniffing;
    return read_text_file(path_ + series.names.begin()->second).find(text) != std::string::npos;
  }

  [[nodiscard]] std::vector<const FileSeries*> workloads() const {
    std::vector<const FileSeries*> found;
    const auto collect = [&](const SeriesByName& all, const auto& is_wanted) {
      for (const auto& [key, series] : all) {
        if (is_wanted(series, lower_case(key.second))) {
          found.push_back(&series);
        }
      }
    };
    const auto starts = [](const FileSeries& series, std::string_view word) {
      return lower_case(series.pattern.head).starts_with(word);
    };
    collect(numbered_, [&](auto& series, const auto&) { return starts(series, "kineto"); });
    if (!profiles_.names.empty()) {
      found.push_back(&profiles_);
    }
    const bool has_profile = !found.empty();
    collect(numbered_, [&](auto& series, const auto&) {
      return !starts(series, "kineto") && !(has_profile && starts(series, "host"));
    });
    collect(single_, [&](auto& series, const std::string& type) {
      return type == ".json" ? mentions(series, "\"workload_graph\"") : type != ".txt";
    });
    if (found.empty()) {
      collect(single_, [&](auto& series, const std::string& type) {
        return type == ".json" ? mentions(series, "\"traceEvents\"") : !starts(series, "readme");
      });
    }
    return found;
  }

  static std::string list(const std::vector<const FileSeries*>& found) {
    constexpr std::size_t most_listed = 20;
    std::string text;
    for (std::size_t i = 0; i < std::min(found.size(), most_listed); ++i) {
      text += (i == 0 ? "" : ", ") + found[i]->label();
    }
    return found.size() > most_listed ? text + " ..." : text;
  }

  [[nodiscard]] RankFiles files_of(const FileSeries& series) const {
    const TraceName& pattern = series.pattern;
    RankFiles files{.name = std::string(without_separator(pattern.head)),
                    .folder = path_,
                    .numbered = pattern.rank.has_value(),
                    .first_rank = series.names.size() == 1 ? series.names.begin()->first : 0};
    for (const auto& [rank, name] : series.names) {
      if (rank != files.first_rank + files.paths.size()) {
        refuse(fmt::format("{}{}{}{}", path_, pattern.head, files.paths.size(), pattern.extension),
               fmt::format("this file is missing, though {} exists", name),
               "supply one file for each rank, numbered from 0");
      }
      files.paths.push_back(path_ + name);
    }
    if (&series == &profiles_) {
      files.name = "profile";
      std::ranges::sort(files.paths);
    }
    return files;
  }

  std::string path_;
  SeriesByName numbered_;
  SeriesByName single_;
  FileSeries profiles_;
};

}  // namespace

RankFiles single_file(const std::string& path) {
  const std::string folder = folder_of(path);
  const TraceName name = parse_trace_name(std::string_view(path).substr(folder.size()));
  return {.name = name.head + (name.rank ? std::to_string(*name.rank) : ""),
          .folder = folder,
          .paths = {path}};
}

RankFiles find_rank_files(const std::string& path) {
  if (path.empty()) {
    refuse("", "the workload's name is empty", "name a prefix, a folder or a file");
  }
  const std::string folder = folder_of(path);
  const TraceName name = parse_trace_name(std::string_view(path).substr(folder.size()));
  if (is_folder(path)) {
    std::optional<RankFiles> beside;
    if (path_exists(path + ".0.et")) {
      beside = TraceFolder(folder).with_prefix(name);
    }
    return beside ? *beside : TraceFolder(path.ends_with('/') ? path : path + '/').only_workload();
  }
  if (path_exists(path)) {
    const auto series = name.rank ? TraceFolder(folder).series_of(name) : std::nullopt;
    return series ? *series : single_file(path);
  }
  const TraceFolder beside(folder);
  if (const auto files = name.rank ? std::nullopt : beside.with_prefix(name)) {
    return *files;
  }
  refuse(path, "there is no such file or folder, and no rank files have this prefix",
         beside.hint());
}

}  // namespace rankcast
