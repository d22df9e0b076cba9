#include "plan/builtin/plan_spec.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "plan/builtin/levels.h"

namespace rankcast::collectives {
namespace {

using plan::Buffer;

bool is_sharded(Collective collective) {
  using enum Collective;
  return collective == all_gather || collective == reduce_scatter || collective == alltoall ||
         collective == gather || collective == scatter;
}

bool is_direct(Method method) { return method == Method::direct || method == Method::pairwise; }

void add_phase(LaneBuilder& builder, Method method, const Phase& phase) {
  switch (phase.collective == Collective::sendrecv ? Method::direct : method) {
    case Method::ring:
    case Method::multi_ring:
      return add_ring(builder, phase);
    case Method::merged_rings:
      return add_merged_rings(builder, phase);
    case Method::halving_doubling:
      return add_halving_doubling(builder, phase);
    case Method::tree:
      return phase.level->nodes.trees > 0 ? add_node_trees(builder, phase)
                                          : add_tree(builder, phase);
    case Method::bruck:
      return add_bruck(builder, phase);
    case Method::in_switch:
      return add_in_switch(builder, phase);
    default:
      return add_direct(builder, phase);
  }
}

/// What Phase::chunks must be a multiple of.
std::int64_t grain(const Level& level, const LevelSpec& spec, Collective collective) {
  const auto rings = std::ssize(level.rings) * level.node_size;
  if (collective == Collective::all_reduce) {
    switch (spec.method) {
      case Method::tree:
        return (level.nodes.trees > 0 ? level.nodes.trees * rings : 2) * spec.tiles;
      case Method::in_switch:
        return level.size * spec.tiles;
      case Method::halving_doubling:
        return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(level.size)));
      default:
        return level.size * rings;
    }
  }
  if (collective == Collective::broadcast || collective == Collective::reduce) {
    return (spec.method == Method::tree ? 2 : rings) * spec.tiles;
  }
  return rings;
}

/// A part of a slice's way through the levels, which runs on the lanes of one level.
struct Stage {
  std::size_t level;
  std::function<void(LaneBuilder&)> write;
  /// It uses the opposite links from the level's other stages, so it has a lane builder of its own.
  bool returning = false;
};

/// Lists the stages of one slice of the buffer.
class Slice {
 public:
  Slice(const GroupLayout& layout, const PlanSpec& spec, const std::vector<Level>& levels,
        std::uint32_t number)
      : layout_(layout), spec_(spec), levels_(levels), number_(number), path_(levels.size()) {
    std::iota(path_.begin(), path_.end(), 0);
    if (has_root(spec.collective)) {
      std::ranges::reverse(path_);
    }
    if (spec.overlap == Overlap::rotated) {
      std::ranges::rotate(path_, path_.begin() + number);
      rotation_ = number;
    }
  }

  /// What the slice's share of the buffer, or of a member's block, must be a multiple of.
  [[nodiscard]] std::int64_t least_chunks() const {
    std::int64_t chunks = 1;
    for (auto step = path_.size(); step-- > 0;) {
      const Level& level = levels_[path_[step]];
      const auto collective = scatters(step) ? Collective::reduce_scatter : spec_.collective;
      chunks = std::lcm(chunks, grain(level, spec_.levels[path_[step]], collective));
      chunks *= scatters(step) ? level.size : 1;
    }
    return chunks;
  }

