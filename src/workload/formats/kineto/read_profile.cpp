#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/error.h"
#include "base/text.h"
#include "workload/formats/kineto/comm_facts.h"
#include "workload/formats/kineto/profile.h"
#include "workload/formats/kineto/profiler_json.h"

namespace rankcast::kineto {
namespace {

/// Keeps a profile's times, and their differences, far below time_limit.
constexpr std::int64_t longest_profile_ns = 86'400'000'000'000;
/// The streams of a process's second GPU are numbered from here, and so on.
constexpr std::int64_t streams_per_device = std::int64_t{1} << 32;

/// Timestamps are microseconds since 1970, too many digits for a double to hold as nanoseconds.
std::optional<std::int64_t> nanoseconds_of(const JsonValue& microseconds) {
  const double value = microseconds.as_number().value_or(-1);
  if (value < 0 || value > 4e15) {
    return std::nullopt;
  }
  const double whole = std::floor(value);
  return static_cast<std::int64_t>(whole) * 1000 + std::llround((value - whole) * 1000);
}

RuntimeCall::Kind kind_of_call(std::string_view name) {
  using Kind = RuntimeCall::Kind;
  const auto has = [&](std::string_view part) { return name.find(part) < name.size(); };
  if (has("StreamWaitEvent")) {
    return Kind::wait_event;
  }
  if (has("EventRecord")) {
    return Kind::record_event;
  }
  if (has("Synchronize")) {
    return has("Stream") ? Kind::sync_stream
                         : (has("Event") ? Kind::sync_event : Kind::sync_device);
  }
  if (name == "cudaFree" || name == "hipFree") {
    return Kind::sync_device;
  }
  return has("Memcpy") && !has("Async") ? Kind::copy : Kind::other;
}

std::int64_t thread_of(const JsonValue& event) {
  const JsonValue id = event["tid"];
  const auto number = id.as_integer();
  return number ? *number : static_cast<std::int64_t>(std::hash<std::string_view>()(id.as_text()));
}

class EventReader {
 public:
  explicit EventReader(Profile& profile) : profile_(profile) {}

  void read(const JsonValue& event) {
    ++position_;
    if (event["ph"].as_text() != "X") {
      return;
    }
    const std::string category = lower_case(event["cat"].as_text());
    const std::string_view name = event["name"].as_text();
    if (category == "cpu_op" || category == "user_annotation" || category == "operator") {
      read_operator(event, name);
    } else if (category.ends_with("runtime") || category.ends_with("_driver")) {
      profile_.calls.push_back({interval_of(event), thread_of(event), correlation_of(event["args"]),
                                kind_of_call(name)});
    } else if (category == "kernel" || category.ends_with("memcpy") ||
               category.ends_with("memset")) {
      read_operation(event, name);
    } else if (category == "cuda_sync") {
      read_named_wait(event["args"]);
    }
  }

  /// A GPU may still be running the previous step when the first one starts.
  void finish() {
    profile_.devices = static_cast<int>(devices_.size());
    profile_.start = first_step_.value_or(first_event_);
    for (const GpuOperation& operation : profile_.operations) {
      profile_.start = std::min(profile_.start, operation.time.start);
    }
  }

 private:
  static std::int64_t correlation_of(const JsonValue& args) {
    return args["correlation"].as_integer().value_or(-1);
  }

  Interval interval_of(const JsonValue& event) {
    const auto start = nanoseconds_of(event["ts"]);
    const auto length = nanoseconds_of(event["dur"]);
    if (start && !origin_ns_) {
      origin_ns_ = start;
      profile_.epoch_ns += *start;
    }
    if (!start || !length || std::abs(*start - *origin_ns_) + *length > longest_profile_ns) {
      refuse(fmt::format("{}: traceEvents[{}]", profile_.path, position_ - 1),
             fmt::format("the event {} has no usable \"ts\" and \"dur\"",
                         quote(event["name"].as_text())),
             "both are microseconds, not negative, and all events lie within one day");
    }
    const Time from = nanoseconds(*start - *origin_ns_);
    first_event_ = std::min(first_event_, from);
    return {from, from + nanoseconds(*length)};
  }

