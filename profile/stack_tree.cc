#include "profile/stack_tree.h"

#include <algorithm>

namespace profd {
namespace {

// By SampleId: whether `test` holds for any node of the stack.
std::vector<bool> FindSamplesBelow(const Profile& profile, auto test) {
  std::vector<uint8_t> below(profile.nodes.size());
  for (NodeId id = 1; id < below.size(); ++id) {
    const Node& node = profile.nodes[id];
    below[id] = below[node.parent] != 0 || test(node);
  }
  std::vector<bool> found(profile.samples.size());
  for (SampleId id = 0; id < found.size(); ++id) found[id] = below[profile.samples[id].node] != 0;
  return found;
}

}  // namespace

NodeId NodeInterner::AddStack(std::span<const LocationId> stack) {
  NodeId node = kRootNode;
  for (size_t i = stack.size(); i-- > 0;) node = Add(node, stack[i]);
  return node;
}

std::vector<bool> FindSamplesWithRoot(const Profile& profile, std::string_view name) {
  if (std::ranges::count(profile.functions, name, &Function::name) == 0) {
    return std::vector<bool>(profile.samples.size());
  }
  return FindSamplesBelow(profile, [&](const Node& node) {
    return node.parent == kRootNode &&
           profile.functions[profile.locations[node.location].lines.back().function].name == name;
  });
}

std::vector<bool> FindSamplesThrough(const Profile& profile, const std::vector<bool>& locations) {
  return FindSamplesBelow(profile, [&](const Node& node) { return locations[node.location]; });
}

}  // namespace profd
