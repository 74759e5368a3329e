#include "profile/transforms.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "common/error.h"
#include "profile/metrics.h"
#include "profile/stack_tree.h"
#include "profile/text.h"

namespace profd {
namespace {

template <typename T, typename Predicate>
std::vector<bool> TestEach(const std::vector<T>& items, Predicate predicate) {
  std::vector<bool> results(items.size());
  std::transform(items.begin(), items.end(), results.begin(), predicate);
  return results;
}

// `libz`, `libz.so.1` and a glob or the whole of its path all name /lib/libz.so.1.2.13.
bool NamesObject(const std::string& name, const std::string& path) {
  const std::string base(BaseName(path));
  const std::string wanted(BaseName(name));
  return base == wanted || base.starts_with(wanted + ".") || base.starts_with(wanted + "-") ||
         fnmatch(name.c_str(), base.c_str(), 0) == 0 || fnmatch(name.c_str(), path.c_str(), 0) == 0;
}

std::vector<bool> FindLibraries(const Profile& profile, const std::vector<std::string>& names) {
  std::vector<bool> found(profile.objects.size());
  for (const std::string& name : names) {
    bool known = false;
    for (ObjectId id = 0; id < found.size(); ++id) {
      if (NamesObject(name, profile.objects[id].path)) known = found[id] = true;
    }
    if (!known) {
      throw Error("--alloc-in: the profile has no object " + Printable(name) +
                  "; --by-object lists them");
    }
  }
  return found;
}

// Decides where the stack of an allocation begins.
class AllocationCutter {
 public:
  AllocationCutter(const Profile& profile, const AllocationFilter& filter,
                   const std::vector<std::string>& libraries)
      : profile_(&profile),
        dropped_(TestEach(profile.functions, [&](auto& f) { return filter.Drops(f.name); })),
        ignored_(TestEach(profile.functions, [&](auto& f) { return filter.Ignores(f.name); })),
        passed_over_(TestEach(profile.functions,
                              [&](auto& f) {
                                return !filter.ignore_fns.empty() &&
                                       (IsNameless(f.name) || filter.Drops(f.name));
                              })),
        libraries_(FindLibraries(profile, libraries)),
        runtimes_(TestEach(profile.objects, [](const Object& object) {
          return NamesObject("libc", object.path) || NamesObject("libstdc++", object.path);
        })) {}

  // By NodeId: the node that is charged for an allocation made there. The outermost frame stays.
  std::vector<NodeId> FindChargedNodes() const {
    const std::vector<Node>& nodes = profile_->nodes;
    std::vector<NodeId> charged(nodes.size());
    // What a library allocates through strdup or a std::string is still allocated inside it. This
    // is the charged node if only the runtimes' frames lie between a library and here.
    std::vector<NodeId> via_library(nodes.size(), kRootNode);
    for (NodeId id = 1; id < nodes.size(); ++id) {
      charged[id] = id;
      const NodeId parent = nodes[id].parent;
      if (parent == kRootNode) continue;
      const FunctionId function = FunctionAt(id);
      const ObjectId object = profile_->functions[function].object;
      if (libraries_[object]) {
        via_library[id] = charged[parent];
      } else if (runtimes_[object]) {
        via_library[id] = via_library[parent];
      }
      if (dropped_[function]) {
        charged[id] = charged[parent];
      } else if (via_library[id] != kRootNode) {
        charged[id] = via_library[id];
      }
    }
    return charged;
  }

  bool Ignores(NodeId charged) const {
    for (; charged != kRootNode; charged = profile_->nodes[charged].parent) {
      if (ignored_[FunctionAt(charged)]) return true;
      if (!passed_over_[FunctionAt(charged)]) break;
    }
    return false;
  }

 private:
  FunctionId FunctionAt(NodeId node) const {
    return profile_->locations[profile_->nodes[node].location].lines.front().function;
  }