  void read_operator(const JsonValue& event, std::string_view name) {
    // The profiler gives a negative length to an operator that was still open when it stopped.
    if (event["dur"].as_number().value_or(0) < 0) {
      return;
    }
    const Interval time = interval_of(event);
    if (name.starts_with("ProfilerStep#")) {
      ++profile_.steps;
      first_step_ = std::min(first_step_.value_or(time.start), time.start);
    } else if (auto comm = read_comm_operator(name, event["args"])) {
      comm->time = time;
      comm->thread = thread_of(event);
      profile_.operators.push_back(std::move(*comm));
    }
  }

  std::int64_t stream_of(const JsonValue& args, std::string_view key) {
    const std::int64_t stream = args[key].as_integer().value_or(-1);
    if (stream < 0 || stream >= streams_per_device - 1) {
      return -1;
    }
    const auto device = devices_.emplace(args["device"].as_integer().value_or(0), devices_.size());
    return static_cast<std::int64_t>(device.first->second) * streams_per_device + stream;
  }

  void read_operation(const JsonValue& event, std::string_view name) {
    const JsonValue args = event["args"];
    GpuOperation operation{.time = interval_of(event),
                           .name = std::string(name),
                           .stream = stream_of(args, "stream"),
                           .correlation = correlation_of(args),
                           .blocking_copy = name.ends_with("Pageable)")};
    if (operation.stream < 0) {
      operation.stream = thread_of(event) & (streams_per_device - 1);
    }
    if (auto facts = read_comm_kernel(name, args)) {
      operation.calls.push_back(std::move(*facts));
    }
    profile_.operations.push_back(std::move(operation));
  }

  void read_named_wait(const JsonValue& args) {
    profile_.named_waits[correlation_of(args)] = {
        stream_of(args, "stream"), stream_of(args, "wait_on_stream"),
        args["wait_on_cuda_event_record_corr_id"].as_integer().value_or(-1)};
  }

  Profile& profile_;
  std::size_t position_ = 0;
  std::optional<std::int64_t> origin_ns_;
  Time first_event_;
  std::optional<Time> first_step_;
  std::map<std::int64_t, std::size_t> devices_;
};

void read_distributed_info(const JsonValue& info, Profile& profile) {
  profile.rank = info["rank"].as_integer();
  profile.world_size = info["world_size"].as_integer();
  const bool fits = profile.rank.value_or(0) >= 0 && profile.world_size.value_or(1) <= 1 << 22 &&
                    (!profile.world_size || profile.rank.value_or(0) < *profile.world_size);
  if (!fits) {
    refuse(profile.path + ": distributedInfo",
           fmt::format("rank {} does not fit a world_size of {}", profile.rank.value_or(0),
                       profile.world_size.value_or(0)),
           "ranks count from 0, and a job has at most 4,194,304");
  }
  for (const JsonValue& group : info["pg_config"].items()) {
    profile.groups[std::string(group["pg_name"].as_text())] = integers_of(group["ranks"]);
  }
}

/// An enclosing event comes before those within it.
template <typename Event>
void sort_by_start(std::vector<Event>& events) {
  std::stable_sort(events.begin(), events.end(), [](const Event& a, const Event& b) {
    return a.time.start != b.time.start ? a.time.start < b.time.start : a.time.end > b.time.end;
  });
}

}  // namespace

Profile read_profile(const std::string& path) {
  const ProfilerJson file(path);
  const JsonValue document = file.root();
  Profile profile{.path = path};
  read_distributed_info(document["distributedInfo"], profile);
  profile.epoch_ns = std::clamp<std::int64_t>(
      document["baseTimeNanoseconds"].as_integer().value_or(0), 0, std::int64_t{1} << 62);

  EventReader reader(profile);
  for (const JsonValue& event : document["traceEvents"].items()) {
    reader.read(event);
  }
  if (profile.operations.empty()) {
    refuse(path, "\"traceEvents\" holds no GPU kernel",
           "record it with torch.profiler, with activities=[ProfilerActivity.CPU, "
           "ProfilerActivity.CUDA]");
  }
  reader.finish();
  sort_by_start(profile.operators);
  sort_by_start(profile.calls);
  std::stable_sort(
      profile.operations.begin(), profile.operations.end(),
      [](const GpuOperation& a, const GpuOperation& b) { return a.time.start < b.time.start; });
  return profile;
}

}  // namespace rankcast::kineto
