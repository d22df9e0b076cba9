#include <algorithm>

#include "base/io/paths.h"
#include "workload/formats/kineto/comm_facts.h"
#include "workload/formats/kineto/kineto.h"
#include "workload/formats/kineto/profile.h"
#include "workload/formats/kineto/profiler_json.h"

namespace rankcast::kineto {

std::optional<std::string> host_trace_beside(std::string path) {
  constexpr std::string_view word = "kineto";
  const std::size_t found = path.rfind(word);
  if (found == std::string::npos || path.find('/', found) != std::string::npos) {
    return std::nullopt;
  }
  path.replace(found, word.size(), "host");
  const std::string plain = path.ends_with(".gz") ? path.substr(0, path.size() - 3) : path;
  for (const std::string& candidate : {plain, plain + ".gz"}) {
    if (path_exists(candidate)) {
      return candidate;
    }
  }
  return std::nullopt;
}

namespace {

/// Each `record_param_comms` of a host trace, in the order of the calls.
std::vector<CommFacts> read_host_parameters(const std::string& path) {
  const ProfilerJson file(path);
  std::multimap<std::int64_t, CommFacts> by_id;
  for (const JsonValue& node : file.root()["nodes"].items()) {
    if (node["name"].as_text() != "record_param_comms") {
      continue;
    }
    const bool nested = node["inputs"].is_object();  // From schema 1.0.2 on.
    const JsonValue values = nested ? node["inputs"]["values"] : node["inputs"];
    const JsonValue types = nested ? node["inputs"]["types"] : node["input_types"];
    const bool starts_with_tensors =
        types.item(0).as_text().find("Tensor") != std::string_view::npos;
    by_id.emplace(node["id"].as_integer().value_or(0),
                  read_comm_parameters(values.items(), starts_with_tensors));
  }
  std::vector<CommFacts> calls;
  for (auto& entry : by_id) {
    calls.push_back(std::move(entry.second));
  }
  return calls;
}

/// A call's parameters name the same operation as the backend's operator within them.
bool describes_call(const CommFacts& host, const CommOperator* recorded, const CommOperator* end) {
  if (recorded->facts.sequence && host.sequence != recorded->facts.sequence) {
    return false;
  }
  const CommOperator* inner = std::find_if(
      recorded + 1, end, [&](const CommOperator& next) { return next.thread == recorded->thread; });
  if (inner == end || inner->time.start >= recorded->time.end ||
      inner->layer != CommOperator::Layer::backend) {
    return true;
  }
  return host.role == inner->facts.role && (host.collective == inner->facts.collective ||
                                            inner->facts.collective == Collective::barrier);
}

}  // namespace

std::optional<std::string> complete_from_host_trace(Profile& profile) {
  std::vector<CommOperator*> recorded;
  bool named = false;
  for (CommOperator& comm : profile.operators) {
    if (comm.layer == CommOperator::Layer::parameters) {
      recorded.push_back(&comm);
      named = named || comm.facts.role != CommFacts::Role::unknown;
    }
  }
  auto path = recorded.empty() || named ? std::nullopt : host_trace_beside(profile.path);
  if (!path) {
    return std::nullopt;
  }
  // The two recorders start together, and may stop a few calls apart.
  const std::vector<CommFacts> host = read_host_parameters(*path);
  const std::size_t shared = std::min(host.size(), recorded.size());
  const CommOperator* end = profile.operators.data() + profile.operators.size();
  for (std::size_t i = 0; i < shared; ++i) {
    if (!describes_call(host[i], recorded[i], end)) {
      return path;
    }
  }
  for (std::size_t i = 0; i < shared; ++i) {
    recorded[i]->facts.complete_from(host[i]);
  }
  return std::nullopt;
}

}  // namespace rankcast::kineto
