#include "profile/leaks.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <map>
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
    const auto found = places.find(sample.node);
    if (found == places.end()) continue;
    const size_t place = found->second;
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

// A program may map its memory once and use it for ever, so only growth makes a mapping a leak.
void AddGrowingMappings(const Profile& profile, std::vector<Leak>& leaks) {
  std::map<NodeId, Leak> by_stack;
  for (const MappedMemory& mapped : profile.mappings) {
    const NodeId stack = profile.samples[mapped.sample].node;
    Leak& leak =
        by_stack.try_emplace(stack, Leak{.stack = stack, .through = "mmap", .is_mapped = true})
            .first->second;
    leak.bytes += static_cast<int64_t>(mapped.resident_bytes);
    leak.objects += static_cast<int64_t>(mapped.ranges);
    leak.growth += mapped.growth;
    const double share = static_cast<double>(mapped.ranges) /
                         static_cast<double>(std::max<int64_t>(1, leak.objects));
    const int64_t age = leak.mean_age_ns.value_or(0);
    leak.mean_age_ns =
        age + std::llround(
                  std::clamp(share * static_cast<double>(mapped.mean_age_ns - age), -1e18, 1e18));
  }
  for (const auto& [stack, leak] : by_stack) {
    if (leak.growth > 0) leaks.push_back(leak);
  }
}

// The bytes in use in the processes whose timelines are chosen.
int64_t BytesInProcesses(const Profile& profile, bool (*chooses)(const Timeline&)) {
  const Metric& bytes = ChooseMetric(profile, kInuseSpace);
  std::vector<bool> is_chosen(profile.processes.size());
  for (const Timeline& timeline : profile.timelines) {
    if (chooses(timeline)) is_chosen[timeline.process] = true;
  }
  int64_t sum = 0;
  for (SampleId id = 0; id < profile.samples.size(); ++id) {
    if (is_chosen[profile.threads[profile.samples[id].thread].process]) sum += bytes.values[id];
  }
  return sum;
}

// The share of the bytes in use that is in processes which ran on, but have no growth.
double ShareWithoutGrowth(const Profile& profile, const Metric& bytes) {
  // ClickHouse holds no timelines.
  if (profile.timelines.empty()) return profile.provenance.attached && Total(bytes) > 0 ? 1 : 0;
  const int64_t sum = BytesInProcesses(profile, [](const Timeline& it) { return it.lacks_growth; });
  return static_cast<double>(sum) / static_cast<double>(std::max<int64_t>(1, Total(bytes)));
}

Warning Undecided(std::string text) {
  return {warning_code::kLeaksUndecided,
          std::move(text),
          {std::string(kInuseObjects), std::string(kInuseSpace)}};
}

}  // namespace

bool HasLiveHeap(const Profile& profile) {
  return std::ranges::any_of(profile.timelines, &Timeline::is_live);
}

int64_t BytesLeftAtExit(const Profile& profile) {
  return BytesInProcesses(profile,
                          [](const Timeline& it) { return !it.is_live && !it.lacks_growth; });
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
  AddGrowingMappings(profile, leaks);
  std::ranges::stable_sort(leaks, {}, [](const Leak& leak) {
    return std::tuple(leak.runtime, -leak.growth, -leak.bytes);
  });
  return leaks;
}

std::optional<Warning> DoubtAboutLeaks(const Profile& profile) {
  const Metric* bytes = FindMetric(profile, kInuseSpace);
  if (bytes == nullptr || FindMetric(profile, kInuseObjects) == nullptr) return std::nullopt;
  if (const double share = ShareWithoutGrowth(profile, *bytes); share >= kDoubtfulShare) {
    return Undecided(
        std::to_string(std::lround(100 * share)) +
        "% of these bytes may be caches or start-up and not leaks: growth is unknown in a sum of "
        "profiles, and for processes that began late in the recording; attach to one process");
  }
  if (!HasLiveHeap(profile)) return std::nullopt;
  const std::vector<Leak> leaks = FindLeaks(profile);
  std::string reason;
  if (!leaks.empty() && !leaks.front().runtime && leaks.front().may_replace_older) {
    reason =
        ": blocks from before the attach are still being freed, so what grows may only be "
        "taking their place, as in a full cache";
  } else if (profile.provenance.duration_ns >= kShortestTellingTime) {
    return std::nullopt;
  }
  return Undecided("the recording is too short to tell what leaks" + reason +
                   "; record for longer");
}

}  // namespace profd
