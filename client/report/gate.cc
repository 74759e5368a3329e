#include "client/report/gate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "client/report/diff_view.h"
#include "profile/metrics.h"
#include "profile/own_code.h"
#include "profile/text.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

bool IsPast(const Change& total, double percent) {
  return 100 * static_cast<double>(total.delta()) >
         percent * std::abs(static_cast<double>(total.before));
}

const DiffRow* FindCulprit(const Diff& diff) {
  const auto culprit = std::ranges::find_if(
      diff.rows, [](const DiffRow& row) { return row.self.delta() > 0 && row.self.significant(); });
  return culprit == diff.rows.end() ? nullptr : &*culprit;
}

// Such as " (shop.cc:27, std::vector)".
std::string DescribeMainSite(const Profile& profile, const Diff& diff, const std::string& name) {
  const RowIndex index(profile, {.across_builds = true});
  for (const auto& [row, sites] : SumAllocationSites(index, ChooseMetric(profile, diff.metric))) {
    if (index.names()[row].name != name) continue;
    std::vector<std::string> facts{PlaceOf(profile, sites.front()),
                                   std::string(sites.front().through)};
    std::erase(facts, "");
    if (!facts.empty()) return fmt::format(" ({})", fmt::join(facts, ", "));
  }
  return "";
}

}  // namespace

bool GrewPast(const Diff& diff, double percent) {
  return IsPast(diff.total, percent) && (diff.total.significant() || FindCulprit(diff) != nullptr);
}

std::string DescribeFailure(const Diff& diff, const Profile& after, const ViewOptions& options) {
  std::string text = fmt::format("{}, more than --fail-above {}%", DescribeTotal(diff),
                                 options.fail_above.value_or(0));
  const DiffRow* culprit = FindCulprit(diff);
  if (culprit == nullptr) return text;
  const bool has_sites = IsHeapMetric(diff.metric) && options.rows.kind == RowKind::kFunction;
  return text + "; look first at " +
         Printable(culprit->name + (has_sites ? DescribeMainSite(after, diff, culprit->name) : ""));
}

std::string DescribePass(const Diff& diff, double percent) {
  return Printable(
      fmt::format("Passed --fail-above {}%, judged by {}{}.", percent, diff.metric,
                  IsPast(diff.total, percent) ? ", whose growth is within the noise" : ""));
}

std::vector<Warning> MentionOtherGrowth(const Profile& before, const Profile& after,
                                        const Diff& judged, const ViewOptions& options) {
  std::vector<std::string> grown;
  std::string first;
  for (const Metric& metric : after.metrics) {
    const Metric* old = FindMetric(before, metric.name);
    if (metric.name == judged.metric || old == nullptr || old->unit != metric.unit ||
        std::max(old->accuracy, metric.accuracy) != Accuracy::kExact) {
      continue;
    }
    const Diff diff = DiffProfiles(before, after, {.kind = RowKind::kProcess}, metric.name,
                                   {.per_second = options.per_second});
    if (!GrewPast(diff, options.fail_above.value_or(0))) continue;
    grown.push_back(metric.name + " " + ShowGrowth(diff.total));
    if (first.empty()) first = metric.name;
  }
  if (grown.empty()) return {};
  return {{warning_code::kOtherMetricGrew,
           fmt::format("only {} was judged, but exact metrics grew past the threshold too: {}; "
                       "judge one with --metric {}",
                       judged.metric, fmt::join(grown, ", "), first)}};
}

}  // namespace profd
