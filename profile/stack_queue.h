#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "profile/stack_tree.h"

namespace profd {

// Adds a file's flat stacks to a tree, a batch at a time.
//
// In a large tree each step down from the root misses the cache, and depends on the step before.
// Taking a step for every stack of the batch in turn lets those misses overlap.
class StackQueue {
 public:
  // The tree must start with only its root, and get no nodes from elsewhere.
  explicit StackQueue(std::vector<Node>& nodes) : interner_(nodes) {}

  // `stack` has the outermost frame first.
  void Push(std::span<const LocationId> stack);
  bool full() const { return stacks_.size() >= kBatch; }

  // Empties the queue, and returns the node of each stack that was in it.
  std::span<const NodeId> Flush();

 private:
  static constexpr size_t kBatch = 32;

  struct Queued {
    size_t begin = 0;  // Into `frames_`, as are the next two.
    size_t end = 0;
    size_t next = 0;    // The first frame whose node is not yet known.
    size_t shared = 0;  // The number of frames with which the stack before begins too.
    NodeId node = kRootNode;
  };

  void FindKnownFrames();

  NodeInterner interner_;
  std::vector<Queued> stacks_;
  std::vector<LocationId> frames_;
  std::vector<NodeId> frame_nodes_;
  std::vector<Queued*> descending_;
  std::vector<NodeId> leaves_;
};

}  // namespace profd
