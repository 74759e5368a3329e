#include "daemon/report/frame_names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/error.h"
#include "daemon/model/code/own_frames.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

constexpr const char* kAnonymousObject = "[anonymous]";
constexpr const char* kJitObject = "[jit]";

// Empty unless some of the functions have the same code as others.
std::string FoldingWarning(const std::string& path, std::span<const SourceFrames> names) {
  constexpr size_t kMaxRows = 3;
  constexpr size_t kMaxOtherNames = 3;
  std::map<std::string_view, std::span<const std::string>> folded;
  for (const SourceFrames& frames : names) {
    const SourceFrame& frame = frames.back();
    if (!frame.folded_with.empty()) folded[frame.function] = frame.folded_with;
  }
  if (folded.empty()) return {};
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

FrameNames::FrameId FrameNames::Want(Wanted& wanted, uint64_t address) {
  const auto [entry, is_new] = wanted.try_emplace(address, frames_.size());
  if (is_new) frames_.emplace_back();
  return entry->second;
}

// Code without a file is one frame for each path, rather than one for each address.
FrameNames::FrameId FrameNames::WantUserFrame(const Mapping* mapping, uint64_t address) {
  if (mapping == nullptr) return Want(wanted_[{std::string(kUnknownFrame), nullptr}], 0);
  if (!mapping->file && !failures_.contains(mapping->path)) {
    failures_[mapping->path] =
        mapping->unread_file ? mapping->unread_file->SummaryFailure() : mapping->open_failure;
  }
  const Source source{mapping->path.empty() ? kAnonymousObject : mapping->path, mapping->file};
  return Want(wanted_[source], mapping->file ? address - mapping->bias : 0);
}

std::vector<std::vector<FrameNames::FrameId>> FrameNames::Collect(const RawStacks& stacks,
                                                                  const ProcessSnapshot& traced) {
  const std::vector<Mapping>& history = traced.history;
  Wanted generated;
  // Most addresses have meant only one thing, whatever the time.
  absl::flat_hash_map<uint64_t, FrameId> timeless;
  const auto user_frame = [&](uint64_t address, int64_t time) {
    if (const auto known = timeless.find(address); known != timeless.end()) return known->second;
    const Mapping* found = FindMapping(history, address, time);
    const FrameId frame = traced.perf_map && found != nullptr && found->IsGenerated()
                              ? Want(generated, address)
                              : WantUserFrame(found, address);
    const auto holds = [address](const Mapping& mapping) { return mapping.Contains(address); };
    if (std::ranges::count_if(history, holds) <= 1) timeless[address] = frame;
    return frame;
  };

  std::vector<std::vector<FrameId>> collected(stacks.size());
  for (StackId id = 0; id < stacks.size(); id++) {
    const RawStack stack = stacks[id];
    std::vector<FrameId>& frames = collected[id];
    frames.reserve(stack.kernel.size() + stack.user.size());
    // The kernel gives return addresses.
    for (const uint64_t address : stack.kernel) {
      frames.push_back(Want(kernel_, frames.empty() ? address : address - 1));
    }
    for (const uint64_t address : stack.user) frames.push_back(user_frame(address, stack.time));
  }
  if (!generated.empty()) generated_.emplace_back(*traced.perf_map, std::move(generated));
  return collected;
}

std::vector<Caveat> FrameNames::Resolve() {
  std::vector<CodeFile*> files;
  for (const auto& [source, wanted] : wanted_) {
    if (source.second) files.push_back(source.second.get());
  }
  std::vector<Caveat> caveats = files_.debuginfod().Complete(files);
  for (const auto& [source, wanted] : wanted_) ResolveFile(source, wanted, caveats);
  for (const auto& [map, wanted] : generated_) ResolveGenerated(map, wanted, caveats);
  if (!kernel_.empty()) ResolveKernel();
  return caveats;
}

void FrameNames::ResolveFile(const Source& source, const Wanted& wanted,
                             std::vector<Caveat>& caveats) {
  const auto& [path, file] = source;
  std::vector<uint64_t> addresses;
  for (const auto& [address, frame] : wanted) addresses.push_back(address);
  std::ranges::sort(addresses);
  std::vector<SourceFrames> names(addresses.size(), {{.function = std::string(kUnknownFrame)}});
  try {
    if (file) {
      names = file->Symbolize(addresses);
      for (Caveat& caveat : file->Caveats()) caveats.push_back(std::move(caveat));
    } else if (path.starts_with('/')) {
      throw Error(failures_[path].empty() ? "it could not be opened" : failures_[path]);
    }
  } catch (const Error& error) {
    caveats.push_back({.code = warning_code::kNamesMissing,
                       .text = "no names for " + path + ": " + error.what()});
  }
  if (std::string text = FoldingWarning(path, names); !text.empty()) {
    caveats.push_back({.code = warning_code::kFunctionsFolded, .text = std::move(text)});
  }
  const ObjectId object = builder_.AddObject(ObjectOf(path, file.get()));
  for (size_t i = 0; i < addresses.size(); i++) {
    frames_[wanted.at(addresses[i])] = {AddLocation(object, addresses[i], names[i]),
                                        file && IsOwnLibrary(*file)};
  }
}

void FrameNames::ResolveGenerated(const PerfMap& map, const Wanted& wanted,
                                  std::vector<Caveat>& caveats) {
  std::set<uint64_t> addresses;
  for (const auto& [address, frame] : wanted) addresses.insert(address);
  JitNames names;
  try {
    names = map.Read(addresses);
  } catch (const Error& error) {
    caveats.push_back({.code = warning_code::kNamesMissing,
                       .text = "no names from " + map.path() + ": " + error.what()});
  }
  for (const uint64_t address : addresses) {
    const auto name = names.find(address);
    const bool named = name != names.end();
    const ObjectId object = builder_.AddObject({named ? kJitObject : kAnonymousObject});
    const SourceFrame source{.function = named ? name->second : std::string(kUnknownFrame)};
    frames_[wanted.at(address)] = {AddLocation(object, 0, {source})};
  }
}

// The addresses are left out: they would tell where the kernel was loaded.
void FrameNames::ResolveKernel() {
  const ObjectId object = builder_.AddObject({std::string(kKernelObject)});
  for (const auto& [address, frame] : kernel_) {
    const std::string name = files_.KernelFunctionAt(address);
    const SourceFrame source{.function = name.empty() ? std::string(kUnknownFrame) : name};
    frames_[frame] = {AddLocation(object, 0, {source}), ServesUprobe(name)};
  }
}

LocationId FrameNames::AddLocation(ObjectId object, uint64_t address, const SourceFrames& frames) {
  Location location{address};
  for (const SourceFrame& frame : frames) {
    const FunctionId function = builder_.AddFunction(
        {frame.function, object, builder_.AddFile(frame.function_file), frame.function_line});
    location.lines.push_back({function, builder_.AddFile(frame.file), frame.line});
  }
  return builder_.AddLocation(location);
}

}  // namespace profd
