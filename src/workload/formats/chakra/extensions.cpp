#include "workload/formats/chakra/extensions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "workload/read_options.h"

namespace rankcast::chakra {
namespace {

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;

constexpr std::size_t gemm_fields = 6;
constexpr std::size_t kernel_fields = gemm_fields + 4;
/// Added to the kind of a kernel that is recomputed.
constexpr int recomputed_mark = 64;
/// The kind of an entry that is no kernel: its last field is the speed of the kernel before it.
constexpr int speed_entry = -1;
constexpr std::string_view metadata_prefix = "rankcast_metadata.";

/// Its size in bytes, or a negative number that counts the named types from -1.
std::int64_t pack_element_type(ElementType type) {
  return type.follows_from_size() ? type.bits / 8 : -1 - static_cast<int>(type.number);
}

ElementType unpack_element_type(std::int64_t code) {
  return code >= 0 ? ElementType::of_bytes(code) : static_cast<NumberType>(-1 - code);
}

template <typename Number>
std::optional<Gemm> gemm_from(std::span<const Number> fields) {
  const auto fits = [](Number value) { return value >= 0 && value <= max_gemm_side; };
  const auto is_type = [](Number value) {
    return value >= -static_cast<int>(number_type_names.size()) && value <= ElementType::most_bytes;
  };
  if (fields.size() != gemm_fields || !std::ranges::all_of(fields.first(4), fits) ||
      !std::ranges::all_of(fields.last(2), is_type)) {
    return std::nullopt;
  }
  const auto side = [&](std::size_t i) { return static_cast<std::int32_t>(fields[i]); };
  return Gemm{side(0),
              side(1),
              side(2),
              side(3),
              unpack_element_type(side(4)),
              unpack_element_type(side(5))};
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
             (integers->size() == 6 || integers->size() == 8)) {
    Integers v = *integers;
    v.resize(8);
    workload.training = {v[0],        v[1],        0,           Bytes(v[2]), Bytes(v[3]),
                         Bytes(v[4]), Bytes(v[5]), Bytes(v[6]), Bytes(v[7])};
  } else if (attribute.name == "rankcast_model_flops" && workload.training && number >= 0) {
    workload.training->model_flops = number;
  } else if (attribute.name == "rankcast_causal_model_flops" && workload.training && number >= 0) {
    workload.training->causal_model_flops = number;
  } else {
    return false;
  }
  return true;
}

}  // namespace

AttributeValue pack_gemm(const Gemm& gemm) {
  return Integers{gemm.m,
                  gemm.n,
                  gemm.k,
                  gemm.batch,
                  pack_element_type(gemm.input),
                  pack_element_type(gemm.output)};
}

AttributeValue pack_kernels(const std::vector<Kernel>& kernels) {
  Reals fields;
  for (const Kernel& kernel : kernels) {
    const auto gemm = std::get<Integers>(pack_gemm(kernel.gemm));
    fields.insert(fields.end(), gemm.begin(), gemm.end());
    fields.insert(fields.end(),
                  {static_cast<double>(kernel.kind) + (kernel.recomputed ? recomputed_mark : 0),
                   static_cast<double>(kernel.count), static_cast<double>(kernel.bytes.count()),
                   kernel.flops});
    if (kernel.speed != 1) {
      fields.resize(fields.size() + gemm_fields);
      fields.insert(fields.end(), {speed_entry, 0, 0, kernel.speed});
    }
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
    std::array<double, kernel_fields - gemm_fields> rest{};
    std::ranges::copy(std::span(*fields).subspan(at + gemm_fields, rest.size()), rest.begin());
    if (rest[0] == speed_entry && !kernels.empty() && rest[3] >= min_kernel_speed &&
        rest[3] <= max_kernel_speed) {
      kernels.back().speed = rest[3];
      continue;
    }
    const bool recomputed = rest[0] >= recomputed_mark;
    rest[0] -= recomputed ? recomputed_mark : 0;
    const auto within = [&](std::size_t i, double most) { return rest[i] >= 0 && rest[i] <= most; };
    if (!gemm || !within(0, static_cast<double>(Kernel::Kind::host_copy)) ||
        !within(1, max_gemm_side) || !within(2, static_cast<double>(max_traffic.count())) ||
        !within(3, max_flops)) {
      return std::nullopt;
    }
    kernels.push_back({static_cast<Kernel::Kind>(static_cast<int>(rest[0])), *gemm, rest[3],
                       Bytes(static_cast<std::int64_t>(rest[2])),
                       static_cast<std::int32_t>(rest[1]), recomputed});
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
                               step->activation_memory.count(), step->other_memory.count(),
                               step->reserve_memory.count()}});
    header.push_back({"rankcast_model_flops", step->model_flops});
    header.push_back({"rankcast_causal_model_flops", step->causal_model_flops});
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
