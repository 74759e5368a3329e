#include <fmt/format.h>

#include <algorithm>

#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "client/report/views.h"
#include "profile/heap.h"
#include "profile/metrics.h"
#include "profile/text.h"

namespace profd {
namespace {

constexpr size_t kWarningsOnOneScreen = 4;

std::string RenderTitle(const Profile& profile, const Terminal& terminal) {
  std::vector<int32_t> pids;
  for (const Process& process : profile.processes) pids.push_back(process.pid);
  std::ranges::sort(pids);
  pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
  std::string facts;
  if (pids.size() > 1) facts = fmt::format("{} processes", pids.size());
  if (pids.size() == 1 && pids.front() != 0) facts = fmt::format("pid {}", pids.front());
  if (profile.provenance.duration_ns > 0) {
    facts += (facts.empty() ? "" : ", ") + ShowTime(profile.provenance.duration_ns);
  }
  if (profile.provenance.command.empty()) return facts.empty() ? "" : "Duration: " + facts + "\n";
  if (!facts.empty()) facts = "  (" + facts + ")";
  const size_t room = terminal.width - std::min(terminal.width / 2, facts.size());
  return Styled(CutEnd(Printable(profile.provenance.command), room), Style::kBold, terminal) +
         facts + "\n";
}

// Only our own recordings mark the stacks that stop short.
void AddCompleteShare(const Profile& profile, const Metric& metric,
                      std::vector<std::string>& facts) {
  const bool ours = !profile.provenance.event.empty() || !profile.provenance.heap_mode.empty();
  if (ours && Total(metric) > 0) {
    facts.push_back(ShowPercent(CompleteShare(profile, metric)) + " complete stacks");
  }
}

std::vector<std::string> DescribeCpu(const Profile& profile) {
  const Metric* cpu = FindMetric(profile, kCpu);
  if (cpu == nullptr || cpu->unit != kNanosecondsUnit) return {};
  std::vector<std::string> facts{"CPU: " + ShowTime(Total(*cpu))};
  const Metric* samples = FindMetric(profile, kSamples);
  if (samples == nullptr) return facts;
  facts.push_back(ShowCounted(Total(*samples), "sample"));
  if (!profile.provenance.event.empty())
    facts.back() += " of " + Printable(profile.provenance.event);
  if (const double rate = RealSamplingRate(profile); rate > 0)
    facts.back() += fmt::format(" at {:.0f} Hz", rate);
  AddCompleteShare(profile, *samples, facts);
  return facts;
}

std::vector<std::string> DescribeHeap(const Profile& profile) {
  const Metric* calls = FindMetric(profile, kAllocObjects);
  if (calls == nullptr) return {};
  const std::string& mode = profile.provenance.heap_mode;
  const std::string how = mode.empty() || calls->accuracy == Accuracy::kPartial
                              ? std::string(AccuracyName(calls->accuracy))
                              : Printable(mode);
  std::vector<std::string> facts{"Heap (" + how +
                                 "): " + ShowCounted(Total(*calls), "malloc call")};
  const auto add = [&](std::string_view name, const char* label) {
    const Metric* metric = FindMetric(profile, name);
    if (metric == nullptr) return;
    facts.push_back(label + ShowQuantity(Total(*metric), metric->unit));
    if (metric->accuracy > calls->accuracy)
      facts.back() += fmt::format(" ({})", AccuracyName(metric->accuracy));
    const int64_t runtime = name == kInuseSpace ? Total(RuntimePart(profile, *metric)) : 0;
    if (runtime == 0) return;
    facts.back() += runtime == Total(*metric) ? " (all the runtime's)"
                                              : " (" + ShowBytes(runtime) + " the runtime's)";
  };
  add(kAllocSpace, "");
  add(kPeakSpace, "peak ");
  add(kInuseSpace, "in use ");
  if (FindMetric(profile, kSamples) == nullptr) AddCompleteShare(profile, *calls, facts);
  return facts;
}

std::vector<std::string> DescribeMetric(const Scene& scene) {
  const Metric& metric = scene.metric;
  const bool described = metric.name == kCpu || metric.name == kAllocObjects;
  if (described) return {};
  const int64_t total = Total(metric);
  std::string text = fmt::format("{}: {}", metric.name, ShowCount(total));
  if (metric.unit != kCountUnit) text += " " + metric.unit;
  return {Printable(text) + fmt::format(" ({})", AccuracyName(metric.accuracy))};
}

std::vector<std::string> DescribeFilters(const ViewOptions& options) {
  std::string filters;
  if (!options.focus.empty()) filters += " --focus " + Printable(options.focus);
  if (!options.ignore.empty()) filters += " --ignore " + Printable(options.ignore);
  if (filters.empty()) return {};
  return {"All figures are of the stacks that pass" + filters};
}

std::string RenderWarnings(const Scene& scene) {
  std::vector<const Warning*> warnings;
  for (const Warning& warning : scene.profile.warnings) {
    if (scene.options.metric.empty() || Concerns(warning, scene.metric.name))
      warnings.push_back(&warning);
  }
  const size_t shown =
      scene.options.limit == 0 ? warnings.size() : std::min(warnings.size(), kWarningsOnOneScreen);
  std::string text;
  for (size_t i = 0; i < shown; ++i) text += RenderWarning(warnings[i]->text, scene.terminal);
  if (shown == warnings.size()) return text;
  return text +
         RenderWarning(fmt::format("and {} more; --limit 0 prints all", warnings.size() - shown),
                       scene.terminal);
}

}  // namespace

std::string RenderWarning(const std::string& text, const Terminal& terminal) {
  std::string lines = WrapText("warning: " + Printable(text), terminal.width);
  lines.pop_back();
  return Styled(lines, Style::kYellow, terminal) + "\n";
}

std::string RenderHeader(const Scene& scene) {
  std::string text = RenderTitle(scene.profile, scene.terminal);
  for (const auto& facts : {DescribeFilters(scene.options), DescribeCpu(scene.profile),
                            DescribeHeap(scene.profile), DescribeMetric(scene)}) {
    if (!facts.empty()) text += WrapList(facts, scene.terminal.width);
  }
  return text + RenderWarnings(scene) + "\n";
}

}  // namespace profd
