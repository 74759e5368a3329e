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
    // IDs fall towards the root, so the larger of the two is never the common ancestor.
    for (NodeId node = leaf;; node = nodes_[node].parent) {
      while (!path_.empty() && path_.back() > node) path_.pop_back();
      if (node == (path_.empty() ? kRootNode : path_.back())) break;
      climbed_.push_back(node);
    }
    const size_t kept = path_.size();
    path_.insert(path_.end(), climbed_.rbegin(), climbed_.rend());
    climbed_.clear();
    return kept;
  }

  // The outermost frame has depth 0.
  size_t size() const { return path_.size(); }
  LocationId operator[](size_t depth) const { return nodes_[path_[depth]].location; }

 private:
  std::span<const Node> nodes_;
  std::vector<NodeId> path_;
  std::vector<NodeId> climbed_;
};

// Charges the values of stacks to accounts, such as functions, that their frames have opened. Only
// the outermost frame with a given key opens one, so a recursive stack counts once.
//
// An account gains what the running total grows by while it is open, so a frame costs nothing for
// as long as it stays on the stack.
class InclusiveSums {
 public:
  // Each stack has `width` values.
  explicit InclusiveSums(size_t width = 1) : totals_(width) {}

  // Leaves the frames at `depth` and deeper.
  void LeaveFrom(size_t depth) {
    for (; !open_.empty() && open_.back().depth >= depth; open_.pop_back()) {
      is_open_[open_.back().key] = 0;
      Post(open_.back().account, 1);
    }
  }

  void Enter(size_t depth, uint32_t key, uint32_t account) {
    if (key >= is_open_.size()) is_open_.resize(size_t{key} + 1);
    if (is_open_[key] != 0) return;
    is_open_[key] = 1;
    open_.push_back({static_cast<uint32_t>(depth), key, account});
    const size_t end = (size_t{account} + 1) * totals_.size();
    if (end > sums_.size()) sums_.resize(end);
    Post(account, -1);
  }
  void Enter(size_t depth, uint32_t key) { Enter(depth, key, key); }

  // Charges the present stack.
  void Add(int64_t value, size_t column = 0) { totals_[column] += value; }

  // The `width` sums of each account, end to end.
  std::vector<int64_t> Finish(size_t accounts) {
    LeaveFrom(0);
    sums_.resize(accounts * totals_.size());
    return std::move(sums_);
  }

 private:
  struct Open {
    uint32_t depth;
    uint32_t key;
    uint32_t account;
  };

  void Post(uint32_t account, int64_t sign) {
    const size_t width = totals_.size();
    for (size_t i = 0; i < width; ++i) sums_[account * width + i] += sign * totals_[i];
  }

  std::vector<int64_t> totals_;
  std::vector<int64_t> sums_;
  std::vector<uint8_t> is_open_;  // By key.
  std::vector<Open> open_;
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
