#include "profile/stack_queue.h"

#include <algorithm>
#include <array>
#include <utility>

namespace profd {
namespace {

constexpr size_t kStacksInStep = 32;

}  // namespace

void StackQueue::Push(std::span<const LocationId> stack) {
  auto& [stacks, frames] = filling_;
  const auto previous = std::span(frames).subspan(stacks.empty() ? 0 : stacks.back().begin);
  const size_t shared = std::ranges::mismatch(stack, previous).in1 - stack.begin();
  stacks.push_back({frames.size(), frames.size() + stack.size(), frames.size(), shared});
  frames.insert(frames.end(), stack.begin(), stack.end());
  // If no thread can be started, the work is done when it is awaited.
  if (frames.size() + stacks.size() >= kBatchFrames) {
    StartBatch(std::launch::async | std::launch::deferred);
  }
}

std::vector<Node> StackQueue::Finish() {
  StartBatch(std::launch::deferred);
  AwaitBatch();
  return std::move(nodes_);
}

void StackQueue::StartBatch(std::launch policy) {
  AwaitBatch();
  std::swap(filling_, adding_);
  filling_.stacks.clear();
  filling_.frames.clear();
  first_new_node_ = nodes_.size();
  leaves_ = std::async(policy, [this] { return AddBatch(); });
}

void StackQueue::AwaitBatch() {
  if (!leaves_.valid()) return;
  const std::vector<NodeId> leaves = leaves_.get();
  on_added_(leaves, std::span(nodes_).subspan(first_new_node_));
}

// In a large tree each step down from the root misses the cache, and depends on the step before.
// Taking a step for several stacks in turn lets those misses overlap.
void StackQueue::FindKnownFrames(std::span<Queued> stacks) {
  std::array<Queued*, kStacksInStep> descending{};
  size_t count = 0;
  // A stack that is much like the one before does better to continue from that.
  for (Queued& stack : stacks) {
    if (2 * stack.shared < stack.end - stack.begin) descending[count++] = &stack;
  }
  while (count > 0) {
    for (Queued* stack : std::span(descending).first(std::exchange(count, 0))) {
      const NodeId child = interner_.Find(stack->node, adding_.frames[stack->next]);
      if (child == IdMap::kAbsent) continue;
      frame_nodes_[stack->next++] = stack->node = child;
      if (stack->next == stack->end) continue;
      interner_.Prefetch(child, adding_.frames[stack->next]);
      descending[count++] = stack;
    }
  }
}

std::vector<NodeId> StackQueue::AddBatch() {
  const std::span<Queued> stacks = adding_.stacks;
  frame_nodes_.resize(adding_.frames.size());
  std::vector<NodeId> leaves(stacks.size());
  for (size_t i = 0; i < stacks.size(); ++i) {
    if (i % kStacksInStep == 0) {
      FindKnownFrames(stacks.subspan(i, std::min(kStacksInStep, stacks.size() - i)));
    }
    Queued& stack = stacks[i];
    if (stack.begin + stack.shared > stack.next) {
      std::copy_n(&frame_nodes_[stacks[i - 1].begin], stack.shared, &frame_nodes_[stack.begin]);
      stack.next = stack.begin + stack.shared;
      stack.node = frame_nodes_[stack.next - 1];
    }
    NodeId node = stack.node;
    for (size_t frame = stack.next; frame < stack.end; ++frame) {
      frame_nodes_[frame] = node = interner_.Add(node, adding_.frames[frame]);
    }
    leaves[i] = node;
  }
  return leaves;
}

}  // namespace profd
