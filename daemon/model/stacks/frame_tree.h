#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "daemon/model/stacks/append_only_array.h"
#include "daemon/model/stacks/frame.h"

namespace profd {

// Stands for the stack from the root of a FrameTree down to that node.
using StackNode = uint32_t;
inline constexpr StackNode kEmptyStack = 0;

// Stacks as a prefix tree, so that a new stack costs only its new frames. Nothing is ever removed,
// and a parent comes before its children. Thread-safe; reading takes no lock.
class FrameTree {
 public:
  // The nodes of a stack's frames, from the root.
  using Path = std::vector<StackNode>;

  FrameTree() { nodes_.Append({}); }

  // Both take `frames` from the root, and a `path` that holds the nodes of the first few already.
  // Add completes the path, and returns the bytes by which the tree grew.
  size_t Add(std::span<const Frame> frames, Path& path);
  // Find adds nothing, and completes the path only as far as the tree has it.
  void Find(std::span<const Frame> frames, Path& path) const;

  uint32_t node_count() const { return nodes_.size(); }
  uint32_t frame_count() const { return frames_.size(); }
  // Neither is for kEmptyStack.
  StackNode ParentOf(StackNode node) const { return nodes_[node].parent; }
  FrameId FrameOf(StackNode node) const { return nodes_[node].frame; }
  const Frame& frame(FrameId id) const { return frames_[id]; }

 private:
  struct Edge {
    StackNode parent;
    FrameId frame;
  };
  using Branches = absl::flat_hash_map<std::pair<StackNode, FrameId>, StackNode>;

  // A table that grows holds up every writer, so there are many small ones.
  static constexpr size_t kBranchTables = 64;

  // Both give kEmptyStack for none.
  StackNode FollowingChild(StackNode parent, const Frame& frame) const;
  StackNode BranchChild(StackNode parent, FrameId frame) const;

  mutable std::mutex mutex_;
  AppendOnlyArray<Edge> nodes_;
  AppendOnlyArray<Frame> frames_;
  absl::flat_hash_map<Frame, FrameId> frame_ids_;
  // A stack's new nodes are numbered in a row, so most children directly follow their parent. Only
  // the others are listed here: at most one for each stack.
  std::array<Branches, kBranchTables> branches_;
};

}  // namespace profd
