#include "base/huge_pages.h"

#include <sys/mman.h>

#include <memory>

namespace rankcast {

void advise_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = std::size_t{2} << 20;
  // A smaller block would mostly be rounded away, or have been touched by an earlier owner.
  constexpr std::size_t least_bytes = 4 * page;
  if (bytes >= least_bytes && std::align(page, page, block, bytes) != nullptr) {
    madvise(block, bytes / page * page, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace rankcast