  /// Takes its scratch space now, so that it lies at the same place in every role.
  std::vector<Stage> stages(LaneBuilder& builder, std::int64_t chunks,
                            const Mapping& block_number) {
    chunks_ = chunks;
    block_number_ = &block_number;
    const Region input{Buffer::input, number_ * chunks};
    const Region output{Buffer::output, number_ * chunks};
    const auto whole = is_sharded(spec_.collective) ? chunks * layout_.span() : chunks;
    if (path_.size() == 1) {
      flat(builder, input, output, whole);
    } else if (spec_.collective == Collective::all_reduce) {
      all_reduce(0, input, output, chunks);
    } else if (spec_.collective == Collective::alltoall) {
      const Region outgoing = builder.new_scratch(whole);
      alltoall(outgoing, builder.new_scratch(whole));
    } else if (is_sharded(spec_.collective)) {
      sharded(input, output, builder.new_scratch(whole));
    } else if (spec_.collective == Collective::reduce) {
      reduce(input, output, builder.new_scratch(whole));
    } else {
      for (std::size_t step = 0; step < path_.size(); ++step) {
        run(step, spec_.collective, step == 0 ? input : output, output, chunks, step > 0);
      }
    }
    return std::exchange(stages_, {});
  }

 private:
  /// Whether an all-reduce is split around the later levels at this step.
  [[nodiscard]] bool scatters(std::size_t step) const {
    return spec_.collective == Collective::all_reduce && spec_.scatter_between_levels &&
           step + 1 < path_.size() &&
           implements(spec_.levels[path_[step]].method, Collective::reduce_scatter);
  }

  [[nodiscard]] std::int64_t root_position(std::size_t step) const {
    return levels_[path_[step]].position.evaluate({spec_.root, {}});
  }

  /// Of a rooted collective, a step involves only those who line up with the root in all later
  /// ones.
  bool takes_part(LaneBuilder& builder, std::size_t first_later_step) const {
    for (auto step = first_later_step; has_root(spec_.collective) && step < path_.size(); ++step) {
      if (!builder.equal(levels_[path_[step]].position, root_position(step))) {
        return false;
      }
    }
    return true;
  }

  void run(std::size_t step, Collective collective, const Region& source, const Region& destination,
           std::int64_t chunks, bool own_part_placed = false) {
    const auto level = path_[step];
    const LevelSpec& spec = spec_.levels[level];
    // A switch all-reduce that is split around the later levels is fenced once, as a whole.
    const bool split = step == 0 && scatters(0) && spec.method == Method::in_switch &&
                       spec_.overlap != Overlap::rotated;
    const bool returning = split && collective == Collective::all_gather;
    const Phase phase{
        .collective = collective,
        .level = &levels_[level],
        .source = source,
        .destination = destination,
        .chunks = chunks,
        .root = root_position(step),
        .own_part_placed = own_part_placed,
        .barrier_before = !split || (!returning && number_ == 0),
        .barrier_after = !split || (returning && number_ + 1 == spec_.slices),
        .window = spec.method == Method::pairwise ? std::max(spec.window, 1U) : spec.window,
        .tiles = spec.tiles,
        .channel = 2 * rotation_,
        .semaphore_family = static_cast<std::uint32_t>(rotation_ * path_.size() + level)};
    stages_.push_back({level,
                       [this, step, phase, method = spec.method](LaneBuilder& builder) {
                         if (takes_part(builder, step + 1)) {
                           add_phase(builder, method, phase);
                         }
                       },
                       returning});
  }

  using Address = std::function<Region(const Expr&)>;

  /// Copies each member's block from one address to another.
  void shuffle(std::size_t step, const Address& from, const Address& to) {
    stages_.push_back({path_[step], [=, this](LaneBuilder& builder) {
                         if (takes_part(builder, 0)) {
                           builder.repeat(layout_.span(), [&](const Expr& slot) {
                             builder.copy(from(slot), to(slot), chunks_);
                           });
                         }
                       }});
  }

  /// Scratch holds blocks in slots whose highest digit is the position at the first step, so that
  /// each step sends runs of them. This finds a slot's block in the input or the output.
  [[nodiscard]] Address block_in(Buffer buffer) const {
    return [this, buffer](const Expr& slot) {
      Expr index;
      std::int64_t below = layout_.span();
      for (const auto level : path_) {
        below /= levels_[level].size;
        index = index + slot / below % levels_[level].size * layout_.stride(level);
      }
      return Region{buffer, ((*block_number_)(index)*spec_.slices + number_) * chunks_};
    };
  }

