#include "api/jobs/job_names.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace rankcast {

std::string place_of(const Job& job, const std::string& name) {
  return job.place.empty() ? "job " + quote(name) : job.place;
}

std::vector<std::string> name_jobs(std::span<const Job> jobs, std::span<const std::string> stems) {
  std::set<std::string> taken;
  std::map<std::string, int> namesakes;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const Job& job = jobs[index];
    if (job.name.empty()) {
      ++namesakes[stems[index]];
    } else if (!taken.insert(job.name).second) {
      refuse(place_of(job, job.name), "two jobs have the name " + quote(job.name),
             "give each its own");
    }
  }
  std::vector<std::string> names;
  std::map<std::string, int> numbers;
  for (const Job& job : jobs) {
    std::string name = job.name;
    const std::string& stem = stems[names.size()];
    if (name.empty() && namesakes[stem] == 1 && taken.insert(stem).second) {
      name = stem;
    }
    while (name.empty()) {
      name = fmt::format("{}-{}", stem, ++numbers[stem]);
      name = taken.insert(name).second ? name : "";
    }
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace rankcast
