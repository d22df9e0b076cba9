#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "rankcast/search.h"
#include "workload/generator/setup/setup.h"

namespace rankcast::layouts {

/// The degrees that decide which ranks form groups.
struct Grid {
  std::int64_t tp = 1;
  std::int64_t cp = 1;
  std::int64_t pp = 1;
  std::int64_t dp = 1;
  std::int64_t ep = 1;
  std::int64_t etp = 1;

  friend auto operator<=>(const Grid&, const Grid&) = default;
};

/// A value for each choice that the search makes.
struct Layout {
  Grid grid;
  std::int64_t micro_batch = 1;
  bool sequence_parallel = false;
  bool fsdp = false;
  bool distributed_optimizer = false;
  std::int64_t interleave = 1;
  std::int64_t recompute_layers = 0;
  std::string recompute;

  friend auto operator<=>(const Layout&, const Layout&) = default;
};

/// The layouts that a search considers. They agree with all that the user and the stack fix.
class LayoutSpace {
 public:
  /// Reads the model and the stack.
  explicit LayoutSpace(const SearchOptions& options);

  [[nodiscard]] const generator::Model& model() const { return model_; }
  [[nodiscard]] std::int64_t gpus() const { return fixed_.gpus; }
  [[nodiscard]] std::int64_t global_batch() const { return fixed_.step.global_batch.value_or(1); }
  [[nodiscard]] bool fixes_fsdp() const { return fixed_.step.fsdp.given.has_value(); }

  [[nodiscard]] std::vector<Grid> grids(std::int64_t gpus_in_node) const;
  /// Each without interleaving or recomputation, unless those are fixed.
  [[nodiscard]] std::vector<Layout> layouts_on(const Grid& grid) const;
  [[nodiscard]] std::vector<std::int64_t> interleavings(const Layout& layout) const;

  /// Throws an Error if the layout is not valid.
  [[nodiscard]] generator::Setup setup_of(const Layout& layout) const;
  [[nodiscard]] Bytes memory_of(const Layout& layout) const;
  /// The user's flags for `gen transformer`, with the layout's.
  [[nodiscard]] std::vector<std::string> flags_of(const Layout& layout) const;

  /// With all the recomputation that the space allows.
  [[nodiscard]] Layout recomputing_most(Layout layout) const;
  /// The ways to make a layout fit by recomputation, less those that do more than another.
  [[nodiscard]] std::vector<Layout> recomputing_to_fit(const Layout& layout, Bytes capacity) const;

  /// For questions of memory alone: on other GPUs, with the smallest micro-batch and no chunks.
  [[nodiscard]] LayoutSpace frugal_on(std::int64_t gpus) const;
  /// With nothing fixed but what the stack fixes.
  [[nodiscard]] LayoutSpace released() const;
  /// Such as " with --tp 3", or nothing.
  [[nodiscard]] std::string fixed_degrees() const;

 private:
  void fix_what_is_set();
  void add_expert_grids(Grid grid, std::vector<Grid>& grids) const;
  [[nodiscard]] std::vector<Layout> shardings_of(Layout layout) const;
  [[nodiscard]] bool may_recompute() const;

  TransformerOptions given_;
  SearchOptions fixed_;  ///< Its step has the stack applied.
  generator::Model model_;
};

}  // namespace rankcast::layouts
