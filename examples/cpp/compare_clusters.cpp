// Loads a workload once, and forecasts it on each cluster: compare_clusters WORKLOAD CLUSTER...

#include <rankcast/run.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: compare_clusters WORKLOAD CLUSTER...\n", stderr);
    return 2;
  }
  try {
    const rankcast::WorkloadHandle workload(argv[1]);
    for (int i = 2; i < argc; ++i) {
      rankcast::RunOptions options;
      options.cluster = argv[i];
      std::printf("%s: %.3f ns\n", argv[i], rankcast::run(workload, options).finish_ns);
    }
    return 0;
  } catch (const rankcast::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return static_cast<int>(error.kind());
  }
}
