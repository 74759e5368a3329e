#include "daemon/model/stacks/stack_detail.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace profd {
namespace {

// Enough to reach main, or a thread's start function.
constexpr ptrdiff_t kOuterFramesKept = 5;
// Enough to get past an allocator's wrappers.
constexpr ptrdiff_t kInnerFramesKept = 6;

void FoldRecursion(std::span<const Frame> stack, std::vector<Frame>& result) {
  const Frame marker = Frame::Of(Marker::kRecursion);
  absl::flat_hash_set<Frame> seen(stack.size());
  for (const Frame& frame : stack.first(stack.size() - 1)) {
    if (seen.insert(frame).second) {
      result.push_back(frame);
    } else if (result.back() != marker) {
      result.push_back(marker);
    }
  }
  result.push_back(stack.back());
}

}  // namespace

StackDetail Shorten(std::span<const Frame> stack, StackDetail detail, std::vector<Frame>& result) {
  result.clear();
  if (detail == StackDetail::kFull || stack.size() <= 1) {
    result.assign(stack.begin(), stack.end());
    return StackDetail::kFull;
  }
  if (detail >= StackDetail::kLeaf) {
    result = {Frame::Of(Marker::kOmitted), stack.back()};
    return detail;
  }
  FoldRecursion(stack, result);
  if (detail == StackDetail::kCut && std::ssize(result) > kOuterFramesKept + kInnerFramesKept + 1) {
    result[kOuterFramesKept] = Frame::Of(Marker::kOmitted);
    result.erase(result.begin() + kOuterFramesKept + 1, result.end() - kInnerFramesKept);
    return detail;
  }
  return std::ranges::equal(result, stack) ? StackDetail::kFull : StackDetail::kFolded;
}

}  // namespace profd
