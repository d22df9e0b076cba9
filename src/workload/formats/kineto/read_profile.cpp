#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "workload/formats/kineto/comm_facts.h"
#include "workload/formats/kineto/profile.h"
#include "workload/formats/kineto/profiler_json.h"

namespace rankcast::kineto {
namespace {

/// Keeps a profile's times, and their differences, far below time_limit.
constexpr std::int64_t longest_profile_ns = 86'400'000'000'000;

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

/// Whether the profile's times count from long before it, so that zero cannot be one of them.
bool counts_from_afar(const JsonValue& events) {
  constexpr double minute_us = 60e6;
  constexpr std::size_t sample = 64;
  bool is_far = false;
  for (std::size_t i = 0; i < sample; ++i) {
    const JsonValue event = events.item(i);
    if (const double start = event["ts"].as_number().value_or(0); start > 0) {
      is_far = start > minute_us;
      if (!is_far) {
        return false;
      }
    }
  }
  return is_far;
}

class EventReader {
 public:
  EventReader(Profile& profile, KernelClassifier& classifier, bool zero_is_absent)
      : profile_(profile), classifier_(classifier), zero_is_absent_(zero_is_absent) {}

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
      read_call(event, name);
    } else if (category == "kernel" || category.ends_with("memcpy") ||
               category.ends_with("memset") || category == "mtia_ccp_events") {
      read_operation(event, name);
    } else if (category == "cuda_sync") {
      read_named_wait(event["args"]);
    }
  }

  /// A second pass, since an operator may come before or after its kernels.
  void add_shapes(const JsonValue& events) {
    if (shapeless_.empty() || !has_shapes_) {
      return;
    }
    events.for_each_item([&](const JsonValue& event) {
      if (event["cat"].as_text() != "cpu_op") {
        return;
      }
      if (const auto kernel =
              shapeless_.extract(event["args"]["External id"].as_integer().value_or(-1))) {
        GpuOperation& operation = profile_.operations[kernel.mapped()];
        complete_from_shapes(operation, classifier_.traits_of(operation.name), event);
      }
    });
  }

