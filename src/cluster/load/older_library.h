#pragma once

#include "base/error.h"
#include "base/io/config.h"

namespace rankcast {

/// Rewrites the `library` section of a description that holds the fitted penalties of releases
/// before the block model. `has_base_library`: what it builds on has that model's figures.
void migrate_library(Config& description, bool has_base_library, Warnings& warnings);

}  // namespace rankcast
