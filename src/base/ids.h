#pragma once

#include <compare>
#include <concepts>
#include <cstdint>

namespace rankcast {

/// A dense 32-bit index into one kind of table. A default id refers to nothing.
template <typename Tag>
class Id {
 public:
  constexpr Id() = default;
  template <std::integral Integer>
  constexpr explicit Id(Integer index) : index_(static_cast<std::uint32_t>(index)) {}

  [[nodiscard]] constexpr std::uint32_t index() const { return index_; }
  [[nodiscard]] constexpr bool valid() const { return index_ != none; }
  friend constexpr auto operator<=>(Id, Id) = default;

 private:
  static constexpr std::uint32_t none = 0xffff'ffff;
  std::uint32_t index_ = none;
};

/// A process of a workload. Cluster::gpu_of tells where it runs.
using Rank = Id<struct RankTag>;
using GpuId = Id<struct GpuTag>;
using GroupId = Id<struct GroupTag>;
using RankProgramId = Id<struct RankProgramTag>;
using DeviceId = Id<struct DeviceTag>;
using LinkId = Id<struct LinkTag>;

}  // namespace rankcast
