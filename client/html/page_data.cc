#include "client/html/page_data.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "client/html/stack_table.h"
#include "profile/diff.h"
#include "profile/metric_table.h"
#include "profile/metrics.h"
#include "profile/peaks.h"
#include "profile/rss.h"
#include "profile/text.h"
#include "profile/windows.h"

namespace profd {
namespace {

using PageJson = nlohmann::json;

constexpr size_t kTimelinesOnPage = 20;
constexpr size_t kHoldersOnPage = 8;

// One profile's samples within the table.
struct PageSide {
  const Profile* profile = nullptr;
  size_t first_sample = 0;
};

PageJson PageFunctions(const StackTable& table) {
  PageJson functions = PageJson::array();
  for (const RowName& function : table.functions()) {
    functions.push_back({{"name", Printable(function.name)},
                         {"object", Printable(function.object)},
                         {"file", Printable(function.file)}});
  }
  return functions;
}

std::vector<int64_t> ValuesByStack(const Metric& metric, const PageSide& side,
                                   const StackTable::Packed& packed) {
  std::vector<int64_t> values(packed.stacks);
  for (size_t sample = 0; sample < metric.values.size(); ++sample) {
    values[packed.stack_of_sample[side.first_sample + sample]] += metric.values[sample];
  }
  return values;
}

PageJson NoiseByRow(const Diff& diff) {
  PageJson rows = PageJson::array();
  for (const DiffRow& row : diff.rows) {
    if (row.inclusive.noise == 0) continue;
    rows.push_back(PageJson::array({Printable(row.name), {row.self.noise, row.inclusive.noise}}));
  }
  return rows;
}

PageJson PageMetrics(const PageSide& after, const PageSide& before,
                     const StackTable::Packed& packed) {
  PageJson metrics = PageJson::array();
  for (const Metric& metric : after.profile->metrics) {
    const MetricSpec* spec = FindMetricSpec(metric.name);
    PageJson entry = {{"name", Printable(metric.name)},
                      {"title", Printable(spec != nullptr ? spec->title : metric.name)},
                      {"countsCalls", spec != nullptr && spec->family == MetricFamily::kCallCounts},
                      {"unit", Printable(metric.unit)},
                      {"accuracy", AccuracyName(metric.accuracy)},
                      {"values", ValuesByStack(metric, after, packed)}};
    if (MarksIncompleteStacks(*after.profile) && Total(metric) > 0) {
      entry["complete"] = CompleteShare(*after.profile, metric);
    }
    if (const Peaks peaks = metric.name == kPeakSpace ? FindPeaks(*after.profile) : Peaks();
        peaks.is_sum()) {
      entry["sumsPeaks"] = true;
      if (peaks.known) entry["largestPeak"] = peaks.largest;
    }
    if (HasOnlyShares(*after.profile, metric.name)) {
      if (before.profile != nullptr) continue;
      const auto total = static_cast<double>(std::max<int64_t>(1, Total(metric)));
      for (PageJson& value : entry["values"]) value = value.get<double>() / total;
      entry["unit"] = "share";
    }
    if (before.profile != nullptr) {
      const Metric* old = FindMetric(*before.profile, metric.name);
      if (old == nullptr || old->unit != metric.unit || HasOnlyShares(*before.profile, metric.name))
        continue;
      const Diff diff = DiffProfiles(*before.profile, *after.profile, {}, metric.name);
      const Diff by_object =
          DiffProfiles(*before.profile, *after.profile, {.kind = RowKind::kObject}, metric.name);
      entry["before"] = ValuesByStack(*old, before, packed);
      entry["accuracy"] = AccuracyName(diff.accuracy);
      if (diff.sums_peaks) entry["sumsPeaks"] = true;
      entry["noise"] = {{"total", diff.total.noise},
                        {"functions", NoiseByRow(diff)},
                        {"objects", NoiseByRow(by_object)}};
    }
    metrics.push_back(std::move(entry));
  }
  return metrics;
}

// The functions that hold the most, as pairs of a function and its bytes.
PageJson PageHolders(const Snapshot& snapshot, const StackTable& table) {
  std::map<uint32_t, uint64_t> bytes;
  for (const Holding& holding : snapshot.holdings) {
    bytes[table.LeafFunction(holding.sample)] += holding.bytes;
  }
  std::vector<std::pair<uint32_t, uint64_t>> holders(bytes.begin(), bytes.end());
  std::ranges::sort(holders, [](const auto& a, const auto& b) { return a.second > b.second; });
  holders.resize(std::min(holders.size(), kHoldersOnPage));
  return holders;
}

PageJson PageTimeline(const Profile& profile, const Timeline& timeline, const StackTable& table) {
  PageJson snapshots = PageJson::array();
  for (const Snapshot& snapshot : timeline.snapshots) {
    snapshots.push_back({{"time", snapshot.time},
                         {"useful", snapshot.useful_bytes},
                         {"extra", snapshot.extra_bytes},
                         {"stack", snapshot.stack_bytes},
                         {"peak", snapshot.kind == SnapshotKind::kPeak},
                         {"holders", PageHolders(snapshot, table)}});
  }
  PageJson readings = PageJson::array();
  if (const RssHistory* rss = RssOf(profile, timeline)) {
    for (const RssReading& reading : rss->readings)
      readings.push_back({{"time", reading.time_ms}, {"bytes", reading.bytes}});
  }
  const Process& process = profile.processes[timeline.process];
  return {{"rss", std::move(readings)},
          {"process", Printable(process.name) + " (" + std::to_string(process.pid) + ")"},
          {"inBytes", timeline.options.time_unit == TimeUnit::kBytes},
          {"snapshots", std::move(snapshots)}};
}

// Returns the timelines of the processes with the largest heaps.
PageJson PageTimelines(const Profile& profile, const StackTable& table) {
  std::multimap<uint64_t, const Timeline*, std::greater<>> by_height;
  for (const Timeline& timeline : profile.timelines) {
    const auto highest = std::ranges::max_element(timeline.snapshots, {}, &Snapshot::useful_bytes);
    if (highest != timeline.snapshots.end()) by_height.emplace(highest->useful_bytes, &timeline);
  }
  PageJson timelines = PageJson::array();
  for (const auto& [height, timeline] : by_height) {
    if (timelines.size() == kTimelinesOnPage) break;
    timelines.push_back(PageTimeline(profile, *timeline, table));
  }
  return timelines;
}

PageJson PageProvenance(const Profile& profile) {
  const Provenance& from = profile.provenance;
  PageJson warnings = PageJson::array();
  for (const Warning& warning : profile.warnings) {
    PageJson metrics = PageJson::array();
    // Withheld metrics have no button. Dropping them here shows their warning under every metric.
    for (const std::string& name : warning.metrics) {
      if (FindMetric(profile, name) != nullptr) metrics.push_back(Printable(name));
    }
    warnings.push_back({{"text", Printable(warning.text)}, {"metrics", std::move(metrics)}});
  }
  return {{"command", Printable(from.command)}, {"startNs", from.start_unix_ns},
          {"durationNs", from.duration_ns},     {"event", Printable(from.event)},
          {"freq", from.requested_freq},        {"heap", from.heap_modes.ToText()},
          {"warnings", std::move(warnings)}};
}

}  // namespace

std::string PageData(const Profile& profile, const Profile* before, const std::string& metric,
                     const std::vector<std::string>& facts) {
  const bool is_diff = before != nullptr;
  StackTable table(is_diff);
  const PageSide new_side{&profile, table.Add(profile)};
  const PageSide old_side{before, is_diff ? table.Add(*before) : 0};
  const StackTable::Packed packed = table.Pack();
  const std::string opening =
      is_diff ? DiffProfiles(*before, profile, {.kind = RowKind::kProcess}, metric).metric
              : ChooseMetric(profile, metric).name;
  PageJson data;
  data["source"] = PageProvenance(profile);
  data["source"]["facts"] = facts;
  data["baseline"] = is_diff ? PageProvenance(*before) : PageJson();
  data["program"] = profile.objects.empty() ? "" : Printable(BaseName(profile.objects[0].path));
  data["functions"] = PageFunctions(table);
  data["metrics"] = PageMetrics(new_side, old_side, packed);
  data["metric"] = Printable(opening);
  PageJson rest;
  rest["timelines"] = PageTimelines(profile, table);
  rest["timelineCount"] = profile.timelines.size();
  // The stacks may be millions of numbers, and as JSON values they would take 16 bytes each.
  std::string text = data.dump();
  text.back() = ',';
  text += R"("stacks":[)";
  for (const uint32_t number : packed.code) text.append(std::to_string(number)).push_back(',');
  if (!packed.code.empty()) text.pop_back();
  text.append("],").append(rest.dump(), 1);
  return text;
}

}  // namespace profd
