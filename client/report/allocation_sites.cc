#include "client/report/allocation_sites.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "profile/allocation_filter.h"
#include "profile/function_name.h"
#include "profile/text.h"

namespace profd {
namespace {

struct Feeders {
  std::vector<RowShare> callers;
  int64_t total = 0;
};

// The callers that --alloc-fn `glob` would charge for the site's allocations.
Feeders FindFeeders(const Scene& scene, const Metric& metric, RowId site, const std::string& glob) {
  enum class Match : uint8_t { kUntested, kNo, kYes };
  const std::vector<RowName>& names = scene.index.names();
  std::vector<Match> matches(names.size());
  const auto folded = [&](RowId row) {
    if (matches[row] == Match::kUntested) {
      matches[row] = MatchesFunctionGlob(glob, names[row].name) ? Match::kYes : Match::kNo;
    }
    return matches[row] == Match::kYes;
  };
  Feeders feeders;
  std::vector<RowId> path;
  for (SampleId id = 0; id < metric.values.size(); ++id) {
    const Sample& sample = scene.profile.samples[id];
    if (metric.values[id] == 0 || sample.depth == 0) continue;
    if (scene.index.RowsAt(scene.profile.Stack(sample).front()).front() != site) continue;
    scene.index.GetPath(sample, path);
    feeders.total += metric.values[id];
    const auto caller = std::find_if_not(path.begin() + 1, path.end(), folded);
    if (caller != path.end()) feeders.callers.push_back({*caller, metric.values[id]});
  }
  feeders.callers = RankShares(std::move(feeders.callers));
  return feeders;
}

// Wrappers come in chains. Returns a glob for the whole family of this one, or nothing.
std::string FamilyGlob(std::string_view name) {
  if (name.starts_with("std::") || name.starts_with("__gnu_cxx::")) {
    return std::string(name.substr(0, name.find(':'))) + "::*";
  }
  if (name.starts_with("alloc::") || name.starts_with("<alloc::")) return "*alloc::*";
  for (const std::string part : {"malloc", "Malloc", "calloc", "Calloc", "realloc", "Realloc"}) {
    if (name.find(part) != std::string_view::npos) return "*" + part + "*";
  }
  return "";
}

std::string OwnGlob(std::string_view name) {
  const size_t open = name.find('<');
  const size_t close = name.rfind('>');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open)
    return std::string(name);
  return std::string(name.substr(0, open + 1)) + "*" + std::string(name.substr(close));
}

std::string QuoteForShell(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_:.+-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

std::string ShowShares(const RowIndex& index, const std::vector<RowShare>& shares, int64_t total,
                       size_t width) {
  constexpr size_t kMostShares = 4;
  constexpr size_t kWidestName = 36;
  constexpr size_t kShareWidth = 10;
  std::string text;
  for (size_t i = 0; i < shares.size(); ++i) {
    const size_t room = std::clamp(width, 2 * kShareWidth, kWidestName + kShareWidth) - kShareWidth;
    const double percent = 100 * Fraction(shares[i].value, total);
    const std::string item = ShortenName(Printable(index.names()[shares[i].row].name), room) +
                             (percent < 1 ? " <1%" : fmt::format(" {:.0f}%", percent));
    const std::string_view more = i + 1 < shares.size() ? ", ..." : "";
    if (i > 0 && (i == kMostShares || TextWidth(text + item) + 2 + more.size() > width))
      return text + ", ...";
    text += (i > 0 ? ", " : "") + item;
  }
  return text;
}

std::vector<std::string> DescribeAllocationSite(const Scene& scene, const Metric& metric,
                                                RowId site) {
  const std::vector<RowName>& names = scene.index.names();
  const std::string_view name = SplitFunctionName(names[site].name).qualified;
  if (name == "main") return {};
  std::string glob = OwnGlob(name);
  Feeders feeders = FindFeeders(scene, metric, site, glob);
  const std::string family = FamilyGlob(name);
  if (!family.empty() && !feeders.callers.empty() &&
      MatchesFunctionGlob(family, names[feeders.callers.front().row].name)) {
    glob = family;
    feeders = FindFeeders(scene, metric, site, glob);
  }
  if (feeders.callers.empty()) return {};

  constexpr size_t kRoomForCallers = 40;
  const std::string lead = "    called by ";
  const std::string option = "--alloc-fn " + QuoteForShell(glob);
  const size_t room = scene.terminal.width - std::min(scene.terminal.width, lead.size());
  const size_t option_width = TextWidth(option) + 3;
  if (room >= option_width + kRoomForCallers) {
    return {lead + ShowShares(scene.index, feeders.callers, feeders.total, room - option_width) +
            " (" + option + ")"};
  }
  return {lead + ShowShares(scene.index, feeders.callers, feeders.total, room),
          "    (" + option + ")"};
}

}  // namespace profd