  /// A GPU may still be running the previous step when the first one starts.
  void finish() {
    place_untimed_communication();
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

  /// The profiler writes zero, or a negative or absurd length, for a time that it lost.
  bool lacks_time(const JsonValue& event, bool on_gpu) {
    const JsonValue start = event["ts"];
    const JsonValue length = event["dur"];
    const double start_us = start.is_null() ? -1 : start.as_number().value_or(1);
    const double length_us = length.is_null() ? -1 : length.as_number().value_or(1);
    const bool lacks = start_us < 0 || length_us < 0 || length_us > longest_profile_ns / 1e3 ||
                       (start_us == 0 && (zero_is_absent_ || (on_gpu && length_us == 0)));
    // Operators that are still open when the profiler stops have no end, and nothing is amiss.
    profile_.untimed_events += lacks && (on_gpu || start_us <= 0) ? 1 : 0;
    return lacks;
  }

  /// Its group's other members still ran it. It takes no time, after those launched before it.
  void place_untimed_communication() {
    for (GpuOperation& lost : untimed_communication_) {
      std::optional<Time> time;
      for (const RuntimeCall& call : profile_.calls) {
        time = call.correlation == lost.correlation ? call.time.end : time;
      }
      for (const GpuOperation& other : profile_.operations) {
        if (time && other.stream == lost.stream && other.correlation < lost.correlation) {
          time = std::max(*time, other.time.end);
        }
      }
      if (time) {
        lost.time = {*time, *time};
        profile_.operations.insert(profile_.operations.begin(), std::move(lost));
      }
    }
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
    profile_.end = std::max(profile_.end, from + nanoseconds(*length));
    return {from, from + nanoseconds(*length)};
  }

  void read_call(const JsonValue& event, std::string_view name) {
    if (lacks_time(event, false)) {
      return;
    }
    if (!profile_.process.id) {
      profile_.process.id = event["pid"].as_integer();
    }
    profile_.calls.push_back(
        {interval_of(event), thread_of(event), correlation_of(event["args"]), kind_of_call(name)});
  }

  void read_operator(const JsonValue& event, std::string_view name) {
    if (lacks_time(event, false)) {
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
    } else if (const Parallelism kind = parallelism_of_operator(name);
               kind != Parallelism::unknown) {
      profile_.parallel_operators.push_back({time, thread_of(event), kind});
    }
    has_shapes_ = has_shapes_ || !event["args"]["Input Dims"].is_null();
  }

  std::int64_t stream_of(const JsonValue& args, std::string_view key) {
    const std::int64_t stream = args[key].as_integer().value_or(-1);
    if (stream < 0 || stream >= streams_per_device - 1) {
      return -1;
    }
    const auto device = devices_.emplace(args["device"].as_integer().value_or(0), devices_.size());
    return static_cast<std::int64_t>(device.first->second) * streams_per_device +
           stream % side_stream_step;
  }

  void read_operation(const JsonValue& event, std::string_view name) {
    const JsonValue args = event["args"];
    GpuOperation operation{.name = std::string(name),
                           .stream = stream_of(args, "stream"),
                           .correlation = correlation_of(args),
                           .blocking_copy = name.ends_with("Pageable)")};
    if (operation.stream < 0) {
      operation.stream = thread_of(event) & (side_stream_step - 1);
    }
    const KernelTraits& traits = classifier_.traits_of(operation.name);
    if (auto facts = read_comm_kernel(name, traits, args)) {
      operation.calls.push_back(std::move(*facts));
    }
    if (lacks_time(event, true)) {
      if (!operation.calls.empty() && operation.correlation >= 0) {
        untimed_communication_.push_back(std::move(operation));
      }
      return;
    }
    operation.time = interval_of(event);
    const bool needs_shapes = operation.calls.empty()
                                  ? traits.kind == KernelClass::product
                                  : operation.calls.front().source == KernelClass::collective;
    if (const auto launcher = needs_shapes ? args["External id"].as_integer() : std::nullopt) {
      shapeless_.emplace(*launcher, profile_.operations.size());
    }
    profile_.operations.push_back(std::move(operation));
  }

  void read_named_wait(const JsonValue& args) {
    profile_.named_waits[correlation_of(args)] = {
        stream_of(args, "stream"), stream_of(args, "wait_on_stream"),
        args["wait_on_cuda_event_record_corr_id"].as_integer().value_or(-1)};
  }

  Profile& profile_;
  KernelClassifier& classifier_;
  bool zero_is_absent_;
  bool has_shapes_ = false;
  std::unordered_map<std::int64_t, std::size_t> shapeless_;  ///< By the id of their operators.
  std::vector<GpuOperation> untimed_communication_;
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
    profile.groups[std::string(group["pg_name"].as_text())] = {
        std::string(group["pg_desc"].as_text()), integers_of(group["ranks"])};
  }
}

void read_device(const JsonValue& device, Process& process) {
  constexpr std::int64_t amd_warp_size = 64;
  process.gpu = trim(device["name"].as_text());
  process.gpu_memory = device["totalGlobalMem"].as_integer();
  // ROCm may give no name, or "AMD Radeon Graphics" for any GPU.
  if (device["warpSize"].as_integer() == amd_warp_size &&
      process.gpu.find("MI") == std::string::npos) {
    process.gpu =
        fmt::format("AMD GPU of {} compute units", device["numSms"].as_integer().value_or(0));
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

Profile read_profile(const std::string& path, KernelClassifier& classifier) {
  const ProfilerJson file(path);
  const JsonValue document = file.root();
  Profile profile{.path = path};
  read_distributed_info(document["distributedInfo"], profile);
  profile.epoch_ns = std::clamp<std::int64_t>(
      document["baseTimeNanoseconds"].as_integer().value_or(0), 0, std::int64_t{1} << 62);

  const JsonValue devices = document["deviceProperties"];
  read_device(devices.item(0), profile.process);

  const JsonValue events = document.at("traceEvents");
  EventReader reader(profile, classifier, counts_from_afar(events));
  events.for_each_item([&](const JsonValue& event) { reader.read(event); });
  reader.add_shapes(events);
  if (profile.operations.empty()) {
    refuse(path, "\"traceEvents\" holds no GPU kernel",
           "record it with torch.profiler, with activities=[ProfilerActivity.CPU, "
           "ProfilerActivity.CUDA]");
  }
  reader.finish();
  sort_by_start(profile.operators);
  sort_by_start(profile.parallel_operators);
  sort_by_start(profile.calls);
  std::stable_sort(
      profile.operations.begin(), profile.operations.end(),
      [](const GpuOperation& a, const GpuOperation& b) { return a.time.start < b.time.start; });
  return profile;
}

}  // namespace rankcast::kineto
