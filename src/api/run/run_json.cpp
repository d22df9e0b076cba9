#include "api/common/json_document.h"
#include "api/run/training.h"
#include "rankcast/run.h"
#include "results/report/analysis_output.h"

namespace rankcast {
namespace {

void write_rank_results(JsonWriter& json, const std::vector<RankResult>& ranks) {
  json.key("ranks").begin_array();
  for (const RankResult& rank : ranks) {
    json.begin_object().key("rank").integer(rank.rank);
    json.key("finish_ns").number(rank.finish_ns);
    json.key("compute_ns").number(rank.compute_ns);
    json.key("exposed_comm_ns").number(rank.exposed_comm_ns);
    json.key("other_ns").number(rank.other_ns);
    json.key("waiting_ns").number(rank.waiting_ns);
    json.key("hidden_comm_ns").number(rank.hidden_comm_ns).end_object();
  }
  json.end_array();
}

void write_plan_uses(JsonWriter& json, const RunResult& result) {
  json.key("plans").begin_array();
  for (const UsedPlan& plan : result.plans) {
    json.begin_object().key("name").text(plan.name).key("source").text(plan.source);
    json.key("collective").text(plan.collective).key("ranks").integer(plan.ranks);
    json.key("least_bytes").integer(plan.least_bytes).key("most_bytes").integer(plan.most_bytes);
    json.key("calls").unsigned_integer(plan.calls).end_object();
  }
  json.end_array().key("unused_plans").begin_array();
  for (const SkippedPlan& plan : result.unused_plans) {
    json.begin_object().key("name").text(plan.name).key("source").text(plan.source);
    json.key("reason").text(plan.reason).end_object();
  }
  json.end_array();
}

}  // namespace

std::string to_json(const RunResult& result) {
  JsonDocument document("run", result.warnings);
  JsonWriter& json = document.writer();
  json.key("workload").text(result.workload);
  json.key("cluster").text(result.cluster).key("gpus").integer(result.gpus);
  json.key("network_model").text(result.network_model).key("engine").text(result.engine);
  json.key("finish_ns").number(result.finish_ns);
  json.key("slowest_rank").integer(result.slowest_rank);
  if (result.training) {
    write_training(json, *result.training);
  }
  report::write_analysis(json, result.analysis);
  write_plan_uses(json, result);
  json.key("counters").begin_object();
  for (const auto& [name, count] : result.counters) {
    json.key(name).unsigned_integer(count);
  }
  json.end_object();
  write_rank_results(json, result.ranks);
  return document.finish();
}

}  // namespace rankcast
