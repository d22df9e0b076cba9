#pragma once

#include <optional>

#include "plan/formats/msccl/document.h"
#include "plan/formats/msccl/loader_limits.h"

namespace rankcast::msccl {

/// The value of `coll` that the target's loader knows.
std::string spelling_of(Collective collective, Target target);

/// The plan, which must be correct, as a document that is proved again with MSCCL's real buffers.
/// A target sets its spelling and splits large steps; its other limits are the caller's to check.
Document export_plan(const plan::Plan& plan, std::optional<Target> target);

}  // namespace rankcast::msccl
