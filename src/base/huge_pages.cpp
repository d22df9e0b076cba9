#include "base/huge_pages.h"

#include <sys/mman.h>

#include <memory>

namespace rankcast {

void advise_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = std::size_t{2} << 20;
  if (bytes >= 3 * page && std::align(page, page, block, bytes) != nullptr) {
    madvise(block, bytes / page * page, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace rankcast
