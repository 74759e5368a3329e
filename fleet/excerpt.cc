#include "fleet/excerpt.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <unordered_map>

#include "profile/builder.h"

namespace profd {
namespace {

class Excerpter {
 public:
  explicit Excerpter(const Profile& whole) : whole_(whole) {
    for (const Metric& metric : whole.metrics) {
      builder_.AddMetric(metric.name, metric.accuracy, metric.unit);
    }
  }

  void Add(SampleId id) {
    const NodeId node = CopyStack(whole_.samples[id].node);
    const SampleId copy = builder_.AddSampleAt(CopyThread(whole_.samples[id].thread), node);
    samples_[id] = copy;
    for (MetricId metric = 0; metric < whole_.metrics.size(); ++metric) {
      builder_.AddValue(metric, copy, whole_.metrics[metric].values[id]);
    }
  }

  Profile Finish() {
    Profile part = builder_.Finish();
    part.provenance = whole_.provenance;
    // We cannot tell which of the unlisted processes the excerpt covers.
    part.provenance.unlisted_processes = 0;
    part.warnings = whole_.warnings;
    part.sizes = OfCopiedSamples(whole_.sizes);
    part.retentions = OfCopiedSamples(whole_.retentions);
    part.mappings = OfCopiedSamples(whole_.mappings);
    for (RssHistory history : whole_.rss) {
      if (!processes_.contains(history.process)) continue;
      history.process = processes_[history.process];
      part.rss.push_back(std::move(history));
    }
    for (const LockWait& wait : whole_.lock_waits) {
      if (!samples_.contains(wait.waiter) || !samples_.contains(wait.holder)) continue;
      part.lock_waits.push_back({samples_[wait.waiter], samples_[wait.holder], wait.time_ns});
    }
    for (Timeline timeline : whole_.timelines) {
      if (!processes_.contains(timeline.process)) continue;
      timeline.process = processes_[timeline.process];
      for (Snapshot& at : timeline.snapshots) at.holdings = OfCopiedSamples(at.holdings);
      part.timelines.push_back(std::move(timeline));
    }
    return part;
  }

 private:
  template <typename T>
  std::vector<T> OfCopiedSamples(std::vector<T> items) {
    std::erase_if(items, [&](const T& item) { return !samples_.contains(item.sample); });
    for (T& item : items) item.sample = samples_[item.sample];
    return items;
  }

  // A profile may be cut into many small excerpts, so none may cost as much as the whole tree, as a
  // NodeMapper would.
  NodeId CopyStack(NodeId node) {
    std::vector<std::pair<NodeId, LocationId>> missing;
    for (; !nodes_.contains(node); node = whole_.nodes[node].parent) {
      missing.emplace_back(node, CopyLocation(whole_.nodes[node].location));
    }
    NodeId copy = nodes_[node];
    for (; !missing.empty(); missing.pop_back()) {
      copy = nodes_[missing.back().first] = builder_.AddNode(copy, missing.back().second);
    }
    return copy;
  }

  LocationId CopyLocation(LocationId id) {
    const auto [entry, added] = locations_.try_emplace(id);
    if (!added) return entry->second;
    Location location = whole_.locations[id];
    for (Line& line : location.lines) {
      Function function = whole_.functions[line.function];
      function.object = builder_.AddObject(whole_.objects[function.object]);
      function.file = builder_.AddFile(whole_.files[function.file]);
      line = {builder_.AddFunction(function), builder_.AddFile(whole_.files[line.file]), line.line};
    }
    return entry->second = builder_.AddLocation(location);
  }

  ThreadId CopyThread(ThreadId id) {
    const auto [entry, added] = threads_.try_emplace(id);
    if (!added) return entry->second;
    Thread thread = whole_.threads[id];
    const auto [process, first] = processes_.try_emplace(thread.process);
    if (first) process->second = builder_.AddProcess(whole_.processes[thread.process]);
    thread.process = process->second;
    return entry->second = builder_.AddThread(thread);
  }

  const Profile& whole_;
  ProfileBuilder builder_;
  // Each maps an ID in the whole profile to the ID in the excerpt.
  std::unordered_map<uint32_t, uint32_t> locations_, threads_, processes_, samples_;
  absl::flat_hash_map<NodeId, NodeId> nodes_{{kRootNode, kRootNode}};
};

}  // namespace

Profile Excerpt(const Profile& whole, std::span<const SampleId> samples) {
  Excerpter excerpter(whole);
  for (const SampleId id : samples) excerpter.Add(id);
  return excerpter.Finish();
}

}  // namespace profd
