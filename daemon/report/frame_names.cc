#include "daemon/report/frame_names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "common/error.h"
#include "common/resident_part.h"
#include "common/spelling.h"
#include "daemon/model/code/own_frames.h"
#include "daemon/model/stacks/file_names.h"
#include "profile/scripts.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

constexpr const char* kJitObject = "[jit]";

// For each function that has the very same code as others, their names.
using FoldedFunctions = std::map<std::string_view, std::span<const std::string>>;

std::string FoldingWarning(const std::string& path, const FoldedFunctions& folded) {
  constexpr size_t kMaxRows = 3;
  constexpr size_t kMaxOtherNames = 3;
  // Short names first, as templates can fill a screen.
  std::vector<std::string> rows;
  rows.reserve(folded.size());
  for (const auto& [name, others] : folded) {
    rows.push_back(
        fmt::format("{} is also {}{}", name,
                    fmt::join(others.first(std::min(others.size(), kMaxOtherNames)), ", "),
                    others.size() > kMaxOtherNames ? " and others" : ""));
  }
  std::ranges::stable_sort(rows, {}, &std::string::size);
  if (rows.size() > kMaxRows) {
    rows.resize(kMaxRows);
    rows.push_back(fmt::format("and {} more", folded.size() - kMaxRows));
  }
  return fmt::format("identical functions in {} were folded into one, and share a row: {}", path,
                     fmt::join(rows, "; "));
}

}  // namespace

Object ObjectOf(const std::string& path, const CodeFile* file) {
  if (file == nullptr) return {path};
  return {path, file->summary().build_id, file->summary().allocator};
}

FrameNames::FrameNames(const Recorded& recorded, CodeFiles& files, ProfileBuilder& builder)
    : recorded_(recorded), files_(files), builder_(builder) {
  const StackStore& store = *recorded.stacks;
  named_.resize(store.tree.frame_count());
  std::map<std::pair<FrameKind, CodeId>, std::vector<FrameId>> groups;
  for (FrameId id = 0; id < named_.size(); id++) {
    const Frame& frame = store.tree.frame(id);
    groups[{frame.kind, frame.code}].push_back(id);
  }
  std::vector<CodeFile*> code_files;
  for (const auto& [source, frames] : groups) {
    if (source.first != FrameKind::kNative) continue;
    if (CodeFile* file = store.code(source.second).file.get()) code_files.push_back(file);
  }
  caveats_ = files.debuginfod().Complete(code_files);

  for (const auto& [source, frames] : groups) {
    switch (source.first) {
      case FrameKind::kNative:
        ResolveNative(store.code(source.second), frames);
        break;
      case FrameKind::kJit:
        ResolveJit(store.code(source.second), frames);
        break;
      case FrameKind::kScript:
        ResolveScript(store.code(source.second), frames);
        break;
      case FrameKind::kKernel:
        ResolveKernel(frames);
        break;
      case FrameKind::kSynthetic:
        ResolveSynthetic(frames);
        break;
    }
  }
}

void FrameNames::FetchNames(const Code& code, Frames frames) {
  try {
    if (code.file) {
      std::vector<uint64_t> offsets;
      for (const FrameId frame : frames) offsets.push_back(OffsetOf(frame));
      code.names->ForgetIfOutdated();
      code.names->Fetch(offsets);
      for (Caveat& caveat : code.names->Caveats()) caveats_.push_back(std::move(caveat));
    } else if (code.path.starts_with('/')) {
      throw Error(code.open_failure.empty() ? "it could not be opened" : code.open_failure);
    }
  } catch (const Error& error) {
    caveats_.push_back({.code = warning_code::kNamesMissing,
                        .text = "no names for " + code.path + ": " + error.what()});
  }
}

