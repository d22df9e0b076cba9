#include "api/common/json_document.h"
#include "rankcast/run.h"
#include "results/analysis/result_keys.h"

namespace rankcast {

std::string to_json(const RunResult& result) {
  JsonDocument document("run", result.warnings);
  constexpr std::size_t most_bytes_of_row = 320;
  document.reserve(most_bytes_of_row * (result.ranks.size() + result.analysis.collectives.size()));
  JsonWriter& json = document.writer();
  visit_keys(result, [&](std::string_view key, const auto& member) {
    // The long lists come last, after what a person looks for.
    if (key == "plans" && !result.jobs.empty()) {
      write_json(json.key("jobs"), result.jobs);
    } else if (key == "plans") {
      if (result.training) {
        write_json(json.key("training"), *result.training);
      }
      write_keys(json, result.analysis);
    }
    write_json(json.key(key), member);
  });
  return document.finish();
}

}  // namespace rankcast
