#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/clusters.h"

namespace rankcast::cli {
namespace {

constexpr std::int64_t highest_rank = std::numeric_limits<std::int32_t>::max();

std::pair<std::uint32_t, std::uint32_t> read_route(std::string_view text) {
  const auto ends = split(text, ',');
  const auto rank = [&](std::size_t end) {
    const auto value = ends.size() == 2 ? to_integer(trim(ends[end])) : std::nullopt;
    if (!value || *value < 0 || *value > highest_rank) {
      refuse("--route", quote(text) + " is not a pair of ranks", "write it like 0,9");
    }
    return static_cast<std::uint32_t>(*value);
  };
  return {rank(0), rank(1)};
}

Options query_options(ClusterQuery& query) {
  return {Option{"--ranks", "N", &query.ranks, "Grow a preset to hold this many ranks."}.from(1),
          {"--links", "", &query.every_link, "List every link, instead of each kind of link."}};
}

int show_cluster(const Arguments& arguments) {
  if (arguments.has("--yaml")) {
    if (arguments.has("--json")) {
      refuse("--yaml", "it cannot be combined with --json", "give one of the two");
    }
    print(preset_yaml(arguments.text("CLUSTER")));
    return 0;
  }
  ResultOutput output(arguments);
  ClusterQuery query;
  read_flags(arguments, query_options(query));
  for (const std::string& route : arguments.all("--route")) {
    query.routes.push_back(read_route(route));
  }
  output.deliver(describe_cluster(arguments.text("CLUSTER"), query));
  return 0;
}

}  // namespace

Command cluster_command() {
  Command list{.name = "list",
               .summary = "List the presets and shapes",
               .parameters = {json_option()},
               .examples = {{"rankcast cluster list", "See what --cluster accepts."}},
               .action = [](const Arguments& arguments) {
                 ResultOutput(arguments).deliver(list_clusters());
                 return 0;
               }};
  ClusterQuery defaults;
  Command show{
      .name = "show",
      .summary = "Describe a cluster's devices, links and routes",
      .parameters =
          std::vector{positional("CLUSTER", "A preset, a shape or a file, as for --cluster.")} +
          flags_of(query_options(defaults)) +
          std::vector{option("--route", "FROM,TO", "Show the route between two ranks.").repeated(),
                      flag("--yaml", "Print a preset's YAML, to copy and change."), json_option()},
      .examples = {{"rankcast cluster show dgx-h100:nodes=4 --route 0,9",
                    "See how rank 0 reaches another rail on another node."},
                   {"rankcast cluster show dgx-a100 --yaml", "Print the preset's own file."}},
      .action = show_cluster};
  return {.name = "cluster",
          .summary = "List and describe clusters",
          .examples = {list.examples.front(), show.examples.front()},
          .subcommands = {list, show}};
}

}  // namespace rankcast::cli
