#include "profile/waits.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <span>

#include "common/spelling.h"
#include "profile/metrics.h"
#include "profile/transforms.h"

namespace profd {
namespace {

constexpr std::string_view kCausePrefix = "[wait: ";

}  // namespace

std::string WaitFrame(WaitCause cause) { return std::string(kCausePrefix) + Spelling(cause) + "]"; }

std::optional<WaitCause> CauseInName(std::string_view function_name) {
  if (!function_name.ends_with(']')) return std::nullopt;
  const size_t at = function_name.rfind(kCausePrefix);
  if (at == std::string_view::npos) return std::nullopt;
  function_name.remove_suffix(1);
  return FromSpelling<WaitCause>(function_name.substr(at + kCausePrefix.size()));
}

std::vector<std::optional<WaitCause>> FindCauses(const Profile& profile) {
  std::vector<std::optional<WaitCause>> causes(profile.samples.size());
  for (SampleId id = 0; id < causes.size(); ++id) {
    const NodeId leaf = profile.samples[id].node;
    if (leaf == kRootNode) continue;
    causes[id] = CauseInName(InnermostFunction(profile, profile.nodes[leaf].location).name);
  }
  return causes;
}

WaitSums SumByCause(const Profile& profile) {
  WaitSums sums{};
  const Metric* wait = FindMetric(profile, kWait);
  if (wait == nullptr) return sums;
  const std::vector<std::optional<WaitCause>> causes = FindCauses(profile);
  for (SampleId id = 0; id < causes.size(); ++id) {
    sums.at(static_cast<size_t>(causes[id].value_or(WaitCause::kOther))) += wait->values[id];
  }
  return sums;
}

void NameWaitsAfterCallers(Profile& profile) {
  if (FindMetric(profile, kWait) == nullptr) return;
  absl::flat_hash_map<std::pair<FunctionId, WaitCause>, FunctionId> functions;
  absl::flat_hash_map<std::pair<LocationId, WaitCause>, LocationId> locations;
  for (Node& node : std::span(profile.nodes).subspan(1)) {
    const std::string& name = InnermostFunction(profile, node.location).name;
    if (node.parent == kRootNode || !name.starts_with(kCausePrefix)) continue;
    const std::optional<WaitCause> cause = CauseInName(name);
    if (!cause) continue;
    const LocationId caller = profile.nodes[node.parent].location;
    const auto [location, is_new] =
        locations.try_emplace({caller, *cause}, profile.locations.size());
    node.location = location->second;
    if (!is_new) continue;
    Line line = profile.locations[caller].lines.front();
    const auto [named, is_first] =
        functions.try_emplace({line.function, *cause}, profile.functions.size());
    if (is_first) {
      Function function = profile.functions[line.function];
      function.name += " " + WaitFrame(*cause);
      profile.functions.push_back(std::move(function));
    }
    line.function = named->second;
    profile.locations.push_back({profile.locations[caller].address, {line}});
  }
}

void SetAsideIdleThreads(Profile& profile) {
  const Metric* wait = FindMetric(profile, kWait);
  if (wait == nullptr) return;
  const std::vector<std::optional<WaitCause>> causes = FindCauses(profile);
  std::vector<bool> idle(causes.size());
  absl::flat_hash_set<std::pair<ProcessId, int32_t>> threads;
  for (SampleId id = 0; id < idle.size(); ++id) {
    idle[id] = causes[id] == WaitCause::kIdle;
    if (!idle[id] || wait->values[id] == 0) continue;
    profile.presentation.idle_ns += wait->values[id];
    const Thread& thread = profile.threads[profile.samples[id].thread];
    if (thread.tid != 0) threads.emplace(thread.process, thread.tid);
  }
  profile.presentation.idle_threads = std::ssize(threads);
  ClearSamples(profile, idle);
}

std::map<RowId, std::vector<RowShare>> SumLockHolders(const RowIndex& index) {
  std::map<std::pair<RowId, RowId>, int64_t> sums;
  const Profile& profile = index.profile();
  // Every holder is filed under its waiter's process, and an unknown one under no thread.
  if (!index.depends_on_stack() && index.kind() != RowKind::kThread) return {};
  for (const LockWait& wait : profile.lock_waits) {
    const bool is_known =
        index.depends_on_stack() || profile.threads[profile.samples[wait.holder].thread].tid != 0;
    const RowId row = is_known ? index.LeafRow(wait.holder) : index.unknown_row();
    sums[{index.LeafRow(wait.waiter), row}] += wait.time_ns;
  }
  std::map<RowId, std::vector<RowShare>> holders;
  for (const auto& [rows, time] : sums) holders[rows.first].push_back({rows.second, time});
  for (auto& [waiter, shares] : holders) {
    std::ranges::stable_sort(shares, std::greater(), &RowShare::value);
  }
  return holders;
}

}  // namespace profd
