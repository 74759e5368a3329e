#include "client/report/report.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "client/html/html_report.h"
#include "client/report/diff_view.h"
#include "client/report/views.h"
#include "common/error.h"
#include "profile/formats/callgrind.h"
#include "profile/formats/folded.h"
#include "profile/formats/massif.h"
#include "profile/formats/pprof.h"
#include "profile/groups.h"
#include "profile/metrics.h"
#include "profile/transforms.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

// One line of the 24 is left for the prompt.
constexpr size_t kScreenLines = 23;
constexpr size_t kDeepestTree = 1000;

std::vector<Group> ParseGroups(const ViewOptions& options) {
  std::vector<Group> groups;
  groups.reserve(options.groups.size());
  for (const std::string& text : options.groups) groups.push_back(ParseGroup(text));
  return groups;
}

// Returns the metrics that the view can show, with its default first. Empty means any metric.
std::vector<std::string_view> MetricsOfView(View view) {
  if (view == View::kSizes) return {kAllocObjects, kAllocSpace};
  if (view == View::kLeaks) return {kInuseSpace, kInuseObjects};
  return {};
}

std::string_view MetricName(const Profile& profile, const ViewOptions& options) {
  if (!options.metric.empty()) return options.metric;
  if (options.view == View::kTimeline && FindMetric(profile, kPeakSpace) != nullptr)
    return kPeakSpace;
  const std::vector<std::string_view> metrics = MetricsOfView(options.view);
  return metrics.empty() ? "" : metrics.front();
}

void Refilter(Profile& profile, const ViewOptions& options) {
  if (options.alloc_fns.empty() && options.ignore_fns.empty() && options.alloc_in.empty()) return;
  // Adding the object makes it count as one without allocations, instead of as an error.
  if (options.objects_may_be_absent) {
    for (const std::string& name : options.alloc_in) profile.objects.push_back({name});
  }
  RefilterAllocations(profile, {options.alloc_fns, options.ignore_fns}, options.alloc_in);
  if (options.alloc_fns.empty() && options.ignore_fns.empty()) return;
  Warning warning{
      warning_code::kRefiltered,
      "--alloc-fn and --ignore-fn only refilter stacks here; give them when recording to shape the "
      "timeline and peak too"};
  for (const Metric& metric : profile.metrics) {
    if (IsHeapMetric(metric.name)) warning.metrics.push_back(metric.name);
  }
  if (!warning.metrics.empty()) profile.warnings.push_back(std::move(warning));
}

// Only an exact heap has sizes, and other profiles may have been merged with it.
void NoteMissingSizes(Profile& profile) {
  if (profile.provenance.heap_modes.size() <= 1) return;
  for (Metric& metric : profile.metrics) metric.accuracy = Accuracy::kPartial;
  profile.warnings.insert(
      profile.warnings.begin(),
      {warning_code::kSizesPartial, "only the profiles with an exact heap have sizes"});
}

std::string RenderView(const Scene& scene, size_t lines) {
  switch (scene.options.view) {
    case View::kTree:
      return RenderTree(scene);
    case View::kCallers:
      return RenderCallers(scene);
    case View::kSource:
      return RenderSource(scene);
    case View::kSizes:
      return RenderSizes(scene);
    case View::kTimeline:
      return RenderTimeline(scene);
    case View::kLeaks:
      return RenderLeaks(scene);
    case View::kRows:
      break;
  }
  return RenderRows(scene, lines);
}

std::string RenderScene(const Profile& profile, const ViewOptions& options,
                        const Terminal& terminal) {
  const Metric& metric = ChooseMetric(profile, MetricName(profile, options));
  const RowIndex index(profile, options.rows);
  const Scene scene{profile, metric, index, options, terminal};
  if (options.format == Format::kJson) return RenderJson(scene);
  const std::string header = RenderHeader(scene);
  const size_t used = std::ranges::count(header, '\n');
  return header + RenderView(scene, kScreenLines - std::min(used, kScreenLines));
}

void RequireOption(bool holds, const char* otherwise) {
  if (!holds) throw UsageError(otherwise);
}

}  // namespace

