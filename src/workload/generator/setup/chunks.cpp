#include "workload/generator/setup/chunks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "workload/generator/setup/checks.h"
#include "workload/generator/setup/flops.h"

namespace rankcast::generator {
namespace {

using LayerCounts = std::vector<std::int64_t>;

/// Reads "7,8*14,7".
LayerCounts read_layer_counts(const Setup& setup) {
  const std::int64_t positions = setup.schedule.positions();
  LayerCounts counts;
  for (const std::string_view item : split(setup.options.stage_layers, ',')) {
    const std::size_t star = item.find('*');
    const auto layers = to_integer(trim(item.substr(0, star)));
    const auto times = star == std::string_view::npos ? 1 : to_integer(trim(item.substr(star + 1)));
    if (!layers || !times || *layers < 0 || *layers > most_layers || *times < 1 ||
        *times > most_layers) {
      refuse("--stage-layers", quote(item) + " is not a number of layers",
             "give one for each chunk, as in 7,8,8,7 or 7,8*2,7, or give equal-work");
    }
    counts.insert(counts.end(), static_cast<std::size_t>(*times), *layers);
  }
  const std::int64_t total = std::reduce(counts.begin(), counts.end());
  if (std::ssize(counts) != positions || total != setup.model.layers) {
    refuse("--stage-layers",
           fmt::format("it puts {} in {}", counted(total, "layer"),
                       counted(std::ssize(counts), "chunk")),
           fmt::format("the model has {}, and --pp times --interleave is {}",
                       counted(setup.model.layers, "layer"), positions));
  }
  return counts;
}

/// How many layers take as long as the output, with any layers that predict further tokens.
std::int64_t weight_of_output(const Model& model) {
  const double layer = layer_products(model, model.layer(model.layers - 1), true);
  const double outputs = real(1 + model.prediction_layers) * real(model.hidden * model.vocab);
  return model.prediction_layers + std::llround(std::ceil(outputs / layer));
}

/// Layers that do not divide evenly are withheld from the ends, which have other work.
LayerCounts balance_layers(const Setup& setup) {
  const std::int64_t positions = setup.schedule.positions();
  const std::int64_t layers = setup.model.layers;
  const std::int64_t most = divide_rounding_up(layers, positions);
  LayerCounts counts(static_cast<std::size_t>(positions), most);
  std::int64_t surplus = most * positions - layers;
  // Two free slots are Megatron-LM's for the embedding and the loss.
  const bool fills_slots = surplus == 2 && (setup.model.prediction_layers == 0 || most == 1);
  const std::int64_t from_last =
      std::min({surplus, most, fills_slots ? 1 : weight_of_output(setup.model)});
  counts.back() -= from_last;
  surplus -= from_last;
  for (std::int64_t i = 0; i < surplus; ++i) {
    --counts[static_cast<std::size_t>(i % 2 == 0 ? i / 2 : positions - 2 - i / 2)];
  }
  return counts;
}

/// Each chunk gets about the same FLOPs, of which the output has its share.
LayerCounts balance_work(const Setup& setup) {
  const Model& model = setup.model;
  const std::int64_t positions = setup.schedule.positions();
  const double share = model_flops_per_token(model, true) / 6 / real(positions);
  LayerCounts counts(static_cast<std::size_t>(positions));
  double before = 0;
  for (std::int64_t layer = 0; layer < model.layers; ++layer) {
    const double own = layer_products(model, model.layer(layer), true);
    ++counts[std::min(counts.size() - 1, static_cast<std::size_t>((before + own / 2) / share))];
    before += own;
  }
  return counts;
}

LayerCounts count_layers(const Setup& setup) {
  const auto [stages, chunks, micro_batches] = setup.schedule.pipeline;
  const std::string& given = setup.options.stage_layers;
  const bool by_work = normalized_name(given) == normalized_name("equal-work");
  if (!given.empty() && !by_work) {
    return read_layer_counts(setup);
  }
  if (stages * chunks > setup.model.layers + 2) {
    refuse(chunks > 1 ? "--interleave" : "--pp",
           fmt::format("{} cannot fill {} of {}", counted(setup.model.layers, "layer"),
                       counted(stages, "stage"), counted(chunks, "chunk")),
           "keep --pp times --interleave at or below --layers plus 2, for the embedding and the "
           "loss");
  }
  return by_work ? balance_work(setup) : balance_layers(setup);
}

/// The share of a stage's `count` layers that falls to the chunk at a position.
std::int64_t share_of_chunk(const Setup& setup, std::int64_t count, std::int64_t position) {
  const auto [stages, chunks, micro_batches] = setup.schedule.pipeline;
  return count / chunks + (position / stages < count % chunks ? 1 : 0);
}

}  // namespace

std::vector<std::vector<Unit>> cut_into_chunks(const Setup& setup) {
  const Model& model = setup.model;
  const TransformerOptions& options = setup.options;
  LayerCounts counts = count_layers(setup);
  counts.back() += model.prediction_layers;
  const std::int64_t whole =
      in_range(options.recompute_layers, "--recompute-layers", most_layers, 0);
  const std::int64_t offloaded =
      in_range(options.offload_layers, "--offload-layers", most_layers, 0);

  std::vector<std::vector<Unit>> chunks;
  std::int64_t next = 0;
  for (const std::int64_t count : counts) {
    const std::int64_t position = std::ssize(chunks);
    std::vector<Unit>& units = chunks.emplace_back();
    for (std::int64_t i = 0; i < count; ++i) {
      units.push_back(
          {.layer = model.layer(next++),
           .recomputed = i < share_of_chunk(setup, whole, position) ? Parts::all()
                                                                    : setup.features.recomputed,
           // The last layer's activations are the first that the backward pass needs.
           .is_offloaded = i < std::min(count - 1, share_of_chunk(setup, offloaded, position))});
    }
  }
  chunks.front().insert(chunks.front().begin(), {.kind = Unit::Kind::embedding});
  chunks.back().push_back({.kind = Unit::Kind::output});
  return chunks;
}

}  // namespace rankcast::generator
