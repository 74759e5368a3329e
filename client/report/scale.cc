#include "client/report/scale.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "client/report/quantities.h"
#include "common/clock.h"
#include "profile/metric_table.h"
#include "profile/metrics.h"
#include "profile/windows.h"

namespace profd {

std::string Scale::Show(int64_t value) const {
  if (whole) return ShowShare(value, *whole);
  if (seconds <= 0) return ShowQuantity(value, unit);
  const double rate = std::clamp(static_cast<double>(value) / seconds, -1e18, 1e18);
  const bool is_plain = unit != kNanosecondsUnit && unit != kBytesUnit;
  if (is_plain && std::abs(rate) < 100) return fmt::format("{:.3g}/s", rate);
  return ShowQuantity(std::llround(rate), unit) + "/s";
}

double SecondsOf(const Profile& profile, std::string_view metric, bool per_second) {
  if (!per_second || MergeRuleOf(metric) != MetricMerge::kSum) return 0;
  return static_cast<double>(DurationOf(profile, metric)) / kSecond;
}

Scale ScaleOf(const Profile& profile, const Metric& metric, bool per_second) {
  if (HasOnlyShares(profile, metric.name)) return {.unit = metric.unit, .whole = Total(metric)};
  return {metric.unit, SecondsOf(profile, metric.name, per_second)};
}

}  // namespace profd