void Validate(const ViewOptions& options) {
  ParseGroups(options);
  const std::vector<Pattern> patterns{
      {"--focus", options.focus},
      {"--ignore", options.ignore},
      {options.view == View::kSource ? "--source" : "--callers", options.pattern}};
  RequireOption(options.threshold >= 0 && options.threshold <= 100,
                "--threshold must be from 0 to 100");
  RequireOption(options.depth >= 1 && options.depth <= kDeepestTree,
                "--depth must be from 1 to 1000");
  RequireOption(options.fail_above.value_or(0) >= 0, "--fail-above must not be negative");
  const bool any_view = options.format == Format::kTable || options.format == Format::kJson;
  const bool has_timeline = options.format == Format::kMassif || options.format == Format::kHtml;
  RequireOption(
      any_view || options.view == View::kRows || (has_timeline && options.view == View::kTimeline),
      "this view has no such format: use --format table or json");
  RequireOption(options.view != View::kSource || options.rows.kind == RowKind::kFunction,
                "--source lists functions: drop the --by option");
  const std::vector<std::string_view> metrics = MetricsOfView(options.view);
  if (!options.metric.empty() && !metrics.empty() &&
      std::ranges::count(metrics, options.metric) == 0) {
    throw UsageError("this view shows --metric " + std::string(metrics[0]) + " or " +
                     std::string(metrics[1]));
  }
}

Profile ApplyView(Profile profile, const ViewOptions& options) {
  Refilter(profile, options);
  if (options.view == View::kSizes) NoteMissingSizes(profile);
  std::vector<bool> focused(profile.samples.size(), options.focus.empty());
  std::vector<bool> dropped(profile.samples.size());
  const auto mark = [&] {
    if (!options.focus.empty()) MarkMatchingSamples(profile, {"--focus", options.focus}, focused);
    if (!options.ignore.empty())
      MarkMatchingSamples(profile, {"--ignore", options.ignore}, dropped);
  };
  mark();
  if (options.format != Format::kPprof) {
    // With --metric calls, allocators are not grouped, so that a counted malloc keeps its own row.
    FoldGroups(profile, ParseGroups(options), !options.no_group && options.metric != kCalls);
    mark();  // A pattern may name a group, or a frame inside one.
  }
  for (SampleId id = 0; id < dropped.size(); ++id) dropped[id] = dropped[id] || !focused[id];
  // The real sampling rate is that of the whole recording.
  const double rate = RealSamplingRate(profile);
  ClearSamples(profile, dropped);
  if (rate > 0) {
    const auto samples = static_cast<double>(Total(ChooseMetric(profile, kSamples)));
    profile.provenance.cpu_time_ns = std::llround(1e9 * samples / rate);
  }
  return profile;
}

std::string RenderReport(Profile profile, const ViewOptions& options, const Terminal& terminal) {
  return CollectBytes(
      [&](const ByteSink& sink) { StreamReport(std::move(profile), options, terminal, sink); });
}

void StreamReport(Profile profile, const ViewOptions& options, const Terminal& terminal,
                  const ByteSink& sink) {
  Validate(options);
  profile = ApplyView(std::move(profile), options);
  switch (options.format) {
    case Format::kFolded:
      return StreamFolded(profile, ChooseMetric(profile, options.metric), options.rows, sink);
    case Format::kCallgrind:
      return sink(WriteCallgrind(profile, options.metric));
    case Format::kMassif:
      return sink(WriteMassif(profile, options.threshold, options.depth));
    case Format::kHtml:
      return sink(RenderHtml(profile, options.metric));
    case Format::kPprof:
      if (!options.metric.empty())
        profile.provenance.default_metric = ChooseMetric(profile, options.metric).name;
      return StreamPprof(profile, sink);
    case Format::kTable:
    case Format::kJson:
      break;
  }
  sink(RenderScene(profile, options, terminal));
}

DiffReport RenderDiff(Profile before, Profile after, const ViewOptions& options,
                      const Terminal& terminal) {
  Validate(options);
  RequireOption(options.view == View::kRows, "diff compares rows: choose them with a --by option");
  RequireOption(options.format == Format::kTable || options.format == Format::kJson ||
                    options.format == Format::kHtml,
                "diff has no such format: use --format table, json or html");
  // Only the new profile must contain the --alloc-in objects. That is enough to catch a typo.
  ViewOptions old_options = options;
  old_options.objects_may_be_absent = true;
  before = ApplyView(std::move(before), old_options);
  after = ApplyView(std::move(after), options);
  const Diff diff = DiffProfiles(before, after, options.rows, options.metric, options.cum);
  std::vector<Warning> warnings = WarningsAbout(before, diff.metric);
  for (Warning& warning : warnings) warning.text.insert(0, "old: ");
  for (Warning& warning : WarningsAbout(after, diff.metric)) {
    warning.text.insert(0, "new: ");
    warnings.push_back(std::move(warning));
  }

  std::string failure = options.fail_above ? JudgeDiff(diff, *options.fail_above) : "";
  if (options.format == Format::kHtml)
    return {RenderHtmlDiff(before, after, diff.metric), std::move(failure)};
  return {options.format == Format::kJson ? RenderDiffJson(diff, warnings, options)
                                          : RenderDiffTable(diff, warnings, options, terminal),
          std::move(failure)};
}

}  // namespace profd
