#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "profile/rows.h"
#include "profile/stack_tree.h"
#include "profile/stack_walk.h"

namespace profd {

// A StackCursor for rows. It refers to the index, which must outlive it.
class PathCursor {
 public:
  explicit PathCursor(const RowIndex& index) : index_(&index), stack_(index.profile().nodes) {}

  // Returns the number of outer rows that are known to be unchanged.
  size_t MoveTo(SampleId id) {
    const Sample& sample = index_->profile().samples[id];
    const bool has_stack = index_->depends_on_stack() && sample.node != kRootNode;
    const size_t frames = stack_.MoveTo(has_stack ? sample.node : kRootNode);
    if (ends_.size() <= stack_.size()) ends_.resize(2 * stack_.size());
    const size_t kept = ends_[frames];
    const bool merges = index_->merges_repeats();
    size_t size = kept;
    for (size_t depth = frames; depth < stack_.size(); ++depth) {
      const std::span<const RowId> rows = index_->RowsAt(stack_[depth]);
      if (path_.size() < size + rows.size()) path_.resize(2 * (size + rows.size()));
      for (size_t i = rows.size(); i-- > 0;) {
        if (!merges || size == 0 || path_[size - 1] != rows[i]) path_[size++] = rows[i];
      }
      ends_[depth + 1] = static_cast<uint32_t>(size);
    }
    if (!has_stack) path_[size++] = index_->LeafRow(id);
    size_ = size;
    return kept;
  }

  // Outermost first, inlined functions too. It is never empty.
  std::span<const RowId> path() const { return {path_.data(), size_}; }

 private:
  const RowIndex* index_;
  StackCursor stack_;
  std::vector<RowId> path_{0};  // The first `size_` are in use.
  size_t size_ = 0;
  std::vector<uint32_t> ends_{0};  // The rows that the outermost 0, 1, 2... frames make.
};

// Calls `visit(sample, path, kept)` for each sample that has a value, as PathCursor describes.
void ForEachPath(const RowIndex& index, const Metric& metric, auto visit) {
  PathCursor cursor(index);
  ForEachWithValue(index.profile(), index.order(), metric.values, [&](SampleId id) {
    const size_t kept = cursor.MoveTo(id);
    visit(id, cursor.path(), kept);
  });
}

// Returns a function from a SampleId to its node in a tree of rows, which `add(parent, row)`
// builds. Rows reach `add` in the order in which the samples that are asked for first have them.
auto MapPaths(const RowIndex& index, auto add) {
  const Profile& profile = index.profile();
  NodeMapper mapper(profile.nodes, [&index, &profile, add](NodeId mapped, NodeId id) {
    const Node& node = profile.nodes[id];
    RowId previous = UINT32_MAX;
    if (index.merges_repeats() && node.parent != kRootNode) {
      previous = index.RowsAt(profile.nodes[node.parent].location).front();
    }
    const std::span<const RowId> rows = index.RowsAt(node.location);
    for (size_t i = rows.size(); i-- > 0; previous = rows[i]) {
      if (!index.merges_repeats() || rows[i] != previous) mapped = add(mapped, rows[i]);
    }
    return mapped;
  });
  return [&index, &profile, add, map = std::move(mapper)](SampleId id) mutable -> NodeId {
    const NodeId node = profile.samples[id].node;
    const bool has_stack = index.depends_on_stack() && node != kRootNode;
    return has_stack ? map(node) : add(kRootNode, index.LeafRow(id));
  };
}

}  // namespace profd
