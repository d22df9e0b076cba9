#include "io/huge_pages.h"

#include <sys/mman.h>

#include <memory>

namespace rankcast {

void prefer_huge_pages([[maybe_unused]] const void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = std::size_t{2} << 20;
  void* first = const_cast<void*>(start);
  if (bytes >= 2 * page && std::align(page, page, first, bytes) != nullptr) {
    madvise(first, bytes / page * page, MADV_HUGEPAGE);  // Only a hint, so failure is harmless.
  }
#endif
}

}  // namespace rankcast
