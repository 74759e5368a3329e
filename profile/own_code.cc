#include "profile/own_code.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "profile/library_code.h"
#include "profile/metrics.h"
#include "profile/stack_tree.h"
#include "profile/text.h"
#include "profile/transforms.h"
#include "profile/waits.h"

namespace profd {
namespace {

// Functions are judged when first met, since few of a profile's lie near an allocation's leaf.
class OwnCallerFinder {
 public:
  struct Caller {
    NodeId node = kRootNode;
    uint32_t word = 0;
    bool is_ignored = false;
  };

  OwnCallerFinder(Profile& profile, const AllocationFilter& filter)
      : profile_(profile), filter_(filter), judged_(profile.functions.size()) {}

  // Nothing if the allocation stays where it is.
  std::optional<Caller> Find(NodeId leaf) {
    uint32_t container = 0;
    uint32_t outermost = 0;
    for (NodeId node = leaf; node != kRootNode; node = profile_.nodes[node].parent) {
      const Judged& function = Judge(node);
      if (function.role == Role::kGap || (function.role == Role::kOwn && node == leaf)) break;
      if (function.role == Role::kOwn) {
        return Caller{node, container != 0 ? container : outermost, function.is_ignored};
      }
      (function.is_container ? container : outermost) = function.word;
    }
    return std::nullopt;
  }

 private:
  enum class Role : uint8_t { kUnknown, kOwn, kPassedOver, kGap };
  struct Judged {
    Role role = Role::kUnknown;
    bool is_container = false;
    bool is_ignored = false;
    uint32_t word = 0;
  };

  const Judged& Judge(NodeId node) {
    const FunctionId id = profile_.locations[profile_.nodes[node].location].lines.front().function;
    Judged& judged = judged_[id];
    if (judged.role != Role::kUnknown) return judged;
    const Function& function = profile_.functions[id];
    if (IsLibraryCode(profile_, function) || filter_.Drops(function.name)) {
      const std::string_view container = ContainerOf(function.name);
      judged = {Role::kPassedOver, !container.empty(), false,
                WordFor(container.empty() ? PlainName(function.name) : std::string(container))};
    } else if (function.name.starts_with('[') && profile_.objects[function.object].path.empty()) {
      judged = {Role::kGap};  // Such as [truncated]: the true caller is not known.
    } else {
      judged = {Role::kOwn, false, filter_.Ignores(function.name)};
    }
    return judged;
  }

  uint32_t WordFor(std::string text) {
    std::vector<std::string>& words = profile_.presentation.words;
    const auto [entry, is_new] = word_ids_.try_emplace(text, words.size());
    if (is_new) words.push_back(std::move(text));
    return entry->second;
  }

