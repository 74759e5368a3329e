#include "daemon/model/stacks/stack_interner.h"

#include <algorithm>

namespace profd {
namespace {

// The ledger can tell only so many stacks apart, and the last IDs are kept for leaves.
constexpr size_t kMaxDetailedStacks = Ledger::kMaxStacks - (1 << 20);
constexpr uint32_t kMaxDetailedNodes = uint32_t{1} << 31;

}  // namespace

StackId StackInterner::Intern(const RawStack& stack) {
  if (stack.user.empty() && stack.kernel.empty() && !stack.complete) return Tally::kLostStack;
  Locate(stack);
  return Number(stack.kind);
}

StackId StackInterner::InternCallee(const callee& function) {
  if (function.file == 0) return Tally::kLostStack;
  const std::pair key(function.file, function.address);
  if (const auto known = callees_.find(key); known != callees_.end()) return known->second;
  const std::optional<Mapping> mapping = traced_.space.FindFile(function.file);
  if (!mapping) return Tally::kLostStack;
  for (const Segment& segment : mapping->file->summary().code_segments) {
    const uint32_t distance = function.address - static_cast<uint32_t>(segment.address);
    if (distance >= segment.size) continue;
    const CodeId code = traced_.stacks->AddCode({mapping->path, mapping->file}, COUNT_CALLS);
    shortened_ = {Frame::Of(Marker::kTruncated),
                  {segment.file_offset + distance, code, FrameKind::kNative}};
    shortened_path_.clear();
    return callees_[key] = Add(COUNT_CALLS, shortened_, shortened_path_, StackDetail::kCallersLost);
  }
  return Tally::kLostStack;
}

StackId StackInterner::InternMarker(count_kind kind, Marker marker) {
  shortened_ = {Frame::Of(marker)};
  shortened_path_.clear();
  return Add(kind, shortened_, shortened_path_, StackDetail::kFull);
}

void StackInterner::Locate(const RawStack& stack) {
  const bool keeps_frames = locator_.BeginStack(stack.time, stack.kind);
  const std::shared_ptr<const Interpreter> interpreter = traced_.interpreter.ForFrames();
  const bool complete =
      interpreter ? Interleave(*interpreter, stack.user, stack.complete, stack.script, mixed_)
                  : stack.complete;
  const std::span<const uint64_t> user = interpreter ? mixed_ : stack.user;
  if (!keeps_frames || complete != complete_) {
    addresses_.clear();
    frames_.clear();
    path_.clear();
  }
  complete_ = complete;
  if (frames_.empty() && !complete_) frames_.push_back(Frame::Of(Marker::kTruncated));

  const size_t shared =
      std::mismatch(addresses_.begin(), addresses_.end(), user.rbegin(), user.rend()).first -
      addresses_.begin();
  addresses_.resize(shared);
  frames_.resize(shared + (complete_ ? 0 : 1));
  path_.resize(std::min(path_.size(), frames_.size()));
  for (size_t i = user.size() - shared; i-- > 0;) {
    frames_.push_back(interpreter && IsScriptFrame(user[i])
                          ? script_codes_.Locate(user[i], *interpreter, stack.kind)
                          : locator_.Locate(user[i]));
    addresses_.push_back(user[i]);
  }
  for (size_t i = stack.kernel.size(); i-- > 0;) {
    frames_.push_back({stack.kernel[i] - (i == 0 ? 0 : 1), 0, FrameKind::kKernel});
  }
}

StackId StackInterner::Number(count_kind kind) {
  FrameTree& tree = traced_.stacks->tree;
  StackDetail detail = traced_.stacks->allowance(kind).AffordableDetail();
  if (traced_.tally.stack_count() >= kMaxDetailedStacks || tree.node_count() >= kMaxDetailedNodes) {
    detail = std::max(detail, StackDetail::kLeaf);
  }
  // A callee always survives: there are no more of them than there are probes.
  if (kind == COUNT_CALLS) detail = std::min(detail, StackDetail::kLeaf);
  if (detail == StackDetail::kFull || frames_.empty()) return Add(kind, frames_, path_, {});

  // A stack that the process has had before costs nothing more.
  const auto find = [&](std::span<const Frame> frames, FrameTree::Path& path) {
    tree.Find(frames, path);
    return path.size() == frames.size() ? traced_.tally.FindStack(path.back()) : std::nullopt;
  };
  if (const std::optional<StackId> known = find(frames_, path_)) return *known;
  for (const StackDetail step : {StackDetail::kFolded, StackDetail::kCut, StackDetail::kLeaf}) {
    const StackDetail kept = Shorten(frames_, step, shortened_);
    shortened_path_.clear();
    if (step == detail) return Add(kind, shortened_, shortened_path_, kept);
    if (const std::optional<StackId> known = find(shortened_, shortened_path_)) return *known;
  }
  return Tally::kLostStack;
}

StackId StackInterner::Add(count_kind kind, std::span<const Frame> frames, FrameTree::Path& path,
                           StackDetail detail) {
  traced_.stacks->allowance(kind).Spend(traced_.stacks->tree.Add(frames, path));
  const bool ignored = kind == COUNT_ALLOCATIONS && ignored_.Ignores(frames);
  return traced_.tally.AddStack(kind, {path.empty() ? kEmptyStack : path.back(), detail, ignored});
}

}  // namespace profd
