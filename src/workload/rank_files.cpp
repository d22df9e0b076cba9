#include "workload/rank_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/io/file_guard.h"
#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "workload/profile_header.h"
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

/// What the names of one job's files have in common: all but the rank, or else all but numbers.
std::string family_of(std::string_view file_name) {
  const TraceName name = parse_trace_name(file_name);
  if (name.rank) {
    return name.head + "N";
  }
  std::string family;
  for (const char letter : name.head) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !family.ends_with('*')) {
      family += is_digit ? '*' : letter;
    }
  }
  return family;
}

/// Profiles that state their ranks, whose names therefore say nothing.
struct ProfileSet {
  std::set<std::string> names;
  std::set<std::int64_t> ranks;
  std::set<std::optional<std::int64_t>> world_sizes;
  bool repeats_rank = false;

  void add(const std::string& name, const ProfileHeader& header) {
    names.insert(name);
    if (header.rank) {
      repeats_rank = !ranks.insert(*header.rank).second || repeats_rank;
      world_sizes.insert(header.world_size);
    }
  }
  [[nodiscard]] bool is_one_job() const { return !repeats_rank && world_sizes.size() == 1; }
};

/// Files that differ only in their rank.
struct FileSeries {
  TraceName pattern;
  std::map<std::uint32_t, std::string> names;
  bool is_profile_set = false;  ///< The keys of `names` are then positions.
  bool is_one_job = true;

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

  /// Moves the profiles that state their ranks into sets, of the JSON files whose names are wanted.
  template <typename IsWanted>
  void find_profile_sets(const IsWanted& is_wanted) {
    ProfileSet all;
    std::map<std::string, ProfileSet> by_family;
    const auto take = [&](const auto& entry) {
      const FileSeries& series = entry.second;
      const std::string& first = series.names.begin()->second;
      if (lower_case(series.pattern.extension) != ".json" || !is_wanted(first) ||
          !peek_at_profile(path_ + first).value_or(ProfileHeader()).rank) {
        return false;
      }
      // A damaged file of a series stays in it, so that it is refused and not passed over.
      for (const auto& [number, name] : series.names) {
        const ProfileHeader header = peek_at_profile(path_ + name).value_or(ProfileHeader());
        all.add(name, header);
        by_family[family_of(name)].add(name, header);
      }
      return true;
    };
    std::erase_if(numbered_, take);
    std::erase_if(single_, take);
    std::erase_if(single_, [&](const auto& entry) {
      const std::string& name = entry.second.names.begin()->second;
      const auto family = by_family.find(family_of(name));
      if (family == by_family.end() || lower_case(entry.first.second) != ".json") {
        return false;
      }
      all.add(name, {});
      family->second.add(name, {});
      return true;
    });
    if (by_family.size() > 1 && all.is_one_job()) {
      by_family = {{"*", all}};
    }
    for (const auto& [family, set] : by_family) {
      profile_sets_.push_back(series_of_profiles(family, set.names));
      profile_sets_.back().is_one_job = set.is_one_job();
    }
  }

  /// Empty unless there is one set, with one profile for each rank.
  [[nodiscard]] std::optional<RankFiles> only_profile_set() const {
    return profile_sets_.size() == 1 && profile_sets_.front().is_one_job
               ? std::optional(files_of(profile_sets_.front()))
               : std::nullopt;
  }
  [[nodiscard]] bool has_profile_sets() const { return !profile_sets_.empty(); }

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

  [[nodiscard]] RankFiles only_workload() {
    find_profile_sets([](const std::string&) { return true; });
    gather_unranked_profiles();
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

  [[nodiscard]] std::string hint() {
    gather_unranked_profiles();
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
    FileSeries& series = (parts.rank ? numbered_ : single_)[{parts.head, parts.extension}];
    std::string& known = series.names[parts.rank.value_or(0)];
    if (known.empty() || name < known) {  // A plain file wins over its compressed copy.
      known = std::move(name);
    }
    series.pattern = std::move(parts);
  }

  static FileSeries series_of_profiles(const std::string& family,
                                       const std::set<std::string>& names) {
    FileSeries series{.pattern = {.head = family, .extension = ".json"}, .is_profile_set = true};
    for (const std::string& name : names) {
      series.names.emplace(series.names.size(), name);
    }
    return series;
  }

  void gather_unranked_profiles() {
    std::set<std::string> names;
    std::erase_if(single_, [&](const auto& entry) {
      return entry.first.first.ends_with(profile_ending) &&
             names.insert(entry.second.names.begin()->second).second;
    });
    if (!names.empty()) {
      profile_sets_.push_back(series_of_profiles("*" + std::string(profile_ending), names));
    }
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
    for (const FileSeries& profiles : profile_sets_) {
      found.push_back(&profiles);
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
    if (series.is_profile_set) {
      const std::size_t variable =
          pattern.head.ends_with('N') ? pattern.head.size() - 1 : pattern.head.find('*');
      files.name = without_separator(std::string_view(pattern.head).substr(0, variable));
      if (files.name.empty() || pattern.head.ends_with(profile_ending)) {
        files.name = "profile";
      }
    }
    return files;
  }

  std::string path_;
  SeriesByName numbered_;
  SeriesByName single_;
  std::vector<FileSeries> profile_sets_;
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
  TraceFolder beside(folder);
  const std::string given = path.substr(folder.size());
  if (path_exists(path)) {
    beside.find_profile_sets([&](const std::string& other) {
      return lower_case(name.extension) == ".json" && family_of(other) == family_of(given);
    });
    const auto series = beside.has_profile_sets() ? beside.only_profile_set()
                        : name.rank               ? beside.series_of(name)
                                                  : std::nullopt;
    return series && (series->numbered || series->paths.size() > 1) ? *series : single_file(path);
  }
  if (!path_exists(path + ".0.et")) {
    const std::string prefix(without_separator(name.head));
    beside.find_profile_sets([&](const std::string& other) {
      const std::string_view rest =
          std::string_view(other).substr(std::min(prefix.size(), other.size()));
      return !name.rank && name.extension != ".et" && other.starts_with(prefix) &&
             rest.find_first_not_of("._-") == rest.find_first_of("0123456789");
    });
    if (const auto profiles = beside.only_profile_set()) {
      return *profiles;
    }
    beside = TraceFolder(folder);
  }
  if (const auto files = name.rank ? std::nullopt : beside.with_prefix(name)) {
    return *files;
  }
  refuse(path, "there is no such file or folder, and no rank files have this prefix",
         beside.hint());
}

}  // namespace rankcast