  const Profile* profile_;
  std::vector<bool> dropped_;  // By FunctionId, as are the next two.
  std::vector<bool> ignored_;
  std::vector<bool> passed_over_;  // In the search for the function that --ignore-fn judges.
  std::vector<bool> libraries_;    // By ObjectId, as is the next.
  std::vector<bool> runtimes_;
};

}  // namespace

void SplitOffOtherMetrics(Profile& profile, SampleId id, bool (*stays)(std::string_view metric)) {
  const auto moves = [&](const Metric& m) { return m.values[id] != 0 && !stays(m.name); };
  if (std::ranges::none_of(profile.metrics, moves)) return;
  profile.samples.push_back(profile.samples[id]);
  for (Metric& metric : profile.metrics) {
    const int64_t value = moves(metric) ? std::exchange(metric.values[id], 0) : 0;
    metric.values.push_back(value);
  }
}

void ExpandInlinedFrames(Profile& profile) {
  if (std::ranges::all_of(profile.locations, [](auto& at) { return at.lines.size() == 1; })) return;
  std::vector<Location> locations;
  std::vector<LocationId> firsts{0};
  for (const Location& location : profile.locations) {
    for (const Line& line : location.lines) locations.push_back({location.address, {line}});
    firsts.push_back(static_cast<LocationId>(locations.size()));
  }
  // No two locations share an expanded one, so no two nodes become equal.
  std::vector<NodeId> expanded(profile.nodes.size());  // The last of the nodes that each becomes.
  for (NodeId id = 1; id < expanded.size(); ++id) {
    const LocationId at = profile.nodes[id].location;
    expanded[id] = expanded[id - 1] + firsts[at + 1] - firsts[at];
  }
  // Grouping goes on to add a few leaves, for which the whole tree should not be copied again.
  std::vector<Node> nodes;
  nodes.reserve(size_t{expanded.back()} + 1 + profile.samples.size());
  nodes.resize(size_t{expanded.back()} + 1);
  for (NodeId id = 1; id < expanded.size(); ++id) {
    NodeId parent = expanded[profile.nodes[id].parent];
    LocationId frame = firsts[profile.nodes[id].location + 1];
    for (NodeId next = expanded[id - 1] + 1; next <= expanded[id]; parent = next++) {
      nodes[next] = {parent, --frame};
    }
  }
  for (Sample& sample : profile.samples) sample.node = expanded[sample.node];
  profile.locations = std::move(locations);
  profile.nodes = std::move(nodes);
}

void MarkMatchingSamples(const Profile& profile, const Pattern& pattern, std::vector<bool>& marks) {
  const auto matches = [&](const std::string& text) {
    return !text.empty() && pattern.Matches(text);
  };
  const auto files = TestEach(profile.files, matches);
  const auto objects =
      TestEach(profile.objects, [&](auto& object) { return matches(object.path); });
  const auto functions = TestEach(profile.functions, [&](const Function& function) {
    return objects[function.object] || matches(function.name);
  });
  const auto locations = TestEach(profile.locations, [&](const Location& location) {
    return std::ranges::any_of(location.lines, [&](const Line& line) {
      return functions[line.function] || files[line.file];
    });
  });
  const std::vector<bool> found = FindSamplesThrough(profile, locations);
  marks.resize(found.size());
  for (SampleId id = 0; id < marks.size(); ++id) marks[id] = marks[id] || found[id];
}

void ClearSamples(Profile& profile, const std::vector<bool>& marks) {
  for (SampleId id = 0; id < marks.size(); ++id) {
    if (!marks[id]) continue;
    profile.samples[id].node = kRootNode;
    for (Metric& metric : profile.metrics) metric.values[id] = 0;
  }
  std::erase_if(profile.sizes, [&](const SizeCount& size) { return marks[size.sample]; });
  std::erase_if(profile.retentions, [&](const Retention& held) { return marks[held.sample]; });
  std::erase_if(profile.mappings, [&](const MappedMemory& mapped) { return marks[mapped.sample]; });
  std::erase_if(profile.lock_waits,
                [&](const LockWait& wait) { return marks[wait.waiter] || marks[wait.holder]; });
  for (Timeline& timeline : profile.timelines) {
    for (Snapshot& snapshot : timeline.snapshots) {
      std::erase_if(snapshot.holdings,
                    [&](const Holding& holding) { return marks[holding.sample]; });
    }
  }
}

void SetAsideTracing(Profile& profile) {
  if (std::ranges::count(profile.functions, kProbeFrame, &Function::name) == 0) return;
  const auto is_probe = TestEach(profile.locations, [&](const Location& location) {
    return profile.functions[location.lines.front().function].name == kProbeFrame;
  });
  std::vector<bool> traced = TestEach(profile.samples, [&](const Sample& sample) {
    return sample.node != kRootNode && is_probe[profile.nodes[sample.node].location];
  });
  // The in-process library's memory is part of RSS.
  const Metric* resident = FindMetric(profile, kResident);
  for (SampleId id = 0; resident != nullptr && id < traced.size(); ++id) {
    if (resident->values[id] != 0) traced[id] = false;
  }
  const Metric* cpu = FindMetric(profile, kCpu);
  for (SampleId id = 0; cpu != nullptr && id < traced.size(); ++id) {
    if (traced[id]) profile.presentation.tracing_ns += cpu->values[id];
  }
  ClearSamples(profile, traced);
}

void RefilterAllocations(Profile& profile, const AllocationFilter& filter,
                         const std::vector<std::string>& libraries) {
  ExpandInlinedFrames(profile);
  const AllocationCutter cutter(profile, filter, libraries);
  const std::vector<NodeId> charged = cutter.FindChargedNodes();
  std::vector<bool> ignored(profile.samples.size());
  for (SampleId id = 0; id < ignored.size(); ++id) {
    const NodeId node = charged[profile.samples[id].node];
    ignored[id] = cutter.Ignores(node);
    if (node == profile.samples[id].node && !ignored[id]) continue;
    SplitOffOtherMetrics(profile, id, IsHeapMetric);
    profile.samples[id].node = node;
  }
  ClearSamples(profile, ignored);
}

}  // namespace profd
