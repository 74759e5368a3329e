#include "profile/leaks.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <string>
#include <tuple>

#include "common/clock.h"
#include "profile/metrics.h"
#include "profile/own_code.h"
#include "profile/stack_tree.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

constexpr int64_t kShortestTellingTime = 2 * kSecond;
// A stack's growth is in doubt if older frees could explain this share of it.
constexpr double kDoubtfulShare = 0.1;

// Sums over the live processes that hold one stack's blocks.
struct LiveSums {
  double objects = 0;
  double age_ns = 0;
  double added_objects = 0;
  double replaceable_objects = 0;
};

void AddGrowth(const Profile& profile, const absl::flat_hash_map<NodeId, size_t>& places,
               std::vector<Leak>& leaks) {
  const Metric& bytes = ChooseMetric(profile, kInuseSpace);
  const Metric& objects = ChooseMetric(profile, kInuseObjects);
  std::vector<double> older_frees(profile.processes.size());
  for (const Timeline& timeline : profile.timelines) {
    older_frees[timeline.process] = static_cast<double>(timeline.late_older_frees);
  }
  const double seconds = static_cast<double>(profile.provenance.duration_ns) / 2 / kSecond;
  std::vector<LiveSums> sums(leaks.size());
  for (const Retention& held : profile.retentions) {
    const Sample& sample = profile.samples[held.sample];
    const auto count = static_cast<double>(objects.values[held.sample]);
    if (count <= 0) continue;
    const size_t place = places.at(sample.node);
    const double added = static_cast<double>(held.growth) * seconds * count /
                         static_cast<double>(std::max<int64_t>(1, bytes.values[held.sample]));
    leaks[place].growth += held.growth;
    sums[place].objects += count;
    sums[place].age_ns += count * static_cast<double>(held.mean_age_ns);
    sums[place].added_objects += added;
    sums[place].replaceable_objects +=
        std::min(added, older_frees[profile.threads[sample.thread].process]);
  }
  for (size_t place = 0; place < leaks.size(); ++place) {
    const LiveSums& sum = sums[place];
    if (sum.objects == 0) continue;
    leaks[place].mean_age_ns = static_cast<int64_t>(std::min(sum.age_ns / sum.objects, 1e18));
    leaks[place].may_replace_older =
        leaks[place].growth > 0 && sum.replaceable_objects >= kDoubtfulShare * sum.added_objects;
  }
}

}  // namespace

bool HasLiveHeap(const Profile& profile) {
  return std::ranges::any_of(profile.timelines, &Timeline::is_live);
}

int64_t CountOlderFrees(const Profile& profile) {
  uint64_t frees = 0;
  for (const Timeline& timeline : profile.timelines) frees += timeline.older_frees;
  return static_cast<int64_t>(frees);
}

std::vector<Leak> FindLeaks(const Profile& profile) {
  const Metric& bytes = ChooseMetric(profile, kInuseSpace);
  const Metric& objects = ChooseMetric(profile, kInuseObjects);
  const std::vector<bool> runtime = FindSamplesWithRoot(profile, kRuntimeFrame);
  absl::flat_hash_map<NodeId, size_t> places;
  std::vector<Leak> leaks;
  for (SampleId id = 0; id < profile.samples.size(); ++id) {
    if (bytes.values[id] == 0 && objects.values[id] == 0) continue;
    const auto [entry, added] = places.try_emplace(profile.samples[id].node, leaks.size());
    if (added) leaks.push_back({.stack = entry->first, .runtime = runtime[id]});
    Leak& leak = leaks[entry->second];
    if (bytes.values[id] >= leak.bytes) leak.through = WentThrough(profile, id);
    leak.bytes += bytes.values[id];
    leak.objects += objects.values[id];
  }
  AddGrowth(profile, places, leaks);
  std::ranges::stable_sort(leaks, {}, [](const Leak& leak) {
    return std::tuple(leak.runtime, -leak.growth, -leak.bytes);
  });
  return leaks;
}

std::optional<Warning> DoubtAboutLeaks(const Profile& profile) {
  if (!HasLiveHeap(profile) || FindMetric(profile, kInuseObjects) == nullptr) return std::nullopt;
  const std::vector<Leak> leaks = FindLeaks(profile);
  std::string reason;
  if (!leaks.empty() && !leaks.front().runtime && leaks.front().may_replace_older) {
    reason =
        ": blocks from before the attach are still being freed, so what grows may only be "
        "taking their place, as in a full cache";
  } else if (profile.provenance.duration_ns >= kShortestTellingTime) {
    return std::nullopt;
  }
  return Warning{warning_code::kLeaksUndecided,
                 "the recording is too short to tell what leaks" + reason + "; record for longer",
                 {std::string(kInuseObjects), std::string(kInuseSpace)}};
}

}  // namespace profd
