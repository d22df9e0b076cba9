#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/error.h"
#include "rankcast/inputs.h"

// A plan's path is an MSCCL XML file, an MSCCL++ JSON file, or the prefix or any one file of a
// Chakra plan. Sizes are of the whole buffer, as in nccl-tests.

namespace rankcast {

inline constexpr std::int64_t default_plan_bytes = std::int64_t{1} << 20;

struct PlanOptions {
  /// Overrides the file's. If neither names one, it is inferred from what the plan does.
  std::string collective;
  std::optional<std::uint32_t> root;  ///< Inferred by default.
};

/// Reads and proves a plan. An incorrect one is an Error of the kind wrong_input.
PlanHandle load_plan(const std::string& path, const PlanOptions& options = {});
/// One plan, or all in a folder in order of name. From a folder, `collective` keeps only its own.
std::vector<PlanHandle> load_plans(const std::string& path, const std::string& collective = "");

struct BuiltinPlanOptions {
  std::string algorithm = "auto";
  ClusterHandle cluster;                    ///< Hierarchical algorithms follow its shape.
  std::optional<std::uint32_t> ranks;       ///< The default is every GPU of the cluster.
  std::int64_t bytes = default_plan_bytes;  ///< The choice of algorithm and of tiles depends on it.
  std::uint32_t root = 0;
};

/// The plan that `run` and `bench` use for this collective.
PlanHandle builtin_plan(const std::string& collective, const BuiltinPlanOptions& options = {});
/// Whether `path` leads to something that load_plan would try to read.
bool plan_exists(const std::string& path);

/// What results about a plan start with.
struct PlanIdentity {
  std::string name;
  std::string source;  ///< Empty for a plan that was built in memory.
  std::string format;
  std::string collective;
  std::optional<std::uint32_t> root;
  std::uint32_t ranks = 0;
  bool in_place = false;
  bool out_of_place = false;
  std::vector<std::string> warnings;
};

struct PlanCheckOptions : PlanOptions {
  bool strict = false;  ///< A hang or race that needs a large size is a fault too.
  std::string target;   ///< "msccl", "rccl" or "azure": also check what that loader demands.
};

struct PlanFault {
  /// structure, range, unmatched, count, deadlock, fifo-deadlock, race, postcondition or limit.
  std::string kind;
  std::string text;
};

struct PlanCheck : PlanIdentity {
  bool correct = false;                ///< There is no fault.
  bool postcondition_checked = false;  ///< False if the plan has none, or could not be run.
  std::int64_t steps = 0;
  std::optional<std::int64_t> hangs_above_bytes;
  std::optional<std::int64_t> wrong_above_bytes;  ///< Where it starts to reuse scratch unsafely.
  std::string target;
  std::vector<PlanFault> faults;
};

/// Proves a plan for every schedule. An incorrect plan is a result here, and not an Error.
PlanCheck check_plan(const std::string& path, const PlanCheckOptions& options = {});
PlanCheck check_plan(const PlanHandle& plan, const PlanCheckOptions& options = {});

struct PlanRank {
  std::uint32_t rank = 0;
  std::uint32_t thread_blocks = 0;
  std::int64_t steps = 0;
  std::int64_t sent_bytes = 0;
  std::int64_t received_bytes = 0;
  std::int64_t scratch_bytes = 0;
};

struct PlanConnection {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint32_t channel = 0;
  std::int64_t transfers = 0;
  std::int64_t bytes = 0;  ///< Payload, without a protocol's flags.
};

struct PlanDescription : PlanIdentity {
  std::string protocol;
  std::int64_t bytes = 0;
  std::uint32_t chunks = 0;
  std::int64_t min_bytes = 0;
  std::optional<std::int64_t> max_bytes;
  /// The longest chain of steps, and of hops between ranks. Absent if the plan cannot finish.
  std::optional<std::uint32_t> depth_steps;
  std::optional<std::uint32_t> depth_hops;
  std::vector<PlanRank> by_rank;
  std::vector<PlanConnection> connections;
};

/// An incorrect plan is described too, with its faults among the warnings.
PlanDescription describe_plan(const std::string& path, std::int64_t bytes = default_plan_bytes,
                              const PlanOptions& options = {});
PlanDescription describe_plan(const PlanHandle& plan, std::int64_t bytes = default_plan_bytes);

struct PlanWriteOptions {
  std::optional<std::int64_t> bytes;  ///< For Chakra, whose messages have fixed sizes.
  std::string target;     ///< For XML: "msccl", "rccl" or "azure", whose limits then hold.
  ClusterHandle cluster;  ///< For Chakra: its GPUs set how long reductions take.
};

struct WrittenPlan : PlanIdentity {
  std::vector<std::string> files;
};

/// `path` ends in .xml, .json (MSCCL++) or .et, for which OUT.et becomes OUT.0.et, OUT.1.et and so
/// on.
WrittenPlan write_plan(const PlanHandle& plan, const std::string& path,
                       const PlanWriteOptions& options = {});

std::string to_json(const PlanCheck& check);
std::string to_json(const PlanDescription& description);
std::string to_json(const WrittenPlan& written);
std::string summary(const PlanCheck& check);
std::string summary(const PlanDescription& description);
std::string summary(const WrittenPlan& written);

}  // namespace rankcast
