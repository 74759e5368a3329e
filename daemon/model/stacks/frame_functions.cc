#include "daemon/model/stacks/frame_functions.h"

#include "daemon/model/stacks/file_names.h"
#include "profile/profile.h"

namespace profd {

std::vector<std::string_view> FunctionsAt(const StackStore& store, const Frame& frame) {
  if (frame.kind == FrameKind::kScript) return {store.code(frame.code).function.name};
  if (frame.kind != FrameKind::kNative || !store.code(frame.code).file) return {kUnknownFrame};
  FileNames& names = *store.code(frame.code).names;
  std::vector<std::string_view> functions;
  try {
    names.Fetch({&frame.offset, 1});
    for (const FileNames::NamedLine& at : names.At(frame.offset)) {
      functions.emplace_back(*at.function->name);
    }
  } catch (const Error&) {
    // The report will hit the same failure, and warn about it.
  }
  if (functions.empty()) functions.push_back(kUnknownFrame);
  return functions;
}

}  // namespace profd
