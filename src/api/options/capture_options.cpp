#include "api/options/tables.h"
#include "rankcast/capture.h"

namespace rankcast {

Options options_of(CaptureOptions& options) {
  return {
      Option{"--ranks", "N", &options.ranks, "The job's world size (1)."}.from(1),
      Option{"-o,--output", "FILE", &options.output,
             "F.json for one file, or F.et for one for each rank."}
          .as(Option::Form::output_file),
      cluster_option(&options.cluster),
      {"--all-ranks", "", &options.all_ranks,
       "Run every rank, and not one of each class and a sample."},
      Option{"--max-steps", "N", &options.max_steps,
             "Take the last of this many steps if no two have agreed (8)."}
          .from(2, 10000),
      Option{"--expert-skew", "S", &options.expert_skew,
             "Expert e gets tokens in proportion to (e + 1)^-S (0)."}
          .from(0, 10),
      Option{"--costs", "F.py", &options.costs, "A file that declares the costs of operators."}.as(
          Option::Form::input_file),
  };
}

}  // namespace rankcast
