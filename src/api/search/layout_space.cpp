#include "api/search/layout_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <optional>
#include <utility>

#include "api/options/option_words.h"
#include "api/run/transformer.h"
#include "api/search/recomputation.h"
#include "base/error.h"
#include "workload/generator/setup/totals.h"

namespace rankcast::layouts {
namespace {

/// The fixed value, or else the divisors of `whole` up to `most`.
std::vector<std::int64_t> choices_of(std::optional<std::int64_t> fixed, std::int64_t whole,
                                     std::int64_t most = max_ranks) {
  if (fixed) {
    return {*fixed};
  }
  std::vector<std::int64_t> divisors;
  for (std::int64_t divisor = 1; divisor <= std::min(whole, most); ++divisor) {
    if (whole % divisor == 0) {
      divisors.push_back(divisor);
    }
  }
  return divisors;
}

TransformerOptions with_layout(TransformerOptions options, const Layout& layout) {
  const Grid& grid = layout.grid;
  options.tp = grid.tp;
  options.cp = grid.cp;
  options.pp = grid.pp;
  options.dp = grid.dp;
  options.ep = grid.ep;
  options.etp = grid.etp != grid.tp ? grid.etp : options.etp;
  options.micro_batch = layout.micro_batch;
  // No layout turns off what is on, and a switch that is left open needs no flag.
  for (const auto& [option, is_on] :
       {std::pair(&options.sequence_parallel, layout.sequence_parallel),
        {&options.fsdp, layout.fsdp},
        {&options.distributed_optimizer, layout.distributed_optimizer}}) {
    option->given = is_on ? true : option->given;
  }
  options.interleave = layout.interleave;
  options.recompute = layout.recompute;
  options.recompute_layers = layout.recompute_layers;
  return options;
}

}  // namespace

LayoutSpace::LayoutSpace(const SearchOptions& options) : given_(options.step), fixed_(options) {
  if (options.gpus < 1 || options.gpus > max_ranks) {
    refuse("--gpus",
           options.gpus == 0 ? "it is missing" : fmt::format("{} is out of range", options.gpus),
           fmt::format("give the number of GPUs to train on, from 1 to {}", max_ranks));
  }
  fixed_.step = apply_stack(options.step);
  model_ = generator::make_model(fixed_.step);
  generator::read_features(fixed_.step);
  if (fixed_.step.global_batch.value_or(0) < 1) {
    refuse("--global-batch", "it is missing, and layouts compare only at one batch size",
           "give the number of sequences in a step");
  }
  fix_what_is_set();
}

void LayoutSpace::fix_what_is_set() {
  const TransformerOptions& step = fixed_.step;
  const auto fix = [](std::optional<std::int64_t>& fixed, std::int64_t value, const char* flag) {
    fixed = !fixed && value != 1 ? value : fixed;
    if (fixed.value_or(1) < 1 || fixed.value_or(1) > max_ranks) {
      refuse(flag, fmt::format("{} is out of range", fixed.value_or(1)),
             fmt::format("give a whole number from 1 to {}", max_ranks));
    }
  };
  fix(fixed_.tp, step.tp, "--tp");
  fix(fixed_.cp, step.cp, "--cp");
  fix(fixed_.pp, step.pp, "--pp");
  fix(fixed_.dp, step.dp, "--dp");
  fix(fixed_.ep, step.ep, "--ep");
  fix(fixed_.step.etp, 1, "--etp");
  fix(fixed_.interleave, step.interleave, "--interleave");
  fix(fixed_.micro_batch, step.micro_batch, "--micro-batch");
  // FSDP shards the optimizer too, so a stack that asks only for that leaves it open.
  if (given_.distributed_optimizer && !step.fsdp.given) {
    fixed_.step.fsdp = false;
  }
}

std::vector<Grid> LayoutSpace::grids(std::int64_t gpus_in_node) const {
  const std::int64_t all = fixed_.gpus;
  std::vector<Grid> grids;
  for (const std::int64_t tp :
       choices_of(fixed_.tp, model_.heads, std::max<std::int64_t>(16, gpus_in_node))) {
    for (const std::int64_t cp :
         choices_of(fixed_.cp, model_.seq, std::max<std::int64_t>(8, model_.seq / 1024))) {
      for (const std::int64_t pp : choices_of(fixed_.pp, all, model_.layers + 2)) {
        const std::int64_t dp = all / tp / cp / pp;
        if (dp > 0 && dp * tp * cp * pp == all && dp == fixed_.dp.value_or(dp) &&
            global_batch() % dp == 0) {
          add_expert_grids({tp, cp, pp, dp}, grids);
        }
      }
    }
  }
  return grids;
}

void LayoutSpace::add_expert_grids(Grid grid, std::vector<Grid>& grids) const {
  const std::int64_t count = model_.experts.count;
  std::vector<std::int64_t> splits{count > 1 ? fixed_.step.etp.value_or(grid.tp) : grid.tp};
  if (count > 1 && !fixed_.step.etp && grid.tp > 1 &&
      fixed_.step.sequence_parallel.given.value_or(true)) {
    splits.push_back(1);
  }
  for (const std::int64_t etp : splits) {
    for (const std::int64_t ep : choices_of(fixed_.ep, count)) {
      if (fixed_.ep || grid.tp * grid.cp * grid.dp % (ep * etp) == 0) {
        grids.push_back({grid.tp, grid.cp, grid.pp, grid.dp, ep, etp});
      }
    }
  }
}

std::vector<Layout> LayoutSpace::layouts_on(const Grid& grid) const {
  std::vector<bool> sequence_splits{fixed_.step.sequence_parallel.given.value_or(grid.tp > 1)};
  if (!fixed_.step.sequence_parallel.given && grid.tp > 1 && grid.etp == grid.tp) {
    sequence_splits.push_back(false);
  }
  std::vector<Layout> layouts;
  for (const std::int64_t micro_batch :
       choices_of(fixed_.micro_batch, global_batch() / grid.dp, 1 << 16)) {
    if (!fixed_.micro_batch && micro_batch > 16 &&
        !std::has_single_bit(static_cast<std::uint64_t>(micro_batch))) {
      continue;
    }
    for (const bool splits : sequence_splits) {
      const std::vector<Layout> sharded =
          shardings_of({.grid = grid,
                        .micro_batch = micro_batch,
                        .sequence_parallel = splits,
                        .interleave = fixed_.interleave.value_or(1),
                        .recompute_layers = fixed_.step.recompute_layers,
                        .recompute = fixed_.step.recompute});
      layouts.insert(layouts.end(), sharded.begin(), sharded.end());
    }
  }
  return layouts;
}

std::vector<Layout> LayoutSpace::shardings_of(Layout layout) const {
  const Grid& grid = layout.grid;
  layout.fsdp = fixed_.step.fsdp.given.value_or(false);
  layout.distributed_optimizer = fixed_.step.distributed_optimizer.given.value_or(false);
  std::vector<Layout> layouts{layout};
  const bool has_replicas = grid.cp * grid.dp > 1 || grid.ep * grid.etp < grid.tp;
  if (has_replicas && !layout.fsdp && !fixed_.step.distributed_optimizer.given) {
    layouts.emplace_back(layout).distributed_optimizer = true;
  }
  if (has_replicas && !fixed_.step.fsdp.given) {
    layouts.emplace_back(layout).fsdp = true;
  }
  return layouts;
}

std::vector<std::int64_t> LayoutSpace::interleavings(const Layout& layout) const {
  const Grid& grid = layout.grid;
  std::vector<std::int64_t> counts{layout.interleave};
  const std::int64_t micro_batches = global_batch() / grid.dp / layout.micro_batch;
  if (fixed_.interleave || grid.pp == 1 || fixed_.step.schedule == "dualpipe" ||
      micro_batches % grid.pp != 0) {
    return counts;
  }
  const auto longest_chunk = [&](std::int64_t chunks) {
    return divide_rounding_up(model_.layers, grid.pp * chunks);
  };
  for (std::int64_t chunks = 2; grid.pp * chunks <= model_.layers + 2; ++chunks) {
    if (chunks <= 4 || longest_chunk(chunks) < longest_chunk(chunks - 1)) {
      counts.push_back(chunks);
    }
  }
  return counts;
}

generator::Setup LayoutSpace::setup_of(const Layout& layout) const {
  return generator::make_setup(model_, with_layout(fixed_.step, layout));
}

Bytes LayoutSpace::memory_of(const Layout& layout) const {
  return generator::describe_step(setup_of(layout)).memory();
}

std::vector<std::string> LayoutSpace::flags_of(const Layout& layout) const {
  return words_of(with_layout(given_, layout));
}

std::string LayoutSpace::fixed_degrees() const {
  std::string text;
  for (const auto& [flag, degree] : {std::pair("--tp", fixed_.tp),
                                     {"--cp", fixed_.cp},
                                     {"--pp", fixed_.pp},
                                     {"--dp", fixed_.dp}}) {
    text += degree ? fmt::format("{} {} {}", text.empty() ? " with" : "", flag, *degree) : "";
  }
  return text;
}

bool LayoutSpace::may_recompute() const {
  return fixed_.step.recompute.empty() && fixed_.step.recompute_layers == 0;
}

Layout LayoutSpace::recomputing_most(Layout layout) const {
  layout.recompute = may_recompute() ? "full" : layout.recompute;
  return layout;
}

std::vector<Layout> LayoutSpace::recomputing_to_fit(const Layout& layout, Bytes capacity) const {
  const auto recomputing = [&](const Recomputing& way) {
    Layout changed = layout;
    changed.recompute = way.modules;
    changed.recompute_layers = way.layers;
    return changed;
  };
  const auto fits = [&](const Recomputing& way) { return memory_of(recomputing(way)) <= capacity; };
  std::vector<Layout> layouts;
  std::ranges::transform(ways_to_fit(model_, layout.grid.pp, fits), std::back_inserter(layouts),
                         recomputing);
  return layouts;
}

LayoutSpace LayoutSpace::frugal_on(std::int64_t gpus) const {
  LayoutSpace space = *this;
  space.fixed_.gpus = gpus;
  space.fixed_.micro_batch = fixed_.micro_batch.value_or(1);
  space.fixed_.interleave = fixed_.interleave.value_or(1);
  return space;
}

LayoutSpace LayoutSpace::released() const {
  SearchOptions options;
  options.gpus = fixed_.gpus;
  options.step = with_layout(given_, {});
  options.step.etp.reset();
  options.step.sequence_parallel = options.step.fsdp = options.step.distributed_optimizer = {};
  LayoutSpace space = *this;
  space.given_ = options.step;
  space.fixed_ = options;
  space.fixed_.step = apply_stack(options.step);
  return space;
}

}  // namespace rankcast::layouts
