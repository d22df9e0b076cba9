#include "workload/formats/text/text_workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "workload/formats/text/layer_table.h"
#include "workload/formats/text/passes.h"
#include "workload/layout.h"
#include "workload/pipeline.h"

namespace rankcast {
namespace text_workload {
namespace {

/// ASTRA-sim 1.0 has ten dimensions.
constexpr std::uint32_t first_dimension = 0b1;
constexpr std::uint32_t other_dimensions = 0b11'1111'1110;
/// Rows times stages; each stage has a program of its own.
constexpr std::int64_t most_stage_rows = 20'000'000;

std::int64_t rank_count(const LayerTable& table, const ReadOptions& options, Warnings& warnings) {
  if (!options.ranks && !table.ranks) {
    refuse(table.header_place, "a text workload does not say how many ranks run it",
           "give their number with --ranks");
  }
  if (options.ranks && table.ranks && *table.ranks != *options.ranks) {
    warnings.add(fmt::format("{}: all_gpus is {}, and --ranks {} replaces it", table.header_place,
                             *table.ranks, *options.ranks));
  }
  return options.ranks ? *options.ranks : *table.ranks;
}

template <typename Predicate>
bool any_layer(const LayerTable& table, Predicate predicate) {
  return std::any_of(table.layers.begin(), table.layers.end(), predicate);
}

bool has_expert_collectives(const Layer& layer) {
  return std::max({layer.forward.scope, layer.input_gradient.scope, layer.weight_gradient.scope}) !=
         Phase::Scope::usual;
}

/// Model-parallel ranks are adjacent, then come experts, data replicas and pipeline stages.
Audiences add_groups(const LayerTable& table, Workload& workload) {
  const std::int64_t ranks = std::ssize(workload.ranks);
  const std::int64_t model = table.model_parallel.value_or(1);
  const bool has_experts = any_layer(table, has_expert_collectives);
  const std::int64_t experts = has_experts ? table.expert_parallel : 1;
  if (ranks % table.stages != 0 || ranks / table.stages % (model * experts) != 0) {
    refuse(table.header_place,
           fmt::format("{} cannot be split into model-parallel groups of {}, expert groups of {} "
                       "and {}",
                       counted(ranks, "rank"), model, experts, counted(table.stages, "stage")),
           "give --ranks a multiple of their product");
  }
  const auto add = [&](const std::string& name, Tiling tiling) {
    return Audience{tiling.size > 1 ? add_tiled_groups(workload, name, tiling) : 0, tiling.size};
  };
  const std::int64_t per_stage = ranks / table.stages;
  const bool by_axes = std::all_of(table.layers.begin(), table.layers.end(), [](const Layer& l) {
    return l.strategy >= Strategy::data_model && l.strategy <= Strategy::recomputing_transformer;
  });
  Audiences audiences;
  if (!by_axes || !table.model_parallel) {
    audiences.everyone = add("all", {1, per_stage});
  }
  if (table.last_bottom_layer) {
    audiences.embeddings = add("embeddings", {1, per_stage});
  }
  if (table.model_parallel) {
    audiences.first_axis = add("model", {1, model});
    audiences.other_axes = add("data", {model, per_stage / model});
  } else {
    audiences.first_axis = audiences.other_axes = audiences.everyone;
    audiences.first_axis.dimensions = first_dimension;
    audiences.other_axes.dimensions = other_dimensions;
  }
  if (has_experts) {
    audiences.experts = add("expert", {model, experts});
    audiences.expert_replicas = add("expert-data", {model * experts, per_stage / model / experts});
  }
  return audiences;
}

/// AICB lists the work that a step does once, then every micro-batch, then the loss and optimizer.
Rows micro_batch_rows(const LayerTable& table) {
  const auto named = [&](std::int64_t row, std::initializer_list<std::string_view> prefixes) {
    const std::string name = lower_case(table.layers[static_cast<std::size_t>(row)].name);
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](std::string_view prefix) { return name.starts_with(prefix); });
  };
  Rows rows{0, std::ssize(table.layers)};
  while (rows.begin < rows.end &&
         named(rows.begin, {"grad_", "moe_grad", "embedding_grads", "norm", "layernorm"})) {
    ++rows.begin;
  }
  while (rows.begin < rows.end &&
         named(rows.end - 1, {"cross_entropy", "optimizer", "embedding_norm"})) {
    --rows.end;
  }
  if (rows.begin == rows.end || (rows.end - rows.begin) % table.micro_batches != 0) {
    refuse(table.header_place,
           fmt::format("ga is {}, and the model's {} do not make that many equal micro-batches",
                       table.micro_batches, counted(rows.end - rows.begin, "row")),
           "list each micro-batch's layers in turn, as AICB does");
  }
  return rows;
}

Pipeline pipeline_of(const LayerTable& table, Rows body, Warnings& warnings) {
  if (!table.pipeline_message) {
    refuse(table.header_place, fmt::format("pp is {}, and pp_comm is missing", table.stages),
           "add \"pp_comm: BYTES\", the activations that one rank sends to the next stage");
  }
  if (std::ssize(table.layers) * table.stages > most_stage_rows) {
    refuse(table.header_place,
           fmt::format("{} stages of this many rows are too many", table.stages),
           fmt::format("keep stages times rows below {}", most_stage_rows));
  }
  Pipeline pipeline{table.stages, table.chunks, table.micro_batches};
  if (pipeline.chunks > 1 && (pipeline.micro_batches % pipeline.stages != 0 ||
                              (body.end - body.begin) / table.micro_batches < pipeline.chunks)) {
    warnings.add(fmt::format(
        "{}: vpp is {}, but the pipeline is not interleaved, which needs ga to be a multiple of pp "
        "and a row for each chunk",
        table.header_place, table.chunks));
    pipeline.chunks = 1;
  }
  return pipeline;
}

/// The file describes one stage, and every stage runs it.
void write_stage(const LayerTable& table, const Pipeline& pipeline, std::int64_t stage,
                 PassWriter& writer, Chain& chain) {
  const Rows body = micro_batch_rows(table);
  const Rows before{0, body.begin};
  const Rows after{body.end, std::ssize(table.layers)};
  const std::int64_t length = (body.end - body.begin) / pipeline.micro_batches;
  StageLink link(pipeline, *table.pipeline_message, chain);
  writer.forward(before);
  for (const Pass& pass : schedule_passes(pipeline, stage)) {
    if (table.forward_only && !pass.forward) {
      continue;
    }
    const std::int64_t first = body.begin + pass.micro_batch * length;
    const Rows rows{first + length * pass.chunk / pipeline.chunks,
                    first + length * (pass.chunk + 1) / pipeline.chunks};
    link.begin(pass);
    if (pass.forward) {
      writer.forward(rows);
    } else {
      writer.backward(rows);
    }
    link.end(pass);
  }
  link.finish();
  writer.forward(after);
  if (!table.forward_only) {
    writer.backward(after);
    writer.backward(before);
  }
}

Workload build_workload(const std::string& path, const LayerTable& table,
                        const ReadOptions& options, Warnings& warnings) {
  const bool is_transformer = table.strategy == Strategy::transformer ||
                              table.strategy == Strategy::recomputing_transformer;
  if (is_transformer && !table.model_parallel) {
    refuse(table.header_place, "the header lacks the size of the model-parallel group",
           "add \"model_parallel_NPU_group: N\" after the strategy");
  }
  if (table.strategy == Strategy::micro && !table.from_simai &&
      any_layer(table, [](const Layer& layer) {
        return std::ranges::count(layer.weight_gradient.collectives, Collective::all_gather) > 0;
      })) {
    warnings.add(path +
                 ": an all-gather's size is taken for one rank's shard, as in ASTRA-sim; if it is "
                 "the gathered total, as in SimAI, add \"ep: 1\" to the header");
  }
  Workload workload;
  workload.format = table.from_simai ? "SimAI text" : "ASTRA-sim 1.0 text";
  workload.ranks.resize(static_cast<std::size_t>(rank_count(table, options, warnings)));
  const Audiences audiences = add_groups(table, workload);
  add_pipeline_peers(workload, table.stages);
  const Pipeline pipeline =
      table.stages > 1 ? pipeline_of(table, micro_batch_rows(table), warnings) : Pipeline();

  auto trace = workload.ranks.begin();
  for (std::int64_t stage = 0; stage < table.stages; ++stage) {
    Chain chain;
    PassWriter writer(table, audiences, chain);
    if (table.stages > 1) {
      write_stage(table, pipeline, stage, writer, chain);
    } else {
      writer.run_all();
    }
    if (const auto& ignored = writer.ignored(); !ignored.empty()) {
      warnings.add(fmt::format(
          "{}: a collective is left out of {} such as {}, whose strategy runs none in that column",
          path, counted(std::ssize(ignored), "layer"), quote(*ignored.begin())));
    }
    const auto program = std::make_shared<const Program>(std::move(chain).finish());
    for (std::int64_t i = 0; i < std::ssize(workload.ranks) / table.stages; ++i, ++trace) {
      trace->program = program;
      trace->source = path;
    }
  }
  return workload;
}

}  // namespace
}  // namespace text_workload

Workload read_text_workload(const std::string& path, std::string_view content,
                            const ReadOptions& options, Warnings& warnings) {
  return text_workload::build_workload(path, text_workload::parse_layer_table(path, content),
                                       options, warnings);
}

}  // namespace rankcast
