#include "workload/load/loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <future>
#include <span>
#include <utility>

#include "base/huge_pages.h"
#include "base/io/file_guard.h"
#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "workload/formats/chakra/exporter.h"
#include "workload/formats/chakra/group_file.h"
#include "workload/formats/chakra/importer.h"
#include "workload/formats/json/reader.h"
#include "workload/formats/json/writer.h"
#include "workload/formats/kineto/kineto.h"
#include "workload/formats/text/text_workload.h"
#include "workload/kernels/kernel_classifier.h"
#include "workload/load/detect.h"
#include "workload/load/kept_warnings.h"
#include "workload/profile_header.h"
#include "workload/rank_files.h"
#include "workload/replicate.h"
#include "workload/validate.h"

namespace rankcast {
namespace {

/// Holds one file at a time, in memory that the next one reuses.
class OpenTrace {
 public:
  void open(const std::string& path) {
    if (path != path_) {
      path_.clear();
      // A profile has a reader of its own, and may be very large.
      if (lower_case(path).find(".json", folder_of(path).size()) != std::string::npos &&
          peek_at_profile(path)) {
        encoding_ = Encoding::kineto;
        path_ = path;
        return;
      }
      make_room_for(path);
      read_file(path, content_);
      encoding_ = detect_encoding(content_, path);
      if (encoding_ == Encoding::json) {
        json_.open(content_, path);
      }
      path_ = path;
    }
  }

  [[nodiscard]] Encoding encoding() const { return encoding_; }
  [[nodiscard]] std::size_t size() const { return content_.size(); }
  [[nodiscard]] const JsonTrace& json() const { return json_; }
  [[nodiscard]] bool is_whole_json() const {
    return encoding_ == Encoding::json && json_.is_whole_workload();
  }
  [[nodiscard]] bool is_one_chakra_rank() const {
    return encoding_ == Encoding::protobuf || (encoding_ == Encoding::json && !is_whole_json());
  }

  void add_rank_to(chakra::Importer& importer, const ReadOptions& options) {
    const std::string path = std::exchange(path_, {});
    if (!is_one_chakra_rank()) {
      refuse(path, "this file is not one rank's Chakra trace, as the others are",
             "copy or write it again");
    }
    if (encoding_ == Encoding::json) {
      json_.add_rank_to(importer, options);
    } else {
      importer.add_et_file(content_, path);
    }
  }

 private:
  void make_room_for(const std::string& path) {
    std::error_code has_no_size;
    const std::size_t size = std::filesystem::file_size(path, has_no_size);
    if (!has_no_size && size <= input_limit && size + input_padding > content_.capacity()) {
      content_.clear();
      content_.reserve(size + input_padding);
      advise_huge_pages(content_.data(), size);
    }
  }

