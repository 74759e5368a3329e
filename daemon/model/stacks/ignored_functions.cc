#include "daemon/model/stacks/ignored_functions.h"

#include "daemon/model/code/own_frames.h"
#include "daemon/model/stacks/file_names.h"
#include "profile/profile.h"

namespace profd {
namespace {

std::vector<std::string_view> FunctionsAt(const Code& code, uint64_t offset) {
  std::vector<std::string_view> functions;
  try {
    code.names->Fetch({&offset, 1});
    for (const FileNames::NamedLine& at : code.names->At(offset)) {
      functions.emplace_back(*at.function->name);
    }
  } catch (const Error&) {
    // The report will hit the same failure, and warn about it.
  }
  if (functions.empty()) functions.push_back(kUnknownFrame);
  return functions;
}

}  // namespace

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
  if (frame.kind == FrameKind::kSynthetic && frame != Frame::Of(Marker::kUnmapped)) {
    return Verdict::kCounted;
  }
  std::vector<std::string_view> functions = {kUnknownFrame};
  if (frame.kind == FrameKind::kNative && store_.code(frame.code).file) {
    const Code& code = store_.code(frame.code);
    if (IsOwnLibrary(*code.file)) return Verdict::kAskCaller;
    functions = FunctionsAt(code, frame.offset);
  }
  for (const std::string_view function : functions) {
    if (filter_.Drops(function)) continue;
    return filter_.Ignores(function) ? Verdict::kIgnored : Verdict::kCounted;
  }
  return Verdict::kAskCaller;
}

}  // namespace profd
