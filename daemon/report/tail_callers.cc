#include "daemon/report/tail_callers.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "profile/library_code.h"

namespace profd {
namespace {

bool IsOwnFunction(const Profile& profile, FunctionId id) {
  const Function& function = profile.functions[id];
  const std::string& object = profile.objects[function.object].path;
  return !object.empty() && !object.starts_with('[') && !function.name.ends_with("@plt") &&
         !IsLibraryCode(profile, function);
}

// The innermost frame with any of the user's code, or the root.
NodeId FindOwnFrame(const Profile& profile, NodeId node) {
  const auto is_own = [&](const Line& line) { return IsOwnFunction(profile, line.function); };
  while (node != kRootNode &&
         std::ranges::none_of(profile.locations[profile.nodes[node].location].lines, is_own)) {
    node = profile.nodes[node].parent;
  }
  return node;
}

// The user's functions that some call sites were seen to call.
class SeenCallees {
 public:
  SeenCallees(const Profile& profile, const std::set<LocationId>& sites) : profile_(profile) {
    // By NodeId: the innermost frame of its stack that one of the sites has called.
    std::vector<NodeId> called(profile.nodes.size(), kRootNode);
    for (NodeId id = 1; id < called.size(); ++id) {
      const NodeId parent = profile.nodes[id].parent;
      const bool is_called = parent != kRootNode && sites.contains(profile.nodes[parent].location);
      called[id] = is_called ? id : called[parent];
    }
    std::set<std::pair<ThreadId, NodeId>> seen;
    for (const Sample& sample : profile.samples) {
      NodeId node = called[sample.node];
      for (; node != kRootNode && seen.emplace(sample.thread, node).second;
           node = called[profile.nodes[node].parent]) {
        const FunctionId function =
            profile.locations[profile.nodes[node].location].lines.back().function;
        if (!IsOwnFunction(profile, function)) continue;
        const LocationId site = profile.nodes[profile.nodes[node].parent].location;
        by_thread_[{site, profile.threads[sample.thread].tid}].insert(function);
        by_site_[site].insert(function);
      }
    }
  }

  // A call through a pointer may have another callee in each thread.
  std::optional<FunctionId> OnlyOne(LocationId site, ThreadId thread) {
    const std::set<FunctionId>& own = by_thread_[{site, profile_.threads[thread].tid}];
    const std::set<FunctionId>& callees = own.empty() ? by_site_[site] : own;
    return callees.size() == 1 ? std::optional(*callees.begin()) : std::nullopt;
  }

 private:
  const Profile& profile_;
  std::map<std::pair<LocationId, int32_t>, std::set<FunctionId>> by_thread_;
  std::map<LocationId, std::set<FunctionId>> by_site_;
};

}  // namespace

void RestoreTailCallers(ProfileBuilder& builder, std::span<Sample> releases) {
  const Profile& profile = builder.profile();
  std::map<NodeId, NodeId> own_frames;
  std::set<LocationId> sites;
  for (const Sample& release : releases) {
    const auto [entry, is_new] = own_frames.try_emplace(release.node);
    if (is_new) entry->second = FindOwnFrame(profile, release.node);
    if (entry->second != kRootNode) sites.insert(profile.nodes[entry->second].location);
  }
  SeenCallees callees(profile, sites);
  for (auto& [leaf, thread] : releases) {
    const NodeId site = own_frames.at(leaf);
    if (site == kRootNode || site == leaf) continue;
    const std::optional<FunctionId> callee = callees.OnlyOne(profile.nodes[site].location, thread);
    if (!callee) continue;
    std::vector<LocationId> below;
    for (NodeId node = std::exchange(leaf, site); node != site; node = profile.nodes[node].parent)
      below.push_back(profile.nodes[node].location);
    const Function& missing = profile.functions[*callee];
    below.push_back(builder.AddLocation({.lines = {{*callee, missing.file, missing.start_line}}}));
    for (; !below.empty(); below.pop_back()) leaf = builder.AddNode(leaf, below.back());
  }
}

}  // namespace profd
