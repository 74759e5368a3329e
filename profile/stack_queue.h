#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <span>
#include <utility>
#include <vector>

#include "profile/stack_tree.h"

namespace profd {

// Makes a tree of a file's flat stacks, a batch at a time. Full batches are added on a second
// thread, while the reader goes on parsing.
class StackQueue {
 public:
  // Gets the leaves of the next stacks, in the order of the pushes, and the nodes that they have
  // added. It runs inside Push or Finish.
  using Listener = std::function<void(std::span<const NodeId> leaves, std::span<const Node> added)>;

  static constexpr size_t kBatchFrames = size_t{1} << 17;

  explicit StackQueue(Listener on_added) : on_added_(std::move(on_added)) {}
  StackQueue(const StackQueue&) = delete;
  StackQueue& operator=(const StackQueue&) = delete;

  // `stack` has the outermost frame first.
  void Push(std::span<const LocationId> stack);
  // Returns the tree. The queue must not be used afterwards.
  std::vector<Node> Finish();

 private:
  struct Queued {
    size_t begin = 0;  // Into the batch's frames, as are the next two.
    size_t end = 0;
    size_t next = 0;    // The first frame whose node is not yet known.
    size_t shared = 0;  // The number of frames with which the stack before begins too.
    NodeId node = kRootNode;
  };
  struct Batch {
    std::vector<Queued> stacks;
    std::vector<LocationId> frames;
  };

  void StartBatch(std::launch policy);
  void AwaitBatch();
  std::vector<NodeId> AddBatch();
  void FindKnownFrames(std::span<Queued> stacks);

  Listener on_added_;
  Batch filling_;
  // The second thread has these, in cache lines of their own.
  alignas(64) Batch adding_;
  std::vector<Node> nodes_{Node{}};
  NodeInterner interner_{nodes_};
  std::vector<NodeId> frame_nodes_;
  size_t first_new_node_ = 0;
  // It is last, so that destruction waits for the thread before anything else goes.
  std::future<std::vector<NodeId>> leaves_;
};

}  // namespace profd
