#include "client/report/wait_facts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "client/report/allocation_sites.h"
#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "common/clock.h"
#include "common/spelling.h"
#include "profile/metrics.h"
#include "profile/text.h"
#include "profile/waits.h"

namespace profd {
namespace {

std::vector<std::string> HintAtWaits(const Scene& scene) {
  constexpr int64_t kShortestRecording = 200 * kMillisecond;
  const Provenance& made = scene.profile.provenance;
  const Metric* cpu = FindMetric(scene.profile, kCpu);
  const bool is_whole = scene.options.focus.empty() && scene.options.ignore.empty();
  if (cpu != &scene.metric || made.event.empty() || !is_whole) return {};
  const int64_t duration = DurationOf(scene.profile, kCpu);
  const int64_t busy =
      std::max(made.cpu_time_ns, Total(*cpu)) + scene.profile.presentation.tracing_ns;
  if (duration < kShortestRecording || busy >= duration / 2) return {};
  return {"Mostly off the CPU (" + ShowPercent(Fraction(busy, duration)) +
          " of one): --wall shows what the threads wait for"};
}

}  // namespace

std::vector<std::string> DescribeWaits(const Scene& scene) {
  constexpr double kLeastShare = 0.001;
  const Profile& profile = scene.profile;
  const Metric* wall = FindMetric(profile, kWall);
  const Metric* wait = FindMetric(profile, kWait);
  if (wall == nullptr || wait == nullptr) return HintAtWaits(scene);
  const int64_t total = Total(*wall);
  std::vector<std::pair<int64_t, std::string>> parts{{total - Total(*wait), "running"}};
  const WaitSums sums = SumByCause(profile);
  for (size_t i = 0; i < sums.size(); ++i) {
    const auto cause = static_cast<WaitCause>(i);
    parts.emplace_back(sums.at(i),
                       cause == WaitCause::kRunQueue ? "waiting for a CPU" : Spelling(cause));
  }
  std::ranges::sort(parts, std::greater());
  std::vector<std::string> facts{fmt::format("Wall ({}): {} of threads' time",
                                             AccuracyName(wall->accuracy),
                                             scene.ScaleOf(*wall).Show(total))};
  for (const auto& [time, name] : parts) {
    if (Fraction(time, total) >= kLeastShare) facts.push_back(name + " " + ShowShare(time, total));
  }
  if (const int64_t interval = profile.provenance.wall_interval_ns; interval > 0) {
    facts.push_back("a look every " + ShowTime(interval));
  }
  return facts;
}

std::string DescribeIdleThreads(const Profile& profile, const Scale& scale) {
  const Presentation& shown = profile.presentation;
  if (shown.idle_ns == 0) return "";
  return "Idle, and left out: " + scale.Show(shown.idle_ns) +
         (shown.idle_threads > 0 ? " of " + ShowCounted(shown.idle_threads, "thread") : "") +
         "; --idle lists where";
}

std::vector<std::string> SummarizeWaits(const Profile& profile) {
  constexpr size_t kMostLocks = 2;
  constexpr size_t kWidth = 60;
  constexpr double kLeastShare = 0.05;
  const Metric* wall = FindMetric(profile, kWall);
  if (wall == nullptr || FindMetric(profile, kWait) == nullptr) return {};
  const RowIndex index(profile, {});
  const ViewOptions options;
  const Terminal terminal;
  const Scene scene{profile, *wall, index, options, terminal};
  std::vector<std::string> lines{fmt::format("{}", fmt::join(DescribeWaits(scene), ", "))};
  const std::vector<Cost> costs = SumRows(index, *wall);
  const std::map<RowId, std::vector<RowShare>> holders = SumLockHolders(index);
  for (const RowId row : SortRows(index, costs, /*by_inclusive=*/false)) {
    if (lines.size() > kMostLocks || Fraction(costs[row].self, Total(*wall)) < kLeastShare) break;
    const auto found = holders.find(row);
    if (found == holders.end()) continue;
    lines.push_back(ShortenName(Printable(index.names()[row].name), kWidth) + " is held by " +
                    ShowShares(index, found->second, costs[row].self, kWidth));
  }
  return lines;
}

std::string DescribeLockHolders(const Scene& scene, const std::vector<RowShare>& holders,
                                int64_t waited_ns) {
  const std::string lead = "    held by ";
  const size_t room = scene.terminal.width - std::min(scene.terminal.width, lead.size());
  return lead + ShowShares(scene.index, holders, waited_ns, room);
}

}  // namespace profd