  Profile& profile_;
  const AllocationFilter& filter_;
  std::vector<Judged> judged_;
  absl::flat_hash_map<std::string, uint32_t> word_ids_;
};

}  // namespace

void ChargeOwnCode(Profile& profile, const AllocationFilter& filter) {
  std::vector<bool> allocates(profile.samples.size());
  for (const Metric& metric : profile.metrics) {
    if (!IsHeapMetric(metric.name)) continue;
    for (SampleId id = 0; id < allocates.size(); ++id) {
      if (metric.values[id] != 0) allocates[id] = true;
    }
  }
  if (std::ranges::count(allocates, true) == 0) return;
  // These may hold nothing at the end or at the peak.
  for (const SizeCount& size : profile.sizes) allocates[size.sample] = true;
  for (const Retention& held : profile.retentions) allocates[held.sample] = true;
  for (const MappedMemory& mapped : profile.mappings) allocates[mapped.sample] = true;
  for (const Timeline& timeline : profile.timelines) {
    for (const Snapshot& snapshot : timeline.snapshots) {
      for (const Holding& holding : snapshot.holdings) allocates[holding.sample] = true;
    }
  }
  ExpandInlinedFrames(profile);
  const std::vector<bool> is_runtimes = FindSamplesWithRoot(profile, kRuntimeFrame);
  std::vector<bool> ignored(allocates.size());
  profile.presentation.through.resize(allocates.size());
  OwnCallerFinder finder(profile, filter);
  for (SampleId id = 0; id < allocates.size(); ++id) {
    if (!allocates[id] || is_runtimes[id]) continue;
    const std::optional<OwnCallerFinder::Caller> caller = finder.Find(profile.samples[id].node);
    if (!caller) continue;
    SplitOffOtherMetrics(profile, id, IsHeapMetric);
    profile.samples[id].node = caller->node;
    profile.presentation.through[id] = caller->word;
    ignored[id] = caller->is_ignored;
  }
  if (!filter.ignore_fns.empty()) ClearSamples(profile, ignored);
}

void ChargeWaitsToOwnCode(Profile& profile) {
  if (FindMetric(profile, kWait) == nullptr) return;
  ExpandInlinedFrames(profile);
  const std::vector<std::optional<WaitCause>> causes = FindCauses(profile);
  const Metric* blocking = FindMetric(profile, kBlocking);
  const AllocationFilter no_filter;
  OwnCallerFinder finder(profile, no_filter);
  IdMap leaves;
  for (NodeId id = 1; id < profile.nodes.size(); ++id) {
    const auto [parent, location] = profile.nodes[id];
    if (CauseInName(InnermostFunction(profile, location).name))
      leaves.Add(PairKey(parent, location), id);
  }
  for (SampleId id = 0; id < causes.size(); ++id) {
    if (!causes[id] && (blocking == nullptr || blocking->values[id] == 0)) continue;
    const NodeId leaf = profile.samples[id].node;
    const auto [parent, location] = profile.nodes[leaf];
    const std::optional<OwnCallerFinder::Caller> caller = finder.Find(causes[id] ? parent : leaf);
    if (!caller) continue;
    if (!causes[id]) {
      SplitOffOtherMetrics(profile, id, [](std::string_view name) { return name == kBlocking; });
      profile.samples[id].node = caller->node;
      continue;
    }
    const NodeId moved = leaves.Add(PairKey(caller->node, location), profile.nodes.size());
    if (moved == profile.nodes.size()) profile.nodes.push_back({caller->node, location});
    profile.samples[id].node = moved;
  }
}

std::string_view WentThrough(const Profile& profile, SampleId sample) {
  const Presentation& shown = profile.presentation;
  return shown.words[sample < shown.through.size() ? shown.through[sample] : 0];
}

std::map<RowId, std::vector<AllocationSite>> SumAllocationSites(const RowIndex& index,
                                                                const Metric& metric) {
  const Profile& profile = index.profile();
  const std::vector<uint32_t>& through = profile.presentation.through;
  absl::flat_hash_map<std::tuple<RowId, FileId, uint32_t, uint32_t>, int64_t> sums;
  for (SampleId id = 0; id < metric.values.size(); ++id) {
    const NodeId leaf = profile.samples[id].node;
    if (metric.values[id] == 0 || leaf == kRootNode) continue;
    const Line& line = profile.locations[profile.nodes[leaf].location].lines.front();
    sums[{index.LeafRow(id), line.file, line.line, id < through.size() ? through[id] : 0}] +=
        metric.values[id];
  }
  std::map<RowId, std::vector<AllocationSite>> sites;
  for (const auto& [key, value] : sums) {
    const auto [row, file, line, word] = key;
    sites[row].push_back({file, line, profile.presentation.words[word], value});
  }
  for (auto& [row, list] : sites) {
    std::ranges::sort(list, {}, [](const AllocationSite& site) {
      return std::tuple(-site.value, site.file, site.line, site.through);
    });
  }
  return sites;
}

std::string PlaceOf(const Profile& profile, const AllocationSite& site) {
  if (site.file == 0) return "";
  return std::string(BaseName(profile.files[site.file])) + ":" + std::to_string(site.line);
}

}  // namespace profd
