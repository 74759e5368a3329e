#include "daemon/model/stacks/frame_tree.h"

namespace profd {
namespace {

// With the slack of the hash tables. A frame's share includes its names, at a typical length.
constexpr size_t kBytesPerBranch = 24;
constexpr size_t kBytesPerFrame = 256;

}  // namespace

StackNode FrameTree::FollowingChild(StackNode parent, const Frame& frame) const {
  if (parent + 1 == nodes_.size()) return kEmptyStack;
  const Edge& next = nodes_[parent + 1];
  return next.parent == parent && frames_[next.frame] == frame ? parent + 1 : kEmptyStack;
}

StackNode FrameTree::BranchChild(StackNode parent, FrameId frame) const {
  const Branches& table = branches_[parent % kBranchTables];
  const auto found = table.find({parent, frame});
  return found == table.end() ? kEmptyStack : found->second;
}

size_t FrameTree::Add(std::span<const Frame> frames, Path& path) {
  size_t bytes = 0;
  const std::lock_guard lock(mutex_);
  StackNode node = path.empty() ? kEmptyStack : path.back();
  for (const Frame& frame : frames.subspan(path.size())) {
    StackNode child = FollowingChild(node, frame);
    if (child == kEmptyStack) {
      const auto [entry, is_new_frame] = frame_ids_.try_emplace(frame, frames_.size());
      if (is_new_frame) {
        frames_.Append(frame);
        bytes += kBytesPerFrame;
      }
      const StackNode next = child = nodes_.size();
      if (node + 1 != next) {
        child =
            branches_[node % kBranchTables].try_emplace({node, entry->second}, next).first->second;
        if (child == next) bytes += kBytesPerBranch;
      }
      if (child == next) {
        nodes_.Append({node, entry->second});
        bytes += sizeof(Edge);
      }
    }
    path.push_back(node = child);
  }
  return bytes;
}

void FrameTree::Find(std::span<const Frame> frames, Path& path) const {
  const std::lock_guard lock(mutex_);
  StackNode node = path.empty() ? kEmptyStack : path.back();
  for (const Frame& frame : frames.subspan(path.size())) {
    StackNode child = FollowingChild(node, frame);
    if (child == kEmptyStack) {
      const auto id = frame_ids_.find(frame);
      if (id != frame_ids_.end()) child = BranchChild(node, id->second);
    }
    if (child == kEmptyStack) return;
    path.push_back(node = child);
  }
}

}  // namespace profd