  std::string path_;
  std::string content_;
  Encoding encoding_ = Encoding::protobuf;
  JsonTrace json_;
};

GroupTable groups_from(const std::string& path) {
  return path.empty() ? GroupTable() : chakra::read_group_file(path);
}

/// Large files are read, decompressed and parsed on a second core, one file ahead.
void add_ranks(std::span<const std::string> paths, OpenTrace& first, chakra::Importer& importer,
               const ReadOptions& options) {
  constexpr std::size_t worth_a_thread = std::size_t{2} << 20;
  OpenTrace second;
  OpenTrace* present = &first;
  OpenTrace* next = &second;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    present->open(paths[index]);
    std::future<void> opening;
    if (index + 1 < paths.size() && present->size() >= worth_a_thread) {
      opening = std::async(guarded([next, &path = paths[index + 1]] { next->open(path); }));
    }
    present->add_rank_to(importer, options);
    if (opening.valid()) {
      opening.get();
      std::swap(present, next);
    }
  }
}

Workload read_chakra_ranks(const RankFiles& files, OpenTrace& trace, ReadOptions& options,
                           Warnings& warnings) {
  const std::string form = trace.encoding() == Encoding::json ? trace.json().form_name() : "";
  if (!form.empty() && !files.numbered && !options.ranks) {
    options.ranks = trace.json().stated_ranks();
  }
  if (files.first_rank != 0 && !(options.ranks > files.first_rank)) {
    refuse(files.paths.front(),
           fmt::format("this is rank {}, and the file of rank 0 is missing", files.first_rank),
           "supply one file for each rank, or let this one stand for all with --ranks N");
  }
  if (const std::string beside = files.folder + std::string(chakra::group_file_name);
      options.groups_file.empty() && path_exists(beside)) {
    options.groups_file = beside;
  }
  chakra::Importer importer(groups_from(options.groups_file), options, Rank(files.first_rank),
                            warnings);
  if (files.paths.size() == 1) {
    importer.expect_one_rank();
  }
  add_ranks(files.paths, trace, importer, options);
  Workload workload = importer.finish();
  workload.format.insert(0, form);
  return workload;
}

Workload read_text(const std::string& path, const ReadOptions& options, Warnings& warnings) {
  const std::string text = read_text_file(path);
  if (!is_text_workload(text)) {
    const std::string_view start = trim(text).substr(0, trim(text).find('\n'));
    refuse(path,
           start.empty() ? "the file is empty"
                         : "this is not a workload: it starts with " + quote(start),
           "give a Chakra trace (.et or JSON), a Kineto profile or an ASTRA-sim text workload");
  }
  return read_text_workload(path, text, options, warnings);
}

Workload read_files(const RankFiles& files, OpenTrace& trace, ReadOptions& options,
                    Warnings& warnings) {
  const std::string& first = files.paths.front();
  trace.open(first);
  if (trace.is_one_chakra_rank()) {
    return read_chakra_ranks(files, trace, options, warnings);
  }
  if (trace.encoding() != Encoding::kineto && files.paths.size() > 1) {
    refuse(first,
           fmt::format("this file is not one rank's trace, though {} is beside it", files.paths[1]),
           "name the one file to read");
  }
  if (trace.is_whole_json()) {
    return trace.json().read_whole_workload(groups_from(options.groups_file), options, warnings);
  }
  if (!options.groups_file.empty()) {
    warnings.add(options.groups_file +
                 " is not used, since this kind of workload has its own groups");
  }
  return trace.encoding() == Encoding::kineto ? read_kineto(files.paths, options, warnings)
                                              : read_text(first, options, warnings);
}

void fit_ranks(Workload& workload, Rank origin, const ReadOptions& options, Warnings& warnings) {
  const std::size_t ranks = workload.ranks.size();
  if (ranks == 1 && options.ranks > 1) {
    replicate_rank(workload, origin, *options.ranks);
  } else if (options.ranks && *options.ranks != ranks) {
    refuse("--ranks",
           fmt::format("{} were asked for, but the workload has {}", *options.ranks, ranks),
           "leave --ranks out; it is for a text workload, or one rank's trace that stands for all");
  } else if (ranks == 1 && !options.ranks && !workload.ranks.front().groups.empty()) {
    warnings.add(
        "the workload has one rank, so its collectives move no data; --ranks N lets that rank "
        "stand for N");
  }
}

/// A number in the name of a whole workload, as in step.8.json, is no rank. A profile that is named
/// stands alone for `ranks`, unless that is the number of those beside it.
RankFiles files_named_by(const std::string& path, OpenTrace& trace,
                         std::optional<std::uint32_t> ranks = {}) {
  if (!path_exists(path) || is_folder(path) ||
      lower_case(path).find(".json", folder_of(path).size()) == std::string::npos) {
    return find_rank_files(path);
  }
  trace.open(path);
  if (trace.encoding() != Encoding::kineto) {
    return trace.is_whole_json() ? single_file(path) : find_rank_files(path);
  }
  try {
    RankFiles files = find_rank_files(path);
    return ranks && *ranks != files.paths.size() ? single_file(path) : files;
  } catch (const Error&) {
    return single_file(path);  // The numbers in the names have gaps, so they are those of steps.
  }
}

void warn_of_unused_options(const Workload& workload, const ReadOptions& options, Encoding encoding,
                            Warnings& warnings) {
  if (options.time_unit && encoding != Encoding::json && !workload.format.ends_with("0.0.1")) {
    warnings.add("--time-unit is not used, since this kind of workload has a unit of its own");
  }
  if (!options.data_parallel.empty() && (encoding != Encoding::kineto || !options.ranks)) {
    warnings.add("--data-parallel is not used, since it is for a profile with --ranks");
  }
  if (options.element_bytes &&
      workload.format.find(chakra::counted_in_elements) == std::string::npos) {
    warnings.add("--element-bytes is not used, since this workload's sizes are bytes");
  }
}

}  // namespace

