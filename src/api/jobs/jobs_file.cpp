#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <limits>
#include <map>

#include "api/jobs/job_names.h"
#include "api/jobs/job_placement.h"
#include "api/options/tables.h"
#include "base/error.h"
#include "base/io/config.h"
#include "base/io/file_guard.h"
#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "rankcast/jobs.h"
#include "rankcast/plans.h"
#include "workload/load/detect.h"

namespace rankcast {
namespace {

constexpr std::int64_t jobs_format = 1;

/// Nothing for a folder, a prefix or a pipe, which can be read only once.
std::string start_of_regular_file(const std::string& path, std::size_t size) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? read_file_start(path, size) : "";
}

bool is_text_workload(const std::string& path) {
  std::string start = start_of_regular_file(path, 4096);
  return !start.empty() && detect_encoding(start, path) == Encoding::text;
}

/// "llama" for runs/llama.json.gz, and for the folder runs/llama/.
std::string stem_of_path(const std::string& path) {
  std::filesystem::path name = std::filesystem::path(path).lexically_normal();
  name = name.has_filename() ? name.filename() : name.parent_path().filename();
  if (name.extension() == ".gz" || name.extension() == ".zst") {
    name = name.stem();
  }
  const std::filesystem::path suffix = name.extension();
  return (suffix == ".json" || suffix == ".txt" || suffix == ".et" ? name.stem() : name).string();
}

class JobsReader {
 public:
  JobsReader(const std::string& path, const WorkloadOptions& reading)
      : folder_(folder_of(path)), reading_(reading) {}

  Job read(const Config& entry) {
    entry.allow_keys({"workload", "name", "gpus", "start", "repeats", "plans", "algorithm",
                      "groups", "ranks", "time_unit", "data_parallel", "kernels", "element_bytes",
                      "as_written"});
    std::string gpus;
    std::string place = entry.place;
    if (const Config* list = entry.find("gpus")) {
      place = list->place;
      for (const Config& item : one_or_many(*list)) {
        gpus += (gpus.empty() ? "" : ",") + item.text();
      }
      if (trim(gpus).empty()) {
        refuse(place, "the job's list of GPUs is empty", "list some, or write packed");
      }
    }
    Job job{.workload = workload_of(entry, read_gpu_request(gpus, place).gpus.size()),
            .gpus = gpus,
            .place = entry.place};
    const auto read = [&](std::string_view key, const auto& take) {
      if (const Config* value = entry.find(key)) {
        take(*value);
      }
    };
    read("name", [&](const Config& value) { job.name = value.text(); });
    read("start", [&](const Config& value) { job.start_ns = to_nanoseconds(value.time()); });
    read("repeats", [&](const Config& value) {
      job.repeats = static_cast<std::uint32_t>(value.integer(1, 1'000'000));
    });
    read("algorithm", [&](const Config& value) { job.algorithm = value.text(); });
    read("plans", [&](const Config& list) {
      for (const Config& file : one_or_many(list)) {
        std::ranges::move(load_plans(path_in(folder_, file.text())), std::back_inserter(job.plans));
      }
    });
    return job;
  }

 private:
  /// Jobs that read the same files in the same way share what was read.
  WorkloadHandle workload_of(const Config& entry, std::size_t listed_gpus) {
    const Config& file = entry.at("workload");
    const std::string path = path_in(folder_, file.text());
    WorkloadOptions options = reading_;
    std::vector<std::string> key{path};
    for (const Option& option : options_of(options)) {
      if (const Config* value = entry.find(option.keyword())) {
        const bool is_path = option.form == Option::Form::input_file;
        option.set(is_path ? path_in(folder_, value->text()) : value->text(), value->place);
        key.push_back(option.keyword() + "=" + value->text());
      }
    }
    if (!options.ranks && listed_gpus > 0 && is_text_workload(path)) {
      options.ranks = static_cast<std::uint32_t>(listed_gpus);
      key.push_back(fmt::format("ranks={}", listed_gpus));
    }
    auto known = workloads_.find(key);
    if (known == workloads_.end()) {
      if (is_jobs_file(path)) {
        refuse(file.place, quote(file.text()) + " is a jobs file, and not a workload",
               "copy its jobs into this file");
      }
      known = workloads_.emplace(std::move(key), WorkloadHandle(path, options)).first;
    }
    return known->second;
  }

  std::string folder_;
  WorkloadOptions reading_;
  std::map<std::vector<std::string>, WorkloadHandle> workloads_;
};

}  // namespace

bool is_jobs_file(const std::string& path) {
  if (const std::string name = lower_case(path);
      name.ends_with(".yaml") || name.ends_with(".yml")) {
    return path_exists(path) && !is_folder(path);
  }
  constexpr std::size_t largest_without_suffix = 1 << 16;
  const UnguardedReads unguarded;
  try {
    std::string start = start_of_regular_file(path, largest_without_suffix);
    if (start.size() >= largest_without_suffix ||
        detect_encoding(start, path) == Encoding::protobuf ||
        start.find("jobs") == std::string::npos) {
      return false;
    }
    const Config document = parse_yaml(start, path);
    return document.shape == Config::Shape::map && document.find("jobs") != nullptr;
  } catch (const Error&) {
    return false;  // The reader of workloads says what is wrong with it.
  }
}

JobSet load_jobs(const std::string& path, const WorkloadOptions& reading) {
  const FileGuard guard;
  const Config document = read_yaml(path);
  if (document.shape != Config::Shape::map || document.find("jobs") == nullptr) {
    refuse(path, "the file has no list of jobs, and YAML is not a format of workloads",
           "write `jobs: [{workload: FILE}]`; a cluster file goes after --cluster");
  }
  const Config* format = document.find("format");
  if (format != nullptr &&
      format->integer(1, std::numeric_limits<std::int64_t>::max()) > jobs_format) {
    refuse(format->place,
           fmt::format("the file has format {}, and this Rankcast reads format {}", format->text(),
                       jobs_format),
           "use a newer Rankcast");
  }
  document.allow_keys({"format", "jobs", "seed"});
  JobSet set{.name = path};
  if (const Config* seed = document.find("seed")) {
    set.seed = seed->integer(0, std::numeric_limits<std::int64_t>::max());
  }
  JobsReader reader(path, reading);
  std::vector<std::string> stems;
  for (const Config& entry : document.at("jobs").items()) {
    set.jobs.push_back(reader.read(entry));
    stems.push_back(stem_of_path(entry.at("workload").text()));
  }
  const std::vector<std::string> names = name_jobs(set.jobs, stems);
  for (std::size_t index = 0; index < names.size(); ++index) {
    set.jobs[index].name = names[index];
  }
  set.files = guard.inputs();
  return set;
}

}  // namespace rankcast
