#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "api/search/column.h"
#include "workload/generator/operators.h"

namespace rankcast::layouts {

/// Units with equal keys launch the same work.
using UnitKey = std::tuple<generator::Unit::Kind, generator::LayerSpec, bool>;

UnitKey key_of(const generator::Unit& unit);

/// A stretch of a program, with what its compute takes.
struct PricedNodes {
  std::shared_ptr<const Program> program;
  std::vector<std::uint32_t> tail;
  std::vector<Time> costs;  ///< Zero for the host's nodes, since it works on a whole pass at once.
  Time launches;            ///< Of the host, beside the GPU.
  Time stalls;              ///< Of the host, while the GPU waits.
};

/// The passes of a micro-batch through each unit of the model, as one rank runs them.
class UnitPasses {
 public:
  struct Passes {
    PricedNodes forward;
    PricedNodes backward;
  };

  UnitPasses(generator::Setup setup, const Column& column);

  /// It serves any number of threads.
  const Passes& of(const generator::Unit& unit);
  /// What FSDP exchanges for the unit in both passes, which depends on the replicas too.
  [[nodiscard]] PricedNodes sharding_of(const generator::Unit& unit, const generator::Setup& setup,
                                        const Column& column) const;

 private:
  template <typename Write>
  PricedNodes priced(const generator::Setup& setup, const Column& column, const Write& write) const;

  generator::Setup setup_;
  const Column& column_;
  generator::Shard shard_;
  std::mutex mutex_;
  std::map<UnitKey, Passes> passes_;
};

/// Layouts that differ only in their stages, chunks and replicas share their UnitPasses.
class UnitLibrary {
 public:
  /// It serves any number of threads. The column must outlive the library.
  UnitPasses& of(const generator::Setup& setup, const Column& column);

 private:
  /// Degrees and switches, the recomputed modules, and the slot of each axis.
  using Key = std::tuple<std::array<std::int64_t, 7>, std::string,
                         std::array<std::uint32_t, generator::axis_names.size()>>;

  std::mutex mutex_;
  std::map<Key, UnitPasses> passes_;
};

}  // namespace rankcast::layouts
