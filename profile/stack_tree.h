#pragma once

// Building and translating the prefix tree that holds a profile's stacks.

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "profile/id_map.h"
#include "profile/profile.h"

namespace profd {

// Adds nodes to a tree, and finds them again. The tree must start with only its root.
//
// Most frames of a new stack are added one below the other. Such a node directly follows its
// parent and is found there, so the hash table needs at most one entry for each stack.
class NodeInterner {
 public:
  explicit NodeInterner(std::vector<Node>& nodes) : nodes_(&nodes) {}

  NodeId Add(NodeId parent, LocationId location) {
    const auto count = static_cast<NodeId>(nodes_->size());
    if (parent + 1 != count) {
      if (Follows(parent, location)) return parent + 1;
      const NodeId branch = branches_.Add(PairKey(parent, location), count);
      if (branch != count) return branch;
    }
    nodes_->push_back({parent, location});
    return count;
  }

  // Returns IdMap::kAbsent if there is no such node.
  NodeId Find(NodeId parent, LocationId location) const {
    if (parent + 1 == nodes_->size()) return IdMap::kAbsent;
    return Follows(parent, location) ? parent + 1 : branches_.Find(PairKey(parent, location));
  }

  void Prefetch(NodeId parent, LocationId location) const {
    __builtin_prefetch(nodes_->data() + parent + 1);
    branches_.Prefetch(PairKey(parent, location));
  }

  // `stack` is leaf first.
  NodeId AddStack(std::span<const LocationId> stack);

 private:
  bool Follows(NodeId parent, LocationId location) const {
    const Node& next = (*nodes_)[parent + 1];
    return next.parent == parent && next.location == location;
  }

  std::vector<Node>* nodes_;
  IdMap branches_;
};

// Computes a number for a node from its parent's, usually its ID in another tree:
// `step(parent's number, node's ID)`. The root's is 0. A node is computed once, and only when it or
// a node below it is asked for, so that unused nodes are left behind.
template <typename Step>
class NodeMapper {
 public:
  NodeMapper(std::span<const Node> nodes, Step step)
      : nodes_(nodes), step_(std::move(step)), results_(nodes.size(), kUnmapped) {
    results_[kRootNode] = 0;
  }

  uint32_t operator()(NodeId node) {
    for (; results_[node] == kUnmapped; node = nodes_[node].parent) pending_.push_back(node);
    uint32_t result = results_[node];
    for (; !pending_.empty(); pending_.pop_back()) {
      result = results_[pending_.back()] = step_(result, pending_.back());
    }
    return result;
  }

 private:
  static constexpr uint32_t kUnmapped = UINT32_MAX;

  std::span<const Node> nodes_;
  Step step_;
  std::vector<uint32_t> results_;
  std::vector<NodeId> pending_;
};

// By SampleId: whether the stack's outermost frame has this name, such as kTruncatedFrame.
std::vector<bool> FindSamplesWithRoot(const Profile& profile, std::string_view name);

// By SampleId: whether any frame is at one of the locations, which are marked by LocationId.
std::vector<bool> FindSamplesThrough(const Profile& profile, const std::vector<bool>& locations);

}  // namespace profd
