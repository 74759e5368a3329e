#include "client/report/allocation_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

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

// The callers that the filter would charge for the site's allocations.
Feeders FindFeeders(const Scene& scene, const Metric& metric, RowId site,
                    const AllocationFilter& filter) {
  enum class Match : uint8_t { kUntested, kNo, kYes };
  const std::vector<RowName>& names = scene.index.names();
  std::vector<Match> matches(names.size());
  const auto folded = [&](RowId row) {
    if (matches[row] == Match::kUntested) {
      matches[row] = filter.Drops(names[row].name) ? Match::kYes : Match::kNo;
    }
    return matches[row] == Match::kYes;
  };
  const auto caller_of = [&](NodeId leaf) -> std::optional<RowId> {
    bool is_site = true;
    for (const LocationId location : scene.profile.Stack(leaf)) {
      for (const RowId row : scene.index.RowsAt(location)) {
        if (!std::exchange(is_site, false) && !folded(row)) return row;
      }
    }
    return std::nullopt;
  };
  Feeders feeders;
  for (SampleId id = 0; id < metric.values.size(); ++id) {
    const NodeId leaf = scene.profile.samples[id].node;
    if (metric.values[id] == 0 || leaf == kRootNode || scene.index.LeafRow(id) != site) continue;
    feeders.total += metric.values[id];
    if (const auto caller = caller_of(leaf))
      feeders.callers.push_back({*caller, metric.values[id]});
  }
  feeders.callers = RankShares(std::move(feeders.callers));
  return feeders;
}

// Library wrappers call each other, so this returns a glob for all of this one's library, or
// nothing.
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

// Widens the filter for as long as the main caller is only another wrapper.
Feeders LookThroughWrappers(const Scene& scene, const Metric& metric, RowId site,
                            AllocationFilter& filter) {
  constexpr size_t kMostGlobs = 3;
  constexpr double kSoleCaller = 0.9;
  const std::vector<RowName>& names = scene.index.names();
  Feeders feeders = FindFeeders(scene, metric, site, filter);
  for (size_t round = 1; round < kMostGlobs && !feeders.callers.empty(); ++round) {
    const RowShare top = feeders.callers.front();
    const std::string family = FamilyGlob(SplitFunctionName(names[top.row].name).qualified);
    if (family.empty()) break;
    AllocationFilter wider = filter;
    if (round == 1 && MatchesFunctionGlob(family, names[site].name)) {
      wider.alloc_fns.clear();
    } else if (Fraction(top.value, feeders.total) < kSoleCaller) {
      break;
    }
    wider.alloc_fns.push_back(family);
    Feeders beyond = FindFeeders(scene, metric, site, wider);
    // Stop at a function that only main calls, even if it is named like a wrapper.
    if (beyond.callers.empty() ||
        (wider.alloc_fns.size() > 1 && names[beyond.callers.front().row].name == "main"))
      break;
    filter = std::move(wider);
    feeders = std::move(beyond);
  }
  return feeders;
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
  const std::string_view name = SplitFunctionName(scene.index.names()[site].name).qualified;
  if (name == "main") return {};
  AllocationFilter filter{{OwnGlob(name)}};
  const Feeders feeders = LookThroughWrappers(scene, metric, site, filter);
  if (feeders.callers.empty()) return {};

  constexpr size_t kRoomForCallers = 40;
  const std::string lead = "    called by ";
  std::string option;
  for (const std::string& glob : filter.alloc_fns) {
    option += (option.empty() ? "--alloc-fn " : " --alloc-fn ") + QuoteForShell(glob);
  }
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
