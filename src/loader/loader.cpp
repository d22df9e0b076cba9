#include "loader/loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/chakra/group_file.h"
#include "formats/chakra/importer.h"
#include "formats/kineto/kineto.h"
#include "formats/text_workload/text_workload.h"
#include "io/input_file.h"
#include "io/paths.h"
#include "loader/detect.h"
#include "workload/rank_files.h"
#include "workload/replicate.h"
#include "workload/validate.h"

namespace rankcast {
namespace {

GroupTable groups_for(const RankFiles& files, const ReadOptions& options) {
  if (!options.groups_file.empty()) {
    return chakra::read_group_file(options.groups_file);
  }
  const std::string beside = files.folder + std::string(chakra::group_file_name);
  return path_exists(beside) ? chakra::read_group_file(beside) : GroupTable();
}

void require_rank_zero(const RankFiles& files, const ReadOptions& options) {
  if (files.first_rank != 0 && !(options.ranks > files.first_rank)) {
    refuse(files.paths.front(),
           fmt::format("this is rank {}, and the file of rank 0 is missing", files.first_rank),
           "supply one file for each rank, or let this one stand for all with --ranks N");
  }
}

/// `content` holds the first file. Only one file is open, and two are in memory, at a time.
Workload read_protobuf(const RankFiles& files, std::string& content, const ReadOptions& options,
                       Warnings& warnings) {
  require_rank_zero(files, options);
  chakra::Importer importer(groups_for(files, options), options, Rank(files.first_rank), warnings);
  for (const std::string& path : files.paths) {
    if (&path != &files.paths.front()) {
      read_file(path, content);
    }
    importer.add_et_file(content, path);
  }
  return importer.finish();
}

Workload read_text(const std::string& path, const ReadOptions& options, Warnings& warnings) {
  const std::string text = read_text_file(path);
  if (!is_text_workload(text)) {
    refuse(path,
           trim(text).empty() ? "the file is empty"
                              : "this is not a workload: it starts with " +
                                    quote(split(trim(text).substr(0, 200), '\n').front()),
           "give a Chakra trace (.et or JSON), a Kineto profile or an ASTRA-sim text workload");
  }
  return read_text_workload(path, text, options, warnings);
}

void warn_of_unused_groups(const ReadOptions& options, Warnings& warnings) {
  if (!options.groups_file.empty()) {
    warnings.add(options.groups_file +
                 " is not used, since this kind of workload has its own groups");
  }
}

Workload read_any(const RankFiles& files, const ReadOptions& options, Warnings& warnings) {
  const std::string& first = files.paths.front();
  std::string content = read_file(first);
  switch (detect_encoding(content, first)) {
    case Encoding::kineto:
      warn_of_unused_groups(options, warnings);
      content = std::string();
      return read_kineto(files.paths, options, warnings);
    case Encoding::text:
      warn_of_unused_groups(options, warnings);
      return read_text(first, options, warnings);
    default:
      return read_protobuf(files, content, options, warnings);
  }
}

void fit_ranks(Workload& workload, const RankFiles& files, const ReadOptions& options,
               Warnings& warnings) {
  const std::size_t ranks = workload.ranks.size();
  if (ranks == 1 && options.ranks > 1) {
    replicate_rank(workload, Rank(files.first_rank), *options.ranks);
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

}  // namespace

Workload read_workload(const std::string& path, const ReadOptions& options, Warnings& warnings) {
  if (options.ranks && (*options.ranks == 0 || *options.ranks > max_ranks)) {
    refuse("--ranks", fmt::format("{} is out of range", *options.ranks),
           fmt::format("give a number from 1 to {}", max_ranks));
  }
  const RankFiles files = find_rank_files(path);
  Workload workload = read_any(files, options, warnings);
  fit_ranks(workload, files, options, warnings);
  if (workload.name.empty()) {
    workload.name = files.name;
  }
  return workload;
}

Workload load_workload(const std::string& path, const ReadOptions& options, Warnings& warnings) {
  Workload workload = read_workload(path, options, warnings);
  validate(workload, warnings);
  return workload;
}

}  // namespace rankcast
