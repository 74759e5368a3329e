#include "profile/stack_walk.h"

#include <tuple>
#include <utility>

namespace profd {
namespace {

// `counts` holds the samples at each node, and then those at it or below it.
void SumSubtrees(std::span<const Node> nodes, std::vector<uint32_t>& counts) {
  for (size_t id = nodes.size(); id-- > 1;) counts[nodes[id].parent] += counts[id];
}

}  // namespace

// A counting sort. Each subtree gets a run of places within its parent's run, and a node's own
// samples get what its children leave.
std::vector<SampleId> OrderBySubtree(const Profile& profile) {
  std::vector<uint32_t> places(profile.nodes.size());
  for (const Sample& sample : profile.samples) ++places[sample.node];
  SumSubtrees(profile.nodes, places);
  places[kRootNode] = 0;
  for (NodeId id = 1; id < places.size(); ++id) {
    uint32_t& next = places[profile.nodes[id].parent];
    places[id] = std::exchange(next, next + places[id]);
  }
  std::vector<SampleId> order(profile.samples.size());
  for (SampleId id = 0; id < order.size(); ++id) order[places[profile.samples[id].node]++] = id;
  return order;
}

// Likewise, but siblings get their runs in the order of their locations, and a node's own samples
// come first. A node that has all of its parent's samples has no siblings to be sorted with.
std::vector<uint32_t> SortByStack(std::span<const Node> nodes, std::span<const NodeId> leaves) {
  struct Branch {
    Node node;
    NodeId id;
    uint32_t samples;
  };
  std::vector<uint32_t> places(nodes.size());
  for (const NodeId leaf : leaves) ++places[leaf];
  SumSubtrees(nodes, places);
  std::vector<Branch> branches;
  for (NodeId id = 1; id < nodes.size(); ++id) {
    if (places[id] != 0 && places[id] != places[nodes[id].parent]) {
      branches.push_back({nodes[id], id, places[id]});
    }
  }
  std::ranges::sort(branches, std::greater(), [](const Branch& branch) {
    return std::tuple(branch.node.parent, branch.node.location);
  });
  // Runs are dealt from the end of the parent's, the last sibling first.
  for (Branch& branch : branches) branch.samples = places[branch.node.parent] -= branch.samples;
  std::ranges::fill(places, 0);
  for (const Branch& branch : branches) places[branch.id] = branch.samples;
  for (NodeId id = 1; id < nodes.size(); ++id) places[id] += places[nodes[id].parent];
  std::vector<uint32_t> order(leaves.size());
  for (uint32_t i = 0; i < order.size(); ++i) order[places[leaves[i]]++] = i;
  return order;
}

std::vector<bool> FindUsedNodes(const Profile& profile) {
  std::vector<bool> used(profile.nodes.size());
  for (const Sample& sample : profile.samples) {
    for (NodeId id = sample.node; !used[id]; id = profile.nodes[id].parent) used[id] = true;
  }
  return used;
}

}  // namespace profd