  [[nodiscard]] Address slot_in(const Region& work) const {
    return [this, work](const Expr& slot) { return work.at(slot * chunks_); };
  }

  void flat(LaneBuilder& builder, Region input, const Region& output, std::int64_t whole) {
    if (spec_.in_place) {
      const Region staged = builder.new_scratch(whole);
      stages_.push_back({0, [=](LaneBuilder& lane) { lane.copy(input, staged, whole); }});
      input = staged;
    }
    run(0, spec_.collective, input, output, chunks_);
  }

  void all_reduce(std::size_t step, const Region& source, const Region& result,
                  std::int64_t chunks) {
    if (scatters(step)) {
      const Level& level = levels_[path_[step]];
      const auto block = chunks / level.size;
      const Region own = result.at(level.position * block);
      run(step, Collective::reduce_scatter, source, own, block);
      all_reduce(step + 1, own, own, block);
      run(step, Collective::all_gather, own, result, block, true);
    } else if (step < path_.size()) {
      run(step, Collective::all_reduce, source, result, chunks);
      all_reduce(step + 1, result, result, chunks);
    }
  }

  void reduce(const Region& input, const Region& output, const Region& partial) {
    for (auto step = path_.size(); step-- > 0;) {
      run(step, Collective::reduce, step + 1 == path_.size() ? input : partial,
          step == 0 ? output : partial, chunks_);
    }
  }

  /// Reduce-scatter and scatter narrow the work area step by step. All-gather and gather are their
  /// mirror images.
  void sharded(const Region& input, const Region& output, Region work) {
    const auto collective = spec_.collective;
    const bool narrows =
        collective == Collective::reduce_scatter || collective == Collective::scatter;
    narrows ? shuffle(0, block_in(Buffer::input), slot_in(work))
            : shuffle(0, slot_in(work), block_in(Buffer::output));
    auto block = chunks_ * layout_.span();
    for (std::size_t step = 0; step < path_.size(); ++step) {
      const bool last = step + 1 == path_.size();
      block /= levels_[path_[step]].size;
      const Region own = work.at(levels_[path_[step]].position * block);
      narrows ? run(step, collective, work, last ? output : own, block, !last)
              : run(step, collective, last ? input : own, work, block, !last);
      work = own;
    }
    if (!narrows) {
      std::ranges::reverse(stages_);
    }
  }

  /// Each step turns the highest digit of a slot from a destination into an origin, and then makes
  /// it the lowest.
  void alltoall(const Region& outgoing, const Region& incoming) {
    shuffle(0, block_in(Buffer::input), slot_in(outgoing));
    for (std::size_t step = 0; step < path_.size(); ++step) {
      const auto size = levels_[path_[step]].size;
      const auto rest = layout_.span() / size;
      run(step, Collective::alltoall, outgoing, incoming, rest * chunks_);
      const Address next = step + 1 < path_.size() ? slot_in(outgoing) : block_in(Buffer::output);
      shuffle(step, slot_in(incoming),
              [=](const Expr& slot) { return next(slot % rest * size + slot / rest); });
    }
  }

  const GroupLayout& layout_;
  const PlanSpec& spec_;
  const std::vector<Level>& levels_;
  std::uint32_t number_;
  std::uint32_t rotation_ = 0;
  std::vector<std::size_t> path_;  ///< The level of each step.
  std::int64_t chunks_ = 1;
  const Mapping* block_number_ = nullptr;
  std::vector<Stage> stages_;
};

