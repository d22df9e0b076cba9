#include <malloc.h>
#include <unistd.h>

#include <vector>

#include "base/huge_pages.h"
#include "frontends/cli/cli.h"

namespace {

/// Page faults take half of a short run, so the heap starts as one stretch of huge pages, and keeps
/// the blocks that are freed. A library must leave this choice to its program.
///
/// Returns a filler, never touched, for the small pages before the first huge one.
std::vector<char> grow_heap_in_huge_pages() {
  std::vector<char> filler;
#ifdef M_TOP_PAD
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TOP_PAD, 128 << 20);
  filler.reserve(2 << 20);
  if (char* const end = static_cast<char*>(sbrk(0)); filler.data() < end) {
    rankcast::advise_huge_pages(filler.data(), end - filler.data());
  }
#endif
  return filler;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<char> filler = grow_heap_in_huge_pages();
  return rankcast::cli::run_program({argv, argv + argc});
}
