#include "profile/windows.h"

#include <algorithm>

#include "profile/metric_table.h"
#include "profile/metrics.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

bool SaysWindows(const Warning& warning, std::string_view metric) {
  return warning.Is(warning_code::kOverheadWindows) && Concerns(warning, metric);
}

}  // namespace

bool HasOnlyShares(const Profile& profile, std::string_view metric) {
  const MetricSpec* spec = FindMetricSpec(metric);
  if (spec != nullptr && spec->family == MetricFamily::kAllocations) {
    return profile.provenance.heap_modes.contains(UsedHeapMode::kWindows);
  }
  return metric == kCalls && std::ranges::any_of(profile.warnings, [&](const Warning& warning) {
           return SaysWindows(warning, metric);
         });
}

bool LacksWindowedParts(const Profile& profile, std::string_view metric) {
  return std::ranges::any_of(profile.warnings, [&](const Warning& warning) {
    return warning.Is(warning_code::kWindowsLeftOut) && Concerns(warning, metric);
  });
}

std::optional<double> ObservedShare(const Profile& profile, std::string_view metric) {
  if (LacksWindowedParts(profile, metric)) return std::nullopt;
  if (!HasOnlyShares(profile, metric)) return 1;
  const Provenance& made = profile.provenance;
  if (made.unobserved_ns <= 0 || made.unobserved_ns > made.duration_ns) return std::nullopt;
  return 1 - static_cast<double>(made.unobserved_ns) / static_cast<double>(made.duration_ns);
}

void NoteWindowsLeftOut(Profile& profile, const std::vector<std::string>& metrics) {
  if (metrics.empty()) return;
  for (const std::string& metric : metrics) {
    std::erase_if(profile.warnings, [&](const Warning& it) { return SaysWindows(it, metric); });
    if (IsHeapMetric(metric)) profile.provenance.heap_modes.Remove(UsedHeapMode::kWindows);
  }
  // Windows withhold what is in use too, so a sum lacks the same parts of that.
  std::vector<std::string> lacking = metrics;
  if (std::ranges::any_of(metrics, IsHeapMetric)) {
    for (const MetricSpec& spec : MetricTable()) {
      if (spec.family == MetricFamily::kLedger) lacking.emplace_back(spec.name);
    }
  }
  profile.warnings.emplace_back(
      warning_code::kWindowsLeftOut,
      "counts from short windows are left out, since they are not totals; record with --inject, "
      "or inject = true in a schedule",
      std::move(lacking));
}

void LeaveOutWindows(Profile& profile) {
  std::vector<std::string> names;
  for (const Metric& metric : profile.metrics) {
    if (HasOnlyShares(profile, metric.name)) names.push_back(metric.name);
  }
  std::erase_if(profile.metrics,
                [&](const Metric& metric) { return std::ranges::count(names, metric.name) > 0; });
  NoteWindowsLeftOut(profile, names);
}

}  // namespace profd
