#pragma once

#include "compat/astra/chunk_phases.h"
#include "plan/plan.h"

namespace rankcast::astra {

/// How ASTRA-sim's queues of chunks become lanes. Both ways give the same times.
enum class QueueForm : std::uint8_t {
  /// A lane for each chunk, and a semaphore for each queue.
  competing_chunks,
  /// A lane for each place in a queue, which loops over its chunks. Engines time this much faster,
  /// but it needs chunks whose order cannot depend on time.
  fixed_order,
};

/// The faster form that the chunk phases allows. With `shared_links`, chunks may delay one another.
QueueForm fastest_form(const ChunkPhases& chunk_phases, bool shared_links);

/// The plan moves the bytes and takes the delays that ASTRA-sim does. As there, it does not say
/// which data a message holds, so it cannot be verified or executed.
plan::Plan native_plan(const ChunkPhases& chunk_phases, QueueForm form);

}  // namespace rankcast::astra