/// A pipelined plan has a lane builder for each level, and any other plan one for each slice.
void write_stages(std::vector<LaneBuilder>& builders, const std::vector<std::vector<Stage>>& slices,
                  bool pipelined) {
  std::vector<LaneBuilder::Mark> reached(slices.size());
  for (std::size_t number = 0, written = 1; written > 0; ++number) {
    written = 0;
    const auto before = reached;
    for (std::size_t slice = 0; slice < slices.size(); ++slice) {
      if (number >= slices[slice].size()) {
        continue;
      }
      const Stage& stage = slices[slice][number];
      LaneBuilder& builder = !pipelined        ? builders[slice]
                             : stage.returning ? builders.back()
                                               : builders[stage.level];
      if (pipelined) {
        builder.forget_branches();
        builder.wait_for(before[slice]);
      } else if (slices.size() > 1) {
        // Rotated slices change levels together, so that no two of them meet on a link.
        std::ranges::for_each(before,
                              [&](const LaneBuilder::Mark& mark) { builder.wait_for(mark); });
      }
      stage.write(builder);
      reached[slice] = builder.mark();
      ++written;
    }
  }
}

void fuse_copies(plan::Plan& plan) {
  for (plan::Role& role : plan.roles) {
    for (plan::Lane& lane : role.lanes) {
      for (plan::Step& step : lane.steps) {
        auto* move = std::get_if<plan::Move>(&step.action);
        if (move != nullptr && move->sources.size() == 1 && move->destinations.size() == 1 &&
            move->sources[0].place == plan::Place::local &&
            move->destinations[0].place == plan::Place::local) {
          move->fixed_bytes = Bytes();
        }
      }
    }
  }
}

}  // namespace

std::string name_of(const PlanSpec& spec) {
  if (!spec.name.empty()) {
    return spec.name;
  }
  Algorithm algorithm{{}, spec.levels.size() > 1, spec.scatter_between_levels, spec.overlap};
  for (const auto& level : spec.levels) {
    algorithm.levels.push_back({level.method, level.window});
  }
  return name_of(algorithm);
}

plan::Plan build_plan(const GroupLayout& layout, const PlanSpec& spec) {
  plan::Plan plan;
  plan.name = name_of(spec);
  plan.protocol = spec.protocol;
  plan.messaging = spec.messaging;
  plan.instances = spec.instances;
  plan.blocks = spec.blocks;
  plan.collective = layout.span() == layout.members ? spec.collective : Collective::custom;
  plan.members = layout.members;
  plan.root = spec.root;
  plan.in_place = spec.in_place || spec.collective != Collective::alltoall ||
                  spec.levels.size() > 1 || !is_direct(spec.levels.front().method);
  if (layout.span() == 1) {
    write_roles(plan, [&](RoleDraft& role) {
      LaneBuilder builder(role);
      spec.collective == Collective::barrier ? builder.add({})
                                             : builder.copy(plan::input(0), plan::output(0), 1);
    });
    return plan;
  }

  const auto levels = make_levels(layout, spec, plan);
  const Mapping block_number = block_numbers(layout);
  std::vector<Slice> slices;
  std::int64_t chunks = 1;
  for (std::uint32_t number = 0; number < spec.slices; ++number) {
    chunks = std::lcm(chunks, slices.emplace_back(layout, spec, levels, number).least_chunks());
  }
  plan.chunks = static_cast<std::uint32_t>(chunks * spec.slices *
                                           (is_sharded(spec.collective) ? layout.span() : 1));
  write_roles(plan, [&](RoleDraft& role) {
    std::vector<LaneBuilder> builders;
    while (builders.size() <= std::max(levels.size(), slices.size())) {
      builders.emplace_back(role);
    }
    std::vector<std::vector<Stage>> stages;
    stages.reserve(slices.size());
    for (auto& slice : slices) {
      stages.push_back(slice.stages(builders.front(), chunks, block_number));
    }
    write_stages(builders, stages, spec.overlap == Overlap::pipelined);
  });
  if (spec.has_fused_copies) {
    fuse_copies(plan);
  }
  return plan;
}

}  // namespace rankcast::collectives
