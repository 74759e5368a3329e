#pragma once

// Visiting all of a profile's stacks in time proportional to the nodes of its tree. Take the
// samples in an order that keeps each subtree together, move a StackCursor to each, and look only
// at the frames that have changed.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "profile/profile.h"

namespace profd {

// Every SampleId, with the samples of each subtree next to each other.
std::vector<SampleId> OrderBySubtree(const Profile& profile);

// The indexes into `leaves`, sorted by their stacks' locations from the root down. A stack comes
// before those that it begins.
std::vector<uint32_t> SortByStack(std::span<const Node> nodes, std::span<const NodeId> leaves);

// By NodeId: whether it is on any sample's stack.
std::vector<bool> FindUsedNodes(const Profile& profile);

// Holds one stack. A move costs the frames by which the two stacks differ.
class StackCursor {
 public:
  explicit StackCursor(std::span<const Node> nodes) : nodes_(nodes) {}

  // Returns the number of outer frames that are unchanged.
  size_t MoveTo(NodeId leaf) {
    size_t kept = size_;
    size_t climbed = 0;
    // IDs fall towards the root, so the larger of the two is never the common ancestor.
    for (NodeId node = leaf;; node = nodes_[node].parent) {
      while (path_[kept].node > node) --kept;
      if (path_[kept].node == node) break;
      if (climbed == climb_.size()) climb_.resize(2 * climbed + 1);
      climb_[climbed++] = {node, nodes_[node].location};
    }
    size_ = kept + climbed;
    if (path_.size() <= size_) path_.resize(2 * size_);
    std::reverse_copy(climb_.data(), climb_.data() + climbed, path_.data() + kept + 1);
    return kept;
  }

  // The outermost frame has depth 0.
  size_t size() const { return size_; }
  LocationId operator[](size_t depth) const { return path_[depth + 1].location; }

 private:
  struct Frame {
    NodeId node = kRootNode;
    LocationId location = 0;
  };

  std::span<const Node> nodes_;
  std::vector<Frame> path_{Frame{}};  // The root, then `size_` frames.
  std::vector<Frame> climb_;
  size_t size_ = 0;
};

// Calls `visit(SampleId)` for those in `order` that have a value other than 0. The order jumps
// about in memory, so each stack's leaf is fetched ahead.
void ForEachWithValue(const Profile& profile, std::span<const SampleId> order,
                      std::span<const int64_t> values, auto visit) {
  constexpr size_t kAhead = 8;
  for (size_t i = 0; i < order.size(); ++i) {
    if (i + 2 * kAhead < order.size()) {
      __builtin_prefetch(&values[order[i + 2 * kAhead]]);
      __builtin_prefetch(&profile.samples[order[i + 2 * kAhead]]);
      const NodeId leaf = profile.samples[order[i + kAhead]].node;
      // The frames that a stack has to itself lie just before its leaf.
      for (const NodeId back : {0, 8, 16}) {
        __builtin_prefetch(&profile.nodes[leaf - std::min(leaf, back)]);
      }
    }
    if (values[order[i]] != 0) visit(order[i]);
  }
}

}  // namespace profd
