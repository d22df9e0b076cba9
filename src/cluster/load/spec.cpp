#include "cluster/load/spec.h"

#include "base/error.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "cluster/builder.h"

namespace rankcast {
namespace {

void add_spec_argument(std::string_view argument, ClusterSpec& spec) {
  const std::string& place = spec.options.place;
  const std::size_t equals = argument.find('=');
  // As in ring:8:latency=1us, after the pattern of dgx-h100:nodes=4.
  if (const std::size_t colon = argument.find(':');
      colon < equals && equals != std::string_view::npos) {
    add_spec_argument(trim(argument.substr(0, colon)), spec);
    add_spec_argument(trim(argument.substr(colon + 1)), spec);
    return;
  }
  if (equals == std::string_view::npos) {
    if (!spec.sizes.empty() || !spec.options.children.empty()) {
      refuse(place, "the option " + quote(argument) + " has no value",
             "write options as name=value, with commas between them");
    }
    spec.sizes = argument;
    return;
  }
  const std::string key(trim(argument.substr(0, equals)));
  if (spec.options.find(key) != nullptr) {
    refuse(place, "the option " + quote(key) + " is given twice", "give it once");
  }
  spec.options.children.push_back(
      {Config::Shape::scalar, place, key, std::string(trim(argument.substr(equals + 1)))});
}

}  // namespace

bool is_readable_path(const std::string& path) { return path_exists(path) && !is_folder(path); }

ClusterSpec parse_cluster_spec(std::string_view text, const std::string& folder,
                               const std::string& place) {
  ClusterSpec spec{.options = {.shape = Config::Shape::map, .place = place}};
  const auto path_to = [&](std::size_t end) {
    return (text.starts_with('/') ? "" : folder) + std::string(text.substr(0, end));
  };
  // A path may itself hold colons and commas, so the longest one that exists wins.
  std::size_t end = text.size();
  while (end != std::string_view::npos && end > 0 && !is_readable_path(path_to(end))) {
    end = text.find_last_of(":,", end - 1);
  }
  spec.is_file = end != std::string_view::npos && end > 0;
  if (spec.is_file) {
    spec.head = path_to(end);
  } else {
    end = std::min(text.find_first_of(":,"), text.size());
    spec.head = trim(text.substr(0, end));
  }
  for (const std::string_view argument : split(text.substr(std::min(end + 1, text.size())), ',')) {
    if (!trim(argument).empty()) {
      add_spec_argument(trim(argument), spec);
    }
  }
  return spec;
}

std::vector<std::uint32_t> parse_sizes(std::string_view text, const std::string& place) {
  const std::string lowered = lower_case(text);
  std::vector<std::uint32_t> sizes;
  double product = 1;
  for (const std::string_view part : split(lowered, 'x')) {
    const auto size = to_integer(trim(part));
    if (!size || *size < 1) {
      refuse(place, quote(text) + " is not a size",
             "write whole numbers from 1 up, as in 8 or 4x4");
    }
    product *= static_cast<double>(*size);
    check_cluster_size(product, 0, place);
    sizes.push_back(static_cast<std::uint32_t>(*size));
  }
  return sizes;
}

}  // namespace rankcast