void FrameNames::ResolveNative(const Code& code, Frames frames) {
  FetchNames(code, frames);
  const ObjectId object = builder_.AddObject(
      ObjectOf(code.path.empty() ? kAnonymousObject : code.path, code.file.get()));
  if (!code.file) {
    for (const FrameId frame : frames) named_[frame] = {AddLocation(object, kUnknownFrame)};
    return;
  }
  absl::flat_hash_map<const std::string*, FileId> file_ids;
  const auto file_id = [&](const std::string* path) {
    const auto [entry, is_new] = file_ids.try_emplace(path);
    if (is_new) entry->second = builder_.AddFile(*path);
    return entry->second;
  };
  absl::flat_hash_map<const FileNames::NamedFunction*, FunctionId> function_ids;
  FoldedFunctions folded;
  const bool is_ours = IsOwnLibrary(*code.file);
  for (const FrameId frame : frames) {
    Location location{code.names->ElfAddressOf(OffsetOf(frame))};
    const std::vector<FileNames::NamedLine> lines = code.names->At(OffsetOf(frame));
    if (lines.empty()) {
      named_[frame] = {AddLocation(object, kUnknownFrame, location.address), is_ours};
      continue;
    }
    for (const auto& [function, file, line] : lines) {
      const auto [entry, is_new] = function_ids.try_emplace(function);
      if (is_new) {
        entry->second = builder_.AddFunction(
            {*function->name, object, file_id(function->file), function->line});
      }
      location.lines.push_back({entry->second, file_id(file), line});
    }
    const FileNames::NamedFunction& outermost = *lines.back().function;
    if (!outermost.folded_with.empty()) folded[*outermost.name] = outermost.folded_with;
    named_[frame] = {builder_.AddLocation(location), is_ours};
  }
  if (!folded.empty()) {
    caveats_.push_back(
        {.code = warning_code::kFunctionsFolded, .text = FoldingWarning(code.path, folded)});
  }
}

void FrameNames::ResolveJit(const Code& code, Frames frames) {
  const auto process = std::ranges::find(recorded_.processes, code.process, &ProcessSnapshot::id);
  JitNames names;
  if (process != recorded_.processes.end() && process->perf_map) {
    std::set<uint64_t> addresses;
    for (const FrameId frame : frames) addresses.insert(OffsetOf(frame));
    try {
      names = process->perf_map->Read(std::move(addresses));
    } catch (const Error& error) {
      caveats_.push_back(
          {.code = warning_code::kNamesMissing,
           .text = "no names from " + process->perf_map->path() + ": " + error.what()});
    }
  }
  for (const FrameId frame : frames) {
    const auto name = names.find(OffsetOf(frame));
    named_[frame] = {name != names.end()
                         ? AddLocation(builder_.AddObject({kJitObject}), name->second)
                         : AddLocation(builder_.AddObject({kAnonymousObject}), kUnknownFrame)};
  }
}

void FrameNames::ResolveScript(const Code& code, Frames frames) {
  const ScriptFunction& script = code.function;
  const FileId file = builder_.AddFile(code.path);
  const FunctionId function = builder_.AddFunction(
      {script.name, builder_.AddObject({std::string(script.object)}), file, script.first_line});
  for (const FrameId frame : frames) {
    const auto line = static_cast<uint32_t>(OffsetOf(frame));
    named_[frame] = {builder_.AddLocation({0, {{function, file, line}}})};
  }
}

// Kernel addresses are left out, because they would reveal where the kernel was loaded.
void FrameNames::ResolveKernel(Frames frames) {
  const ObjectId object = builder_.AddObject({std::string(kKernelObject)});
  for (const FrameId frame : frames) {
    const std::string name = files_.KernelFunctionAt(OffsetOf(frame));
    named_[frame] = {AddLocation(object, name.empty() ? kUnknownFrame : name), ServesProbe(name)};
  }
}

void FrameNames::ResolveSynthetic(Frames frames) {
  for (const FrameId frame : frames) {
    LocationId& location = named_[frame].location;
    switch (static_cast<Marker>(OffsetOf(frame))) {
      case Marker::kTruncated:
        location = builder_.AddNamedFrame(kTruncatedFrame);
        break;
      case Marker::kUnmapped:
        location = AddLocation(builder_.AddObject({std::string(kUnknownFrame)}), kUnknownFrame);
        break;
      case Marker::kRecursion:
        location = builder_.AddNamedFrame("[recursion]");
        break;
      case Marker::kBeforeAttach:
        location = builder_.AddNamedFrame(Spelling(ResidentPart::kBeforeAttach));
        break;
      case Marker::kScriptStub:
        location = AddLocation(builder_.AddObject({kJitObject}), kScriptStubFrame);
        break;
      case Marker::kOmitted:
        location = builder_.AddNamedFrame("[omitted]");
        break;
    }
  }
}

LocationId FrameNames::AddLocation(ObjectId object, std::string_view function, uint64_t address) {
  return builder_.AddLocation({address, {{builder_.AddFunction({std::string(function), object})}}});
}

}  // namespace profd
