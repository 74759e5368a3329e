#include "daemon/model/stacks/ignored_functions.h"

#include "daemon/model/code/own_frames.h"
#include "daemon/model/stacks/frame_functions.h"

namespace profd {

bool IgnoredFunctions::Ignores(std::span<const Frame> stack) {
  if (filter_.ignore_fns.empty()) return false;
  for (size_t i = stack.size(); i-- > 0;) {
    const auto [entry, is_new] = verdicts_.try_emplace(stack[i]);
    if (is_new) entry->second = Judge(stack[i]);
    if (entry->second != Verdict::kAskCaller) return entry->second == Verdict::kIgnored;
  }
  return false;
}

IgnoredFunctions::Verdict IgnoredFunctions::Judge(const Frame& frame) const {
  if (frame == Frame::Of(Marker::kScriptStub)) return Verdict::kAskCaller;
  if (frame.kind == FrameKind::kSynthetic && frame != Frame::Of(Marker::kUnmapped)) {
    return Verdict::kCounted;
  }
  const CodeFile* file =
      frame.kind == FrameKind::kNative ? store_.code(frame.code).file.get() : nullptr;
  if (file != nullptr && IsOwnLibrary(*file)) return Verdict::kAskCaller;
  for (const std::string_view function : FunctionsAt(store_, frame)) {
    if (filter_.Drops(function)) continue;
    if (filter_.Ignores(function)) return Verdict::kIgnored;
    if (!IsNameless(function)) return Verdict::kCounted;
  }
  return Verdict::kAskCaller;
}

}  // namespace profd
