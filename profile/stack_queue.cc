#include "profile/stack_queue.h"

#include <algorithm>

namespace profd {

void StackQueue::Push(std::span<const LocationId> stack) {
  const auto previous = std::span(frames_).subspan(stacks_.empty() ? 0 : stacks_.back().begin);
  const size_t shared = std::ranges::mismatch(stack, previous).in1 - stack.begin();
  const size_t begin = frames_.size();
  stacks_.push_back({begin, begin + stack.size(), begin, shared});
  frames_.insert(frames_.end(), stack.begin(), stack.end());
}

void StackQueue::FindKnownFrames() {
  // A stack that is much like the one before does better to continue from that.
  for (Queued& stack : stacks_) {
    if (2 * stack.shared < stack.end - stack.begin) descending_.push_back(&stack);
  }
  while (!descending_.empty()) {
    size_t kept = 0;
    for (Queued* stack : descending_) {
      const NodeId child = interner_.Find(stack->node, frames_[stack->next]);
      if (child == IdMap::kAbsent) continue;
      frame_nodes_[stack->next++] = stack->node = child;
      if (stack->next == stack->end) continue;
      interner_.Prefetch(child, frames_[stack->next]);
      descending_[kept++] = stack;
    }
    descending_.resize(kept);
  }
}

std::span<const NodeId> StackQueue::Flush() {
  frame_nodes_.resize(frames_.size());
  FindKnownFrames();
  leaves_.clear();
  size_t previous = 0;
  for (Queued& stack : stacks_) {
    if (stack.begin + stack.shared > stack.next) {
      std::copy_n(&frame_nodes_[previous], stack.shared, &frame_nodes_[stack.begin]);
      stack.next = stack.begin + stack.shared;
      stack.node = frame_nodes_[stack.next - 1];
    }
    NodeId node = stack.node;
    for (size_t i = stack.next; i < stack.end; ++i) {
      frame_nodes_[i] = node = interner_.Add(node, frames_[i]);
    }
    leaves_.push_back(node);
    previous = stack.begin;
  }
  stacks_.clear();
  frames_.clear();
  return leaves_;
}

}  // namespace profd
