#include "profile/groups.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/error.h"
#include "profile/allocators.h"
#include "profile/stack_tree.h"
#include "profile/text.h"
#include "profile/transforms.h"
#include "profile/waits.h"

namespace profd {
namespace {

enum class FrameRole : uint8_t { kPlain, kGrouped, kAllocator, kProbe, kWait };

struct FrameFate {
  FrameRole role = FrameRole::kPlain;
  LocationId replacement = 0;
};

// A group is both a function and an object, so that it has one row in every view.
LocationId AddGroupFrame(Profile& profile, std::string_view group) {
  const std::string name = "<" + std::string(group) + ">";
  const auto object = static_cast<ObjectId>(profile.objects.size());
  const auto function = static_cast<FunctionId>(profile.functions.size());
  profile.objects.push_back({.path = name});
  profile.functions.push_back({.name = name, .object = object});
  profile.locations.push_back({.lines = {{.function = function}}});
  return static_cast<LocationId>(profile.locations.size() - 1);
}

const Group* FindGroup(const Profile& profile, const Function& function,
                       const std::vector<Group>& groups) {
  const std::string_view object = BaseName(profile.objects[function.object].path);
  const bool shared = object.find(".so") != std::string_view::npos;
  const auto found = std::ranges::find_if(groups, [&](const Group& group) {
    return group.pattern.Matches(function.name) || (shared && group.pattern.Matches(object));
  });
  return found == groups.end() ? nullptr : &*found;
}

// By FunctionId. Adds the frames of the groups that it needs.
std::vector<FrameFate> DecideFates(Profile& profile, const std::vector<Group>& groups,
                                   bool allocators) {
  std::vector<FrameFate> fates(profile.functions.size());
  const std::vector<Allocator> owners =
      allocators ? FindAllocatorFunctions(profile) : std::vector<Allocator>(fates.size());
  std::map<std::string_view, LocationId> frames;
  const auto frame_of = [&](std::string_view group) {
    const auto [entry, added] = frames.try_emplace(group);
    if (added) entry->second = AddGroupFrame(profile, group);
    return entry->second;
  };
  for (FunctionId id = 0; id < fates.size(); ++id) {
    const std::string& name = profile.functions[id].name;
    if (name == kTruncatedFrame || name == kRuntimeFrame) continue;
    if (name == kProbeFrame) {
      fates[id].role = FrameRole::kProbe;
    } else if (CauseInName(name)) {
      fates[id].role = FrameRole::kWait;
    } else if (const Group* group = FindGroup(profile, profile.functions[id], groups)) {
      fates[id] = {FrameRole::kGrouped, frame_of(group->name)};
    } else if (owners[id] != Allocator::kNone) {
      fates[id] = {FrameRole::kAllocator, frame_of(AllocatorGroupName(owners[id]))};
    }
  }
  return fates;
}

// Replaces each run of a group's frames by one. `fates` are by LocationId, here and below.
void FoldRuns(Profile& profile, const std::vector<FrameFate>& fates) {
  if (std::ranges::count(fates, FrameRole::kGrouped, &FrameFate::role) == 0) return;
  std::vector<Node> nodes(1);
  NodeInterner folded(nodes);
  NodeMapper fold(profile.nodes, [&](NodeId parent, NodeId node) {
    const LocationId at = profile.nodes[node].location;
    if (fates[at].role != FrameRole::kGrouped) return folded.Add(parent, at);
    const bool repeats = parent != kRootNode && nodes[parent].location == fates[at].replacement;
    return repeats ? parent : folded.Add(parent, fates[at].replacement);
  });
  for (Sample& sample : profile.samples) sample.node = fold(sample.node);
  profile.nodes = std::move(nodes);
}

// Ends each stack at its outermost allocator frame. Few stacks have one, so the tree is kept and
// their samples move to new leaves. The frames of groups begin at `first_group`.
void CutAtAllocators(Profile& profile, const std::vector<FrameFate>& fates,
                     LocationId first_group) {
  std::vector<Node>& nodes = profile.nodes;
  std::vector<NodeId> entries(nodes.size(), kRootNode);  // The outermost allocator frame, if any.
  IdMap leaves;                                          // The nodes that a cut stack may end in.
  for (NodeId id = 1; id < nodes.size(); ++id) {
    const auto [parent, at] = nodes[id];
    entries[id] = entries[parent];
    if (entries[id] != kRootNode) continue;
    if (fates[at].role == FrameRole::kAllocator) entries[id] = id;
    if (fates[at].role == FrameRole::kProbe || fates[at].role == FrameRole::kWait ||
        at >= first_group)
      leaves.Add(PairKey(parent, at), id);
  }
  const auto add_leaf = [&](NodeId parent, LocationId at) {
    const NodeId leaf = leaves.Add(PairKey(parent, at), nodes.size());
    if (leaf == nodes.size()) nodes.push_back({parent, at});
    return leaf;
  };
  for (Sample& sample : profile.samples) {
    if (entries[sample.node] == kRootNode) continue;
    const auto [caller, entry] = nodes[entries[sample.node]];
    // Time spent in our probes must not be charged to the allocator.
    const LocationId leaf = nodes[sample.node].location;
    const bool in_probe = fates[leaf].role == FrameRole::kProbe;
    const LocationId last = in_probe ? leaf : fates[entry].replacement;
    // The caller of an allocator may be in a group of the same name.
    const bool repeats = !in_probe && caller != kRootNode && nodes[caller].location == last;
    sample.node = repeats ? caller : add_leaf(caller, last);
    if (fates[leaf].role == FrameRole::kWait) sample.node = add_leaf(sample.node, leaf);
  }
}

}  // namespace

Group ParseGroup(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
    throw UsageError("--group needs NAME=REGEX, such as json=^nlohmann::, not " + Printable(text));
  }
  return {text.substr(0, equals), Pattern("--group", text.substr(equals + 1))};
}

void FoldGroups(Profile& profile, const std::vector<Group>& groups, bool allocators) {
  ExpandInlinedFrames(profile);
  std::vector<FrameFate> fates(profile.locations.size());
  const std::vector<FrameFate> by_function = DecideFates(profile, groups, allocators);
  if (profile.locations.size() == fates.size()) return;
  for (LocationId id = 0; id < fates.size(); ++id) {
    fates[id] = by_function[profile.locations[id].lines.front().function];
  }
  const auto first_group = static_cast<LocationId>(fates.size());
  fates.resize(profile.locations.size());
  FoldRuns(profile, fates);
  CutAtAllocators(profile, fates, first_group);
}

}  // namespace profd