Workload read_workload(const std::string& path, const ReadOptions& given, Warnings& warnings) {
  ReadOptions options = given;
  OpenTrace trace;
  if (!options.kernels_file.empty()) {
    options.kernel_patterns = read_text_file(options.kernels_file);
    const KernelClassifier checked(options.kernel_patterns, options.kernels_file);
  }
  const RankFiles files = files_named_by(path, trace, options.ranks);
  Warnings of_the_files;
  Workload workload = read_files(files, trace, options, of_the_files);
  keep_warnings(workload, of_the_files.messages(), warnings);
  if (!options.kernel_patterns.empty()) {
    std::erase_if(workload.metadata,
                  [](const Attribute& entry) { return entry.name == kernel_patterns_entry; });
    workload.metadata.push_back({std::string(kernel_patterns_entry), options.kernel_patterns});
  }
  warn_of_unused_options(workload, options, trace.encoding(), warnings);
  if (std::ranges::all_of(workload.ranks,
                          [](const RankTrace& rank) { return rank.program->nodes.empty(); })) {
    warnings.add(path + ": the workload holds no nodes");
  }
  fit_ranks(workload, Rank(files.first_rank), options, warnings);
  if (workload.name.empty()) {
    workload.name = files.name;
  }
  return workload;
}

bool is_interpreted(const Workload& workload) {
  return workload.format.find(chakra::with_inferences) != std::string::npos ||
         workload.format.find(chakra::counted_in_elements) != std::string::npos;
}

std::vector<std::string> find_workload_files(const std::string& path) {
  // Only a name with a number needs a look inside, which would read a large file twice.
  RankFiles files = find_rank_files(path);
  if (OpenTrace trace; files.paths.size() > 1) {
    files = files_named_by(path, trace);
  }
  for (std::size_t rank = 0, ranks = files.paths.size(); rank < ranks; ++rank) {
    if (auto host = kineto::host_trace_beside(files.paths[rank])) {
      files.paths.push_back(std::move(*host));
    }
  }
  if (const std::string groups = files.folder + std::string(chakra::group_file_name);
      path_exists(groups)) {
    files.paths.push_back(groups);
  }
  return files.paths;
}

std::vector<Error> find_file_problems(const std::string& path, const ReadOptions& options,
                                      std::size_t most) {
  OpenTrace trace;
  const RankFiles files = find_rank_files(path);
  std::vector<Error> problems;
  for (std::size_t rank = 0;
       files.paths.size() > 1 && rank < files.paths.size() && problems.size() < most; ++rank) {
    try {
      trace.open(files.paths[rank]);
      if (trace.is_one_chakra_rank()) {
        Warnings ignored;
        chakra::Importer importer({}, options, Rank(rank), ignored);
        trace.add_rank_to(importer, options);
      }
    } catch (const Error& problem) {
      problems.push_back(problem);
    }
  }
  return problems;
}

Workload load_workload(const std::string& path, const ReadOptions& options, Warnings& warnings) {
  Workload workload = read_workload(path, options, warnings);
  validate(workload, warnings);
  return workload;
}

void check_workload_output(const std::string& path) {
  const std::string name = lower_case(path.substr(folder_of(path).size()));
  if (!(name.ends_with(".json") || name.ends_with(".et")) || name.starts_with('.')) {
    refuse(path, "this name does not tell which format to write",
           "give NAME.json for one JSON file, or NAME.et for NAME.0.et, NAME.1.et and so on");
  }
}

std::string write_workload(const Workload& workload, const std::string& path) {
  check_workload_output(path);
  make_folder(folder_of(path));
  if (lower_case(path).ends_with(".json")) {
    write_json_workload(workload, path);
    return path;
  }
  const std::string prefix = path.substr(0, path.rfind('.'));
  chakra::write_et_workload(workload, prefix);
  const std::size_t last = workload.ranks.size() - 1;
  return fmt::format("{}.0.et{} and {}{}", prefix,
                     last > 0 ? fmt::format(" to {}.{}.et", prefix, last) : "", folder_of(path),
                     chakra::group_file_name);
}

}  // namespace rankcast
