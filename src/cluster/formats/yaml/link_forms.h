#pragma once

#include <array>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "base/io/config.h"
#include "cluster/formats/yaml/names.h"

namespace rankcast {

// How entries of `links` and of `overrides` say which devices they mean.

/// The one entry of `keys` that the map has.
const Config& exactly_one_of(const Config& map, std::initializer_list<std::string_view> keys);

std::array<std::vector<DeviceId>, 2> select_two_sides(const Config& sides,
                                                      const DeviceNames& names);

}  // namespace rankcast
