#include "daemon/report/tail_callers.h"

#include <algorithm>
#include <map>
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

}  // namespace

void RestoreTailCallers(ProfileBuilder& builder, std::span<NodeId> stacks) {
  const Profile& profile = builder.profile();
  std::map<NodeId, NodeId> sites;
  std::map<LocationId, std::set<FunctionId>> callees;
  for (const NodeId leaf : stacks) {
    if (sites.contains(leaf)) continue;
    const NodeId site = sites[leaf] = FindOwnFrame(profile, leaf);
    if (site != kRootNode && site != leaf) callees[profile.nodes[site].location];
  }
  for (const Node& node : std::span(profile.nodes).subspan(1)) {
    if (node.parent == kRootNode) continue;
    const auto site = callees.find(profile.nodes[node.parent].location);
    if (site != callees.end())
      site->second.insert(profile.locations[node.location].lines.back().function);
  }
  for (auto& [site, functions] : callees) {
    std::erase_if(functions, [&](FunctionId id) { return !IsOwnFunction(profile, id); });
  }
  for (NodeId& leaf : stacks) {
    const NodeId site = sites.at(leaf);
    if (site == kRootNode || site == leaf) continue;
    const std::set<FunctionId>& functions = callees.at(profile.nodes[site].location);
    if (functions.size() != 1) continue;
    std::vector<LocationId> below;
    for (; leaf != site; leaf = profile.nodes[leaf].parent)
      below.push_back(profile.nodes[leaf].location);
    const Function& missing = profile.functions[*functions.begin()];
    below.push_back(
        builder.AddLocation({.lines = {{*functions.begin(), missing.file, missing.start_line}}}));
    for (; !below.empty(); below.pop_back()) leaf = builder.AddNode(leaf, below.back());
  }
}

}  // namespace profd
