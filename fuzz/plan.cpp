// MSCCL XML and MSCCL++ JSON. Any outcome but a verdict or an Error is a fault.

#include "rankcast/error.h"
#include "rankcast/plans.h"
#include "scratch.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const rankcast::fuzz::Scratch scratch;
  const std::string path =
      scratch.save(size > 0 && data[0] == '{' ? "plan.json" : "plan.xml", {data, size});
  try {
    if (rankcast::check_plan(path).correct) {
      rankcast::describe_plan(path);
    }
  } catch (const rankcast::Error&) {
    return 0;
  }
  return 0;
}
