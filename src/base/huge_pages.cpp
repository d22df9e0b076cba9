#include "base/huge_pages.h"

#include <sys/mman.h>

#include <memory>

namespace rankcast {

void advise_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = std::size_t{2} << 20;
  // Under a hypervisor that takes idle memory back, a fresh huge page costs four times as much as
  // its small ones. That pays only for a block that outgrows the reach of the processor's TLB.
  constexpr std::size_t least_bytes = 128 * page;
  if (bytes >= least_bytes && std::align(page, page, block, bytes) != nullptr) {
    madvise(block, bytes / page * page, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace rankcast
