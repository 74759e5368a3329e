#include "daemon/library/coverage.h"

#include <algorithm>

#include "common/clock.h"
#include "daemon/library/region.h"
#include "daemon/library/remote_control.h"
#include "daemon/proc.h"
#include "daemon/report/own_frames.h"

namespace profd {
namespace {

// An allocator that was linked into another file is called directly, with no symbol to interpose.
bool IsEmbeddedAllocator(const ElfSummary& summary) {
  switch (summary.allocator) {
    case Allocator::kJemalloc:
      return !summary.soname.starts_with("libjemalloc");
    case Allocator::kTcmalloc:
      return !summary.soname.starts_with("libtcmalloc");
    case Allocator::kMimalloc:
      return !summary.soname.starts_with("libmimalloc");
    default:
      return false;
  }
}

}  // namespace

bool HasLibrary(const Image& image) {
  return std::ranges::any_of(image.space.Live(), [](const Mapping& mapping) {
    return mapping.file && IsOwnLibrary(*mapping.file);
  });
}

std::string ObjectionToLibrary(const Image& image) {
  for (const Mapping& mapping : image.space.Live()) {
    if (!mapping.file) continue;
    const ElfSummary& summary = mapping.file->summary();
    if (mapping.path == image.executable() && summary.allocator != Allocator::kNone) {
      return summary.has_interpreter ? "its allocator is inside the executable"
                                     : "it is statically linked";
    }
    if (IsEmbeddedAllocator(summary)) return "an allocator is inside " + mapping.path;
  }
  return "";
}

std::string ObjectionToInjecting(const Image& image) {
  const bool is_go = std::ranges::any_of(image.space.Live(), [](const Mapping& mapping) {
    return mapping.file && mapping.file->summary().is_go;
  });
  return is_go ? "Go's stacks are too small to load a library on" : ObjectionToLibrary(image);
}

std::string ObjectionToWaking(const Image& image, const RemoteProcess& process) {
  const std::optional<RemoteControl> control = RemoteControl::Find(process);
  const std::optional<ControlState> state = control ? control->Read() : std::nullopt;
  if (!state) return "it has not loaded the library (add --inject)";
  if (state->version != 0 && !state->Obstacle().empty()) return state->Obstacle();
  const pid_t thread = LiveThread(process.pid());
  if (StatusField(thread, "Seccomp") == "1") return "it runs under strict seccomp";
  const MappedRegion region = MapRegion(thread, state->region);
  if (region && channel::IsOwned(*region)) return "another recording is using it";
  return ObjectionToLibrary(image);
}

CodeKnowledge KnowledgeOf(Image& image) {
  const auto find = [&image](uint64_t address) {
    const int64_t now = Now();
    return image.FindMapping(address, now, now - 100 * kMillisecond).value_or(Mapping{});
  };
  return {.is_current = [&image] { return image.IsCurrent(); },
          .rule_at =
              [find](uint64_t address) {
                const Mapping mapping = find(address);
                if (!mapping.file) return unwind_rule{};
                mapping.file->LoadTable();
                return mapping.file->FindRule(address - mapping.bias);
              },
          .is_in_allocator =
              [find](uint64_t address) {
                const Mapping mapping = find(address);
                return mapping.file && mapping.file->summary().allocator != Allocator::kNone;
              }};
}

}  // namespace profd
