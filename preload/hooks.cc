// The library's face: its constructor, and a hook for each entry point.

#include <linux/prctl.h>

#include <utility>

#include "preload/observe.h"
#include "preload/session.h"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): only in a unity build.

namespace profd::preload {
namespace {

bool resolved;
bool started;

// The constructor asks to run first, but one other library can ask too, and musl does not listen.
// Either way the program has no second thread yet.
[[gnu::noinline]] void Start(char** environment) {
  if (!std::exchange(resolved, true)) FindOriginals();
  if (environment == nullptr || std::exchange(started, true)) return;
  PrepareRecorder();
  PrepareSessions(environment, ObjectAt(own_code.begin).path());
  control.program.version.store(channel::kVersion);
}

uint64_t ObserveDlclose(uint64_t handle, Function original) {
  unload_epoch.fetch_add(kUnloadsUnderWay + 2);
  const uint64_t result = original(handle, 0, 0, 0, 0);
  // A fork from a destructor has reset the count.
  if ((unload_epoch.load() & kUnloadsUnderWay) != 0) unload_epoch.fetch_add(kUnloadsUnderWay);
  return result;
}

template <size_t kIndex>
uint64_t Hook(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e);

template <size_t kIndex>
[[gnu::noinline]] uint64_t StartAndHook(uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                                        uint64_t e) {
  Start(environ);
  if (started) return Hook<kIndex>(a, b, c, d, e);
  control.process.was_idle.store(true);
  return originals[kIndex](a, b, c, d, e);
}

template <size_t kIndex>
[[gnu::always_inline]] inline uint64_t Dispatch(uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                                                uint64_t e) {
  constexpr Shape kShape = kEntryPoints[kIndex].shape;
  const uint64_t gate = control.process.gate.load(std::memory_order_relaxed);
  const Function original = originals[kIndex];
  if constexpr (kShape <= Shape::kFree) {
    if (gate == this_thread.sampled_gate) [[likely]] {
      return ObserveSampled<kShape>(a, b, c, d, original);
    }
    if (gate == channel::kGateIdle) [[likely]]
      return original(a, b, c, d, e);
  }
  if constexpr (kEntryPoints[kIndex].route == Route::kExported) {
    if (!started) [[unlikely]]
      return StartAndHook<kIndex>(a, b, c, d, e);
  }
  if constexpr (kShape <= Shape::kFree) return Observe<kShape>(a, b, c, d, original);
  if constexpr (kShape == Shape::kDlclose) return ObserveDlclose(a, original);
  if constexpr (kShape == Shape::kAlignedNew) {
    if (gate != channel::kGateIdle) this_thread.aligned_new_size = a + 1;
  }
  if constexpr (kShape == Shape::kPrctl) {
    // A filter may also come by the seccomp call, but seldom without the second of these.
    const auto option = static_cast<int>(a);
    const bool filters = option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS;
    if (filters && b != 0) EnterSandbox();
  }
  return original(a, b, c, d, e);
}

template <size_t kIndex>
uint64_t Hook(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e) {
  return Dispatch<kIndex>(a, b, c, d, e);
}

template <size_t... kIndexes>
constexpr std::array<Function, sizeof...(kIndexes)> MakeHooks(
    std::index_sequence<kIndexes...> /*indexes*/) {
  return {Hook<kIndexes>...};
}

// glibc passes constructors the arguments of main, before it has set `environ`; musl sets that
// first, and passes nothing.
[[gnu::constructor]] void Construct(int /*argc*/, char** /*argv*/, char** environment) {
  static constexpr auto kHooks = MakeHooks(std::make_index_sequence<kEntryPoints.size()>());
  static std::array<char*, 1> no_variables;
  if (environ != nullptr) environment = environ;
  Start(environment != nullptr ? environment : no_variables.data());
  RedirectTo(kHooks);
  // Now, while the program cannot have forbidden any system call.
  CurrentMode();
}

}  // namespace

// Under other C++ names, since the C library's headers declare these with their proper types.
#define PROFD_EXPORT(name)                                                                    \
  [[gnu::visibility("default")]] uint64_t Exported_##name(uint64_t a, uint64_t b, uint64_t c, \
                                                          uint64_t d, uint64_t e) asm(#name); \
  uint64_t Exported_##name(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e) {      \
    return Dispatch<ExportedIndex(#name)>(a, b, c, d, e);                                     \
  }

PROFD_EXPORT(malloc)
PROFD_EXPORT(valloc)
PROFD_EXPORT(pvalloc)
PROFD_EXPORT(calloc)
PROFD_EXPORT(realloc)
PROFD_EXPORT(memalign)
PROFD_EXPORT(aligned_alloc)
PROFD_EXPORT(posix_memalign)
PROFD_EXPORT(free)
PROFD_EXPORT(dlclose)
PROFD_EXPORT(prctl)

}  // namespace profd::preload
