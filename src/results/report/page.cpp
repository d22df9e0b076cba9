#include "results/report/page.h"

#include <algorithm>
#include <vector>

namespace rankcast::report {
namespace {

struct WebAsset {
  std::string_view name;
  std::string_view text;
};

constexpr WebAsset web_assets[] = {
#include "web_assets.inc"
};

std::string_view web_asset(std::string_view name) {
  return std::ranges::find(web_assets, name, &WebAsset::name)->text;
}

/// The last one builds the page.
std::vector<std::string_view> scripts_of(PageKind kind) {
  switch (kind) {
    case PageKind::run:
      return {"overview.js", "view.js",  "tracks.js",  "painter.js", "timeline.js",
              "heat.js",     "ranks.js", "packets.js", "jobs.js",    "run.js"};
    case PageKind::bench:
      return {"bench.js"};
    case PageKind::search:
      return {"overview.js", "search.js"};
    default:
      return {"plan.js"};
  }
}

}  // namespace

std::string html_page(PageKind kind, std::string_view data) {
  std::string script(web_asset("format.js"));
  script += web_asset("page.js");
  for (const std::string_view name : scripts_of(kind)) {
    script += web_asset(name);
  }
  std::string page(web_asset("page.html"));
  const auto fill = [&page](std::string_view marker, std::string_view text) {
    page.replace(page.find(marker), marker.size(), text);
  };
  fill("/* style */", web_asset("page.css"));
  fill("/* script */", script);
  // The data goes in last, so that nothing in it is taken for a marker.
  fill("\"data goes here\"", data);
  return page;
}

}  // namespace rankcast::report
