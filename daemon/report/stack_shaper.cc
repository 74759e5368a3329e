#include "daemon/report/stack_shaper.h"

#include <algorithm>
#include <array>

namespace profd {
namespace {

// The C library keeps what is allocated below these until the process ends.
constexpr auto kKeepingFunctions = std::to_array<std::string_view>({
    "_IO_file_doallocate",
    "_IO_wfile_doallocate",
    "_dl_allocate_tls",
    "_dl_non_dynamic_init",
    "_dl_init_static_paths",
    "__libc_init_first",
    "setlocale",
    "tzset",
    "tzset_internal",
    "__tz_convert",
    "getpwuid",
    "getpwuid_r",
    "getpwnam",
    "getpwnam_r",
    "getgrgid",
    "getgrgid_r",
    "getgrnam",
    "getgrnam_r",
    "__new_exitfn",
    "_GLOBAL__sub_I_eh_alloc.cc",
});

std::string_view FileNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsDynamicLinker(std::string_view path) { return FileNameOf(path).starts_with("ld-linux"); }

bool IsLanguageRuntime(std::string_view path) {
  const std::string_view name = FileNameOf(path);
  return name.starts_with("libstdc++") || name.starts_with("libc++") ||
         name.starts_with("libgcc_s") || name.starts_with("libc.so");
}

}  // namespace

StackShaper::Stack StackShaper::TargetFrames(Frames frames) const {
  Stack stack;
  for (const FrameNames::FrameId frame : frames) {
    if (!names_[frame].is_ours) stack.push_back(names_[frame].location);
  }
  return stack;
}

StackShaper::Stack StackShaper::Rooted(Stack stack, bool complete) {
  if (stack.empty()) stack.push_back(builder_.AddNamedFrame(kUnknownFrame));
  if (!complete) stack.push_back(builder_.AddNamedFrame(kTruncatedFrame));
  return stack;
}

StackShaper::Stack StackShaper::ForSample(const RawStack& raw, Frames frames) {
  const auto is_ours = [this](FrameNames::FrameId frame) { return names_[frame].is_ours; };
  const Frames user = frames.subspan(raw.kernel.size());
  if (std::ranges::none_of(frames.first(raw.kernel.size()), is_ours) &&
      (user.empty() || !is_ours(user.front()))) {
    return Rooted(TargetFrames(frames), raw.complete);
  }
  Stack stack = TargetFrames(user);
  stack.insert(stack.begin(), builder_.AddNamedFrame(kProbeFrame));
  return Rooted(std::move(stack), raw.complete);
}

StackShaper::Stack StackShaper::ForCall(const RawStack& raw, Frames frames) {
  Stack stack = TargetFrames(frames);
  if (!stack.empty()) {
    // The call is to the function itself, even if it begins with another that was inlined.
    Location callee = builder_.profile().locations[stack.front()];
    callee.lines.erase(callee.lines.begin(), callee.lines.end() - 1);
    stack.front() = builder_.AddLocation(callee);
  }
  return Rooted(std::move(stack), raw.complete);
}

std::optional<StackShaper::Stack> StackShaper::ForAllocation(const RawStack& raw, Frames frames) {
  Stack stack = TargetFrames(frames);
  const bool is_runtime = IsRuntimeBlock(stack);
  for (size_t depth = 0; depth < stack.size(); depth++) {
    Location site = builder_.profile().locations[stack[depth]];
    const auto kept = std::ranges::find_if(site.lines, [&](const Line& at) { return !Drops(at); });
    if (kept == site.lines.end()) continue;
    if (filter_.Ignores(FunctionOf(*kept).name)) return std::nullopt;
    site.lines.erase(site.lines.begin(), kept);
    stack[depth] = builder_.AddLocation(site);
    stack.erase(stack.begin(), stack.begin() + static_cast<ptrdiff_t>(depth));
    break;
  }
  stack = Rooted(std::move(stack), raw.complete);
  if (is_runtime && raw.complete) stack.push_back(builder_.AddNamedFrame(kRuntimeFrame));
  return stack;
}

const Function& StackShaper::FunctionOf(const Line& line) const {
  return builder_.profile().functions[line.function];
}

bool StackShaper::Drops(const Line& line) {
  const auto [entry, is_new] = dropped_.try_emplace(line.function);
  if (is_new) entry->second = filter_.Drops(FunctionOf(line).name);
  return entry->second;
}

// The dynamic linker's own blocks, those of a runtime's constructor, and the C library's caches.
bool StackShaper::IsRuntimeBlock(const Stack& stack) const {
  const Profile& profile = builder_.profile();
  constexpr size_t kSearchedFrames = 8;
  bool only_runtime = true;
  for (const LocationId id : std::span(stack).first(std::min(stack.size(), kSearchedFrames))) {
    const std::vector<Line>& lines = profile.locations[id].lines;
    const std::string& object = profile.objects[FunctionOf(lines.back()).object].path;
    if (only_runtime && IsDynamicLinker(object)) return true;
    only_runtime &= IsLanguageRuntime(object);
    for (const Line& line : lines) {
      if (std::ranges::count(kKeepingFunctions, FunctionOf(line).name) > 0) return true;
    }
  }
  return false;
}

}  // namespace profd
