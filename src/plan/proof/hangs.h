#pragma once

#include "plan/proof/step_relations.h"

namespace rankcast::plan {

/// Tries every order in which lanes can take a semaphore that they contest, and adds a fault if one
/// hangs. Returns false if there were too many to try.
bool check_contests(const StepRelations& links, Faults& faults);

/// For a plan that ends when connections hold any number of messages: adds a fault if their depth
/// hangs it at every size, and returns a hang that needs large messages.
std::optional<SizeHang> check_depth(const StepRelations& links, Faults& faults);

}  // namespace rankcast::plan
