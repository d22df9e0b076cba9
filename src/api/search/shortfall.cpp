#include "api/search/shortfall.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "api/options/option_words.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast::layouts {
namespace {

struct Smallest {
  Bytes memory = Bytes::max();
  Layout layout;
  std::optional<Error> refusal;  ///< Of a layout that cannot be generated.
};

/// It stops at the first that needs no more than `enough`.
Smallest smallest_in(const LayoutSpace& space, std::int64_t gpus_in_node, Bytes enough) {
  Smallest smallest;
  for (const Grid& grid : space.grids(gpus_in_node)) {
    for (const Layout& plain : space.layouts_on(grid)) {
      const Layout layout = space.recomputing_most(plain);
      try {
        if (const Bytes memory = space.memory_of(layout); memory < smallest.memory) {
          smallest = {memory, layout};
        }
      } catch (const Error& error) {
        smallest.refusal = smallest.refusal.value_or(error);
        continue;
      }
      if (smallest.memory <= enough) {
        return smallest;
      }
    }
  }
  return smallest;
}

}  // namespace

std::string explain_shortfall(const LayoutSpace& space, Bytes capacity, std::int64_t gpus_in_node) {
  const std::int64_t gpus = space.gpus();
  const auto fits = [&](const LayoutSpace& which, std::int64_t count) {
    return smallest_in(which.frugal_on(count), gpus_in_node, capacity).memory <= capacity;
  };
  const Smallest smallest = smallest_in(space.frugal_on(gpus), gpus_in_node, Bytes());
  if (smallest.memory == Bytes::max() && smallest.refusal) {
    throw Error(*smallest.refusal);  // Memory is not what rules out the most frugal layouts.
  }
  std::string text = fmt::format("no layout fits in the memory of {} with {} each",
                                 counted(gpus, "GPU"), format_size(capacity));
  if (smallest.memory != Bytes::max()) {
    text += fmt::format(". The smallest needs {} on each, with {}", format_size(smallest.memory),
                        command_line(space.flags_of(smallest.layout)));
  }
  const LayoutSpace released = space.released();
  if (fits(released, gpus)) {
    return text +
           ". One fits if the search is left to choose the degrees, sharding and "
           "recomputation that the flags now fix";
  }
  for (std::int64_t more = 2 * gpus; more <= max_ranks; more *= 2) {
    if (fits(space, more)) {
      return text + fmt::format(". One fits with --gpus {}", more);
    }
    if (fits(released, more)) {
      return text + fmt::format(". One fits with --gpus {}, if no flag fixes the layout", more);
    }
  }
  return text + ". More GPUs would not help, so try a shorter --seq or a GPU with more memory";
}

}  // namespace rankcast::layouts
