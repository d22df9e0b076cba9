#include <malloc.h>

#include "frontends/cli/cli.h"

int main(int argc, char** argv) {
  // Each stage of a command uses the memory that the one before it freed. Taking fresh pages from
  // the system instead costs a quarter of a short run.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  return rankcast::cli::run_program({argv, argv + argc});
}
