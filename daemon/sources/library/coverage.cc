#include "daemon/sources/library/coverage.h"

#include <algorithm>

#include "daemon/base/proc.h"
#include "daemon/model/code/own_frames.h"
#include "daemon/sources/library/region.h"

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

bool HasInjectedLibrary(pid_t pid) {
  return std::ranges::any_of(RemoteProcess(pid).Areas(), [](const MappedCode& area) {
    return IsLibrary(area) && area.path.starts_with("/memfd:");
  });
}

}  // namespace

bool HasLibrary(const TracedProcess& traced) {
  return std::ranges::any_of(traced.space.Live(), [](const Mapping& mapping) {
    return mapping.file && IsOwnLibrary(*mapping.file);
  });
}

std::string WhyLibraryIsBypassed(const TracedProcess& traced) {
  for (const Mapping& mapping : traced.space.Live()) {
    if (!mapping.file) continue;
    const ElfSummary& summary = mapping.file->summary();
    if (mapping.path == traced.executable() && summary.allocator != Allocator::kNone) {
      return summary.has_interpreter ? "its allocator is inside the executable"
                                     : "it is statically linked";
    }
    if (IsEmbeddedAllocator(summary)) return "an allocator is inside " + mapping.path;
  }
  return "";
}

std::string WhyNotInjectable(const TracedProcess& traced) {
  const bool is_go = std::ranges::any_of(traced.space.Live(), [](const Mapping& mapping) {
    return mapping.file && mapping.file->summary().is_go;
  });
  return is_go ? "Go's stacks are too small to load a library on" : WhyLibraryIsBypassed(traced);
}

std::string WhyLibraryCannotStart(const TracedProcess& traced,
                                  const std::optional<ControlState>& state) {
  const pid_t pid = traced.process.pid;
  if (!state) return "it has not loaded the library (add --inject)";
  // A child that was forked in the middle of an injection.
  if (state->version == 0 && HasInjectedLibrary(pid)) return "its library has not started";
  if (state->version != 0 && !state->Obstacle().empty()) return state->Obstacle();
  const pid_t thread = LiveThread(pid);
  if (StatusField(thread, "Seccomp") == "1") return "it runs under strict seccomp";
  const MappedRegion region = MapRegion(thread, state->region);
  if (region && channel::IsOwned(*region)) return "another recording is using it";
  return WhyLibraryIsBypassed(traced);
}

std::string FindMissedAllocator(const TracedProcess& traced, const ControlState& state,
                                int64_t time) {
  for (const Mapping& mapping : traced.space.History()) {
    if (!mapping.file || IsOwnLibrary(*mapping.file)) continue;
    const ElfSummary& summary = mapping.file->summary();
    if (summary.allocator == Allocator::kNone || summary.soname.starts_with("ld-linux")) continue;
    if (summary.calls_own_allocator) return mapping.path + " calls an allocator of its own";
    if (!state.allocators) continue;
    // A C library is never unloaded, but another file may be loaded again at the same address.
    const bool is_libc =
        summary.allocator == Allocator::kGlibc || summary.allocator == Allocator::kMusl;
    const bool reloaded = !is_libc && mapping.scanned_at == 0 && mapping.since > time;
    if (reloaded || std::ranges::count(*state.allocators, mapping.bias) == 0) {
      return "the allocator in " + mapping.path + " was loaded later than the library";
    }
  }
  return "";
}

}  // namespace profd
