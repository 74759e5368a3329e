#include "profile/own_code.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "profile/library_code.h"
#include "profile/metrics.h"
#include "profile/scripts.h"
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
      : profile_(profile),
        filter_(filter),
        judged_(profile.functions.size()),
        in_scripts_(FindNodesInScripts(profile)) {}

  // Nothing if the allocation stays where it is. A script that is installed has no code of the
  // user's, and then the nearest function of a package serves, or else of the standard library.
  std::optional<Caller> Find(NodeId leaf) {
    uint32_t container = 0;
    uint32_t outermost = 0;
    std::optional<Caller> in_package;
    std::optional<Caller> in_script;
    for (NodeId node = leaf; node != kRootNode; node = profile_.nodes[node].parent) {
      const Judged& function = Judge(node);
      const bool is_in_script = node < in_scripts_.size() && in_scripts_[node];
      const bool is_own = function.role == Role::kOwn && !(is_in_script && function.is_installed);
      if (function.role == Role::kGap || (in_script && !is_in_script)) break;
      if (is_own && node == leaf) return std::nullopt;
      const Caller caller{node, container != 0 ? container : outermost, function.is_ignored};
      if (is_own) return caller;
      if (function.role == Role::kPackagedScript && !in_package) in_package = caller;
      if (function.role == Role::kStandardScript && !in_script) in_script = caller;
      if (!in_script) in_script = in_package;
      (function.is_container ? container : outermost) = function.word;
    }
    return in_package ? in_package : in_script;
  }

 private:
  enum class Role : uint8_t { kUnknown, kOwn, kPassedOver, kStandardScript, kPackagedScript, kGap };
  struct Judged {
    Role role = Role::kUnknown;
    bool is_container = false;
    bool is_ignored = false;
    bool is_installed = false;  // It is not the user's when a script calls it.
    uint32_t word = 0;
  };

  const Judged& Judge(NodeId node) {
    const FunctionId id = profile_.locations[profile_.nodes[node].location].lines.front().function;
    Judged& judged = judged_[id];
    if (judged.role != Role::kUnknown) return judged;
    const Function& function = profile_.functions[id];
    const std::string& object = profile_.objects[function.object].path;
    const bool is_script = IsScript(profile_, function);
    if (function.name.starts_with('[') && (object.empty() || is_script)) {
      judged = {Role::kGap};  // Such as [truncated]: the true caller is not known.
    } else if (is_script && !filter_.Drops(function.name) && IsLibraryCode(profile_, function)) {
      const bool is_standard = IsStandardScript(profile_.files[function.file]);
      judged = {.role = is_standard ? Role::kStandardScript : Role::kPackagedScript,
                .is_ignored = filter_.Ignores(function.name),
                .word = WordFor(function.name)};
    } else if (IsLibraryCode(profile_, function) || filter_.Drops(function.name)) {
      const std::string_view container = ContainerOf(function.name);
      judged = {
          .role = Role::kPassedOver,
          .is_container = !container.empty() && in_scripts_.empty(),
          .word = WordFor(container.empty() ? PlainName(function.name) : std::string(container))};
    } else {
      judged = {Role::kOwn, false, filter_.Ignores(function.name)};
      judged.is_installed = !in_scripts_.empty() && IsInstalledObject(object);
      if (judged.is_installed) judged.word = WordFor(InstalledName(function.name, object));
    }
    return judged;
  }

  // Without symbols, the module says more than an address does.
  static std::string InstalledName(const std::string& function, std::string_view object) {
    object = BaseName(object);
    return IsNameless(function) ? std::string(object.substr(0, object.find('.')))
                                : PlainName(function);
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
  const std::vector<bool> in_scripts_;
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

std::vector<NodeId> FindOwnScriptCallers(const Profile& profile) {
  // The better a function's rank, the more it is the user's.
  std::vector<uint8_t> ranks(profile.functions.size());
  for (FunctionId id = 0; id < ranks.size(); ++id) {
    const Function& function = profile.functions[id];
    if (!IsScript(profile, function)) continue;
    ranks[id] = !IsLibraryCode(profile, function)                ? 3
                : IsStandardScript(profile.files[function.file]) ? 1
                                                                 : 2;
  }
  const auto rank_of = [&](NodeId node) {
    if (node == kRootNode) return uint8_t{1};
    return ranks[profile.locations[profile.nodes[node].location].lines.front().function];
  };
  std::vector<NodeId> callers(profile.nodes.size(), kRootNode);
  for (NodeId id = 1; id < callers.size(); ++id) {
    const NodeId outer = callers[profile.nodes[id].parent];
    callers[id] = rank_of(id) >= rank_of(outer) ? id : outer;
  }
  return callers;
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
  const std::string& path = profile.files[site.file];
  return std::string(path.ends_with(".py") ? ShortScriptPath(path) : BaseName(path)) + ":" +
         std::to_string(site.line);
}

}  // namespace profd
