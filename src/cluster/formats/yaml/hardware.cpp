#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>
#include <vector>

#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"
#include "cluster/formats/yaml/fields.h"
#include "cluster/formats/yaml/sections.h"
#include "cluster/library_figures.h"

namespace rankcast {
namespace {

double read_flops(const Config& value) {
  const std::string text = lower_case(trim(value.text()));
  const std::size_t unit = text.find("flop");
  if (unit != std::string::npos && unit > 0) {
    const std::string_view suffix = std::string_view(text).substr(unit);
    const std::size_t power = std::string_view("gtp").find(text[unit - 1]);
    const auto number = to_number(trim(std::string_view(text).substr(0, unit - 1)));
    if ((suffix == "flop/s" || suffix == "flops") && power != std::string_view::npos && number &&
        *number > 0 && *number < 1e12) {
      return *number * std::pow(1000.0, static_cast<double>(power + 3));
    }
  }
  refuse(value.place, quote(value.text()) + " is not a compute rate",
         "write a positive number with GFLOP/s, TFLOP/s or PFLOP/s, as in 989 TFLOP/s");
}

/// Calls `read` on the entry, if the map has it.
template <typename Value, typename Read>
void read_field(const Config& map, std::string_view key, Value& value, const Read& read) {
  if (const Config* entry = map.find(key)) {
    value = std::invoke(read, *entry);
  }
}

double read_share(const Config& value) { return value.number(0.001, 1); }

Rate read_rate_or_unlimited(const Config& value) {
  return lower_case(value.text()) == "unlimited" ? Rate::max() : value.rate();
}

Time read_short_time(const Config& value) {
  if (value.time() > max_latency) {
    refuse(value.place, quote(value.text()) + " is too long", "give at most one second");
  }
  return value.time();
}

void read_figure(const Config& entry, Time& value) { value = read_short_time(entry); }
void read_figure(const Config& entry, Rate& value) { value = read_rate_or_unlimited(entry); }
void read_figure(const Config& entry, double& value) { value = read_share(entry); }

/// `keys` are those that the map may have beside its figures and their sections.
void read_figures(const Config& map, std::string_view section, std::vector<std::string_view> keys,
                  LibraryModel& library) {
  std::vector<std::string_view> sections;
  visit_library_figures(library, [&](const LibraryFigure& figure, auto& value) {
    if (figure.section == section) {
      keys.push_back(figure.key);
      if (const Config* entry = map.find(figure.key)) {
        read_figure(*entry, value);
      }
    } else if (section.empty() && (sections.empty() || sections.back() != figure.section)) {
      keys.push_back(sections.emplace_back(figure.section));
    }
  });
  for (const Config& entry : map.entries()) {
    if (std::ranges::count(keys, normalized_name(entry.key), normalized_name) == 0) {
      refuse(entry.place, "unknown key " + quote(entry.key), suggest_name(entry.key, keys));
    }
  }
  for (const std::string_view name : sections) {
    if (const Config* inner = map.find(name)) {
      read_figures(*inner, name, {}, library);
    }
  }
}

}  // namespace

void read_gpu_model(const Config& section, GpuModel& model) {
  section.allow_keys({"peak_flops",         "memory",
                      "memory_bandwidth",   "multiprocessors",
                      "gemm_efficiency",    "attention_efficiency",
                      "memory_efficiency",  "kernel_latency",
                      "launch_interval",    "overlap_slowdown",
                      "peak_flops_fp4",     "peak_flops_fp8",
                      "peak_flops_tf32",    "peak_flops_fp32",
                      "peak_flops_fp64",    "host_bandwidth",
                      "compute_capability", "fp8_efficiency",
                      "fp4_efficiency",     "attention_backward_efficiency",
                      "softmax_width"});
  read_field(section, "peak_flops", model.peak_flops, read_flops);
  read_field(section, "peak_flops_fp4", model.peak_flops_fp4, read_flops);
  read_field(section, "peak_flops_fp8", model.peak_flops_fp8, read_flops);
  read_field(section, "peak_flops_tf32", model.peak_flops_tf32, read_flops);
  read_field(section, "peak_flops_fp32", model.peak_flops_fp32, read_flops);
  read_field(section, "peak_flops_fp64", model.peak_flops_fp64, read_flops);
  read_field(section, "host_bandwidth", model.host_bandwidth, &Config::rate);
  read_count(section, "compute_capability", 1000, model.compute_capability);
  read_field(section, "memory", model.memory, &Config::size);
  read_field(section, "memory_bandwidth", model.memory_bandwidth, &Config::rate);
  read_count(section, "multiprocessors", 1'000'000, model.multiprocessors);
  read_field(section, "gemm_efficiency", model.gemm_efficiency, read_share);
  read_field(section, "attention_efficiency", model.attention_efficiency, read_share);
  read_field(section, "fp8_efficiency", model.fp8_efficiency, read_share);
  read_field(section, "fp4_efficiency", model.fp4_efficiency, read_share);
  read_field(section, "attention_backward_efficiency", model.attention_backward_efficiency,
             read_share);
  read_field(section, "softmax_width", model.softmax_width,
             [](const Config& value) { return value.number(0, 10'000); });
  read_field(section, "memory_efficiency", model.memory_efficiency, read_share);
  read_field(section, "kernel_latency", model.kernel_latency, &Config::time);
  read_field(section, "launch_interval", model.launch_interval, &Config::time);
  read_field(section, "overlap_slowdown", model.overlap_slowdown,
             [](const Config& value) { return value.number(0, 1); });
}

void read_software_costs(const Config& section, SoftwareCosts& costs) {
  section.allow_keys({"launch", "message_latency", "copy_rate", "reduce_rate"});
  read_field(section, "launch", costs.launch, &Config::time);
  read_field(section, "message_latency", costs.message_latency, &Config::time);
  read_field(section, "copy_rate", costs.copy_rate, read_rate_or_unlimited);
  read_field(section, "reduce_rate", costs.reduce_rate, read_rate_or_unlimited);
}

void read_library(const Config& section, Cluster& cluster) {
  if (section.shape == Config::Shape::scalar && normalized_name(section.text()) == "none") {
    cluster.library = nullptr;
    return;
  }
  auto library = std::make_shared<LibraryModel>();
  read_figures(section, "",
               {"tuning", "algorithms", "protocols", "gpus_per_host", "channels", "pxn",
                "one_thread", "ll_slice"},
               *library);
  const Config& tuning = section.at("tuning");
  library->tuning =
      static_cast<LibraryTuning>(choose(tuning.text(), library_tuning_names, tuning.place));
  read_field(section, "algorithms", library->algorithms, &Config::text);
  read_field(section, "protocols", library->protocols, &Config::text);
  read_count(section, "gpus_per_host", max_gpus, library->gpus_per_host);
  read_count(section, "channels", 1024, library->channels);
  read_field(section, "pxn", library->pxn, &Config::boolean);
  read_field(section, "one_thread", library->one_thread, &Config::boolean);
  read_field(section, "ll_slice", library->ll_slice, [](const Config& value) {
    if (value.size() < kibibytes(1)) {
      refuse(value.place, quote(value.text()) + " is too small", "give at least 1 KiB");
    }
    return value.size();
  });
  cluster.library = std::move(library);
}

}  // namespace rankcast
