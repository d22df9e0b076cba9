// What the Python agent calls, through ctypes.

#include "compat/nccl/client/cudart/runtime.h"

using namespace rankcast::cudart;

/// The thread's kernels since it last asked, and from bit 32 on its copies and fills.
RANKCAST_EXPORT std::uint64_t rankcastLaunches() {
  ThreadState& thread = this_thread();
  thread.runs_operators = true;
  thread.was_refused = false;
  return std::uint64_t{std::exchange(thread.copies, 0)} << 32 | std::exchange(thread.kernels, 0);
}

RANKCAST_EXPORT const char* rankcastLastKernel() {
  thread_local std::string name;
  name = name_of_kernel(this_thread().last_kernel);
  return name.c_str();
}

RANKCAST_EXPORT void rankcastRunOperator(std::uint32_t definition, int device,
                                         std::uint64_t stream) {
  guarded(__func__, [&] { queue_operator({definition, gpu_of_device(device), stream}); });
}

RANKCAST_EXPORT void rankcastLabelCalls(std::uint64_t label) { this_thread().label = label; }

RANKCAST_EXPORT void rankcastLabelBuffer(const void* buffer, std::uint64_t label) {
  label_buffer(buffer, label);
}

/// Returns -1 if the capture has ended.
RANKCAST_EXPORT std::int64_t rankcastDeclare(const char* json) {
  std::int64_t answer = -1;
  guarded(__func__, [&] { answer = ask({.verb = Verb::declare}, json).value; });
  return answer;
}
