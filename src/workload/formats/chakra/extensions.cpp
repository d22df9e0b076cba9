#include "workload/formats/chakra/extensions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "workload/read_options.h"

namespace rankcast::chakra {
namespace {

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;

constexpr std::size_t gemm_fields = 6;
constexpr std::size_t kernel_fields = gemm_fields + 4;
constexpr std::string_view metadata_prefix = "rankcast_metadata.";

template <typename Number>
std::optional<Gemm> gemm_from(std::span<const Number> fields) {
  const auto fits = [](Number value) { return value >= 0 && value <= max_gemm_side; };
  if (fields.size() != gemm_fields || !std::ranges::all_of(fields, fits)) {
    return std::nullopt;
  }
  const auto side = [&](std::size_t i) { return static_cast<std::int32_t>(fields[i]); };
  return Gemm{side(0), side(1), side(2), side(3), side(4), side(5)};
}

bool unpack_workload_attribute(const Attribute& attribute, Workload& workload) {
  const auto* integers = std::get_if<Integers>(&attribute.value);
  const double number = as_number(attribute.value).value_or(-1);
  if (attribute.name.starts_with(metadata_prefix)) {
    workload.metadata.push_back(attribute);
    workload.metadata.back().name.erase(0, metadata_prefix.size());
  } else if (attribute.name == "rankcast_jitter" && number >= 0 && number <= 1) {
    workload.jitter.amplitude = number;
  } else if (attribute.name == "rankcast_jitter_seed" && as_integer(attribute.value)) {
    workload.jitter.seed = static_cast<std::uint64_t>(*as_integer(attribute.value));
  } else if (attribute.name == "rankcast_training" && integers != nullptr &&
             integers->size() == 6) {
    const Integers& v = *integers;
    workload.training = {v[0], v[1], 0, Bytes(v[2]), Bytes(v[3]), Bytes(v[4]), Bytes(v[5])};
  } else if (attribute.name == "rankcast_model_flops" && workload.training && number >= 0) {
    workload.training->model_flops = number;
  } else {
    return false;
  }
  return true;
}

}  // namespace

AttributeValue pack_gemm(const Gemm& gemm) {
  return Integers{
      gemm.m, gemm.n, gemm.k, gemm.batch, gemm.input_element_bytes, gemm.output_element_bytes};
}

AttributeValue pack_kernels(const std::vector<Kernel>& kernels) {
  Reals fields;
  for (const Kernel& kernel : kernels) {
    const auto gemm = std::get<Integers>(pack_gemm(kernel.gemm));
    fields.insert(fields.end(), gemm.begin(), gemm.end());
    fields.insert(fields.end(),
                  {static_cast<double>(kernel.kind), static_cast<double>(kernel.count),
                   static_cast<double>(kernel.bytes.count()), kernel.flops});
  }
  return fields;
}

AttributeValue pack_pair_sizes(const PairSizes& sizes) {
  Integers counts(sizes.bytes.size());
  std::ranges::transform(sizes.bytes, counts.begin(), &Bytes::count);
  return counts;
}

std::optional<Gemm> unpack_gemm(const AttributeValue& value) {
  const auto* fields = std::get_if<Integers>(&value);
  return fields != nullptr ? gemm_from<std::int64_t>(*fields) : std::nullopt;
}

std::optional<std::vector<Kernel>> unpack_kernels(const AttributeValue& value) {
  const auto* fields = std::get_if<Reals>(&value);
  if (fields == nullptr || fields->size() % kernel_fields != 0) {
    return std::nullopt;
  }
  std::vector<Kernel> kernels;
  for (std::size_t at = 0; at < fields->size(); at += kernel_fields) {
    const auto gemm = gemm_from(std::span(*fields).subspan(at, gemm_fields));
    const auto rest = std::span(*fields).subspan(at + gemm_fields);
    const auto within = [&](std::size_t i, double most) { return rest[i] >= 0 && rest[i] <= most; };
    if (!gemm || !within(0, static_cast<double>(Kernel::Kind::attention)) ||
        !within(1, max_gemm_side) || !within(2, static_cast<double>(max_traffic.count())) ||
        !within(3, max_flops)) {
      return std::nullopt;
    }
    kernels.push_back({static_cast<Kernel::Kind>(static_cast<int>(rest[0])), *gemm, rest[3],
                       Bytes(static_cast<std::int64_t>(rest[2])),
                       static_cast<std::int32_t>(rest[1])});
  }
  return kernels;
}

std::optional<PairSizes> unpack_pair_sizes(const AttributeValue& value) {
  const auto* counts = std::get_if<Integers>(&value);
  const auto fits = [](std::int64_t count) { return count >= 0 && count <= max_transfer.count(); };
  if (counts == nullptr || !std::ranges::all_of(*counts, fits)) {
    return std::nullopt;
  }
  return PairSizes{std::vector<Bytes>(counts->begin(), counts->end())};
}

Attributes pack_header(const Workload& workload, std::size_t rank) {
  const RankTrace& trace = workload.ranks[rank];
  Attributes header = trace.attributes ? *trace.attributes : Attributes();
  header.push_back({std::string(format_attribute), extension_format});
  if (trace.start != Time()) {
    header.push_back({"rankcast_start_ps", trace.start.count()});
  }
  if (rank != 0) {
    return header;
  }
  for (const Attribute& attribute : workload.metadata) {
    header.push_back(
        {std::string(metadata_prefix) + attribute.name, attribute.value, attribute.type});
  }
  if (workload.jitter.amplitude != 0) {
    header.push_back({"rankcast_jitter", workload.jitter.amplitude});
    header.push_back(
        {"rankcast_jitter_seed", static_cast<std::int64_t>(workload.jitter.seed), "uint64"});
  }
  if (const auto& step = workload.training) {
    header.push_back({"rankcast_training",
                      Integers{step->tokens, step->parameters, step->weight_memory.count(),
                               step->gradient_memory.count(), step->optimizer_memory.count(),
                               step->activation_memory.count()}});
    header.push_back({"rankcast_model_flops", step->model_flops});
  }
  return header;
}

Attributes unpack_header(const Attributes& header, RankTrace& trace, Workload& workload) {
  Attributes others;
  for (const Attribute& attribute : header) {
    const std::int64_t integer = as_integer(attribute.value).value_or(-1);
    if (!attribute.name.starts_with("rankcast_")) {
      others.push_back(attribute);
    } else if (attribute.name == format_attribute) {
      if (integer > extension_format) {
        refuse(trace.source,
               fmt::format("{} {} is newer than this program", format_attribute, integer),
               "use a newer Rankcast");
      }
    } else if (attribute.name == "rankcast_start_ps" && integer >= 0 &&
               integer < time_limit.count()) {
      trace.start = Time(integer);
    } else if (!unpack_workload_attribute(attribute, workload)) {
      refuse(trace.source,
             fmt::format("the header's attribute {} is unknown or out of range",
                         quote(attribute.name)),
             "convert the workload again");
    }
  }
  return others;
}

}  // namespace rankcast::chakra
