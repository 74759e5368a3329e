#include "preload/entry_points.h"

#include <algorithm>

#include "preload/lane.h"
#include "preload/redirect.h"
#include "preload/system.h"

namespace profd::preload {
namespace {

struct Cast {
  LoadedObject program;
  LoadedObject own;
  LoadedObject allocator;  // None for glibc's.
  LoadedObject first_malloc;
};

Cast FindCast() {
  Cast cast{.program = FindObject([](const LoadedObject&) { return true; }),
            .own = ObjectAt(AddressOf(&control)),
            .first_malloc = DefinerOf("malloc")};
  cast.allocator =
      cast.first_malloc == cast.own ? DefinerOf("malloc", cast.own) : cast.first_malloc;
  if (cast.allocator.FindSymbol("gnu_get_libc_version") != nullptr) {
    // Another allocator may serve beside it, under names of its own.
    cast.allocator = FindObject([](const LoadedObject& object) {
      return std::ranges::any_of(std::array{"mallocx", "je_malloc", "tc_malloc", "mi_malloc"},
                                 [&](const char* name) { return object.Resolve(name) != 0; });
    });
  }
  return cast;
}

// The object whose definition the entry point's hook stands in for, if any.
LoadedObject OriginOf(const EntryPoint& entry, const Cast& cast) {
  if (entry.name == nullptr) return {};
  if (entry.route == Route::kExported) return DefinerOf(entry.name, cast.own);
  if (entry.route == Route::kAllocatorOnly && cast.allocator.FindSymbol(entry.name) == nullptr) {
    return {};
  }
  const LoadedObject first = DefinerOf(entry.name);
  // dlsym and RTLD_DEEPBIND can pass over an exported hook.
  if (first == cast.own && entry.shape <= Shape::kFree) return DefinerOf(entry.name, cast.own);
  if (first == cast.own || first == cast.program) return {};
  if (entry.route == Route::kRedirected) return first;
  return (first == cast.allocator) == (entry.route == Route::kAllocatorOnly) ? first
                                                                             : LoadedObject();
}

template <typename T>
void FindInLibc(T*& pointer, const char* name) {
  pointer = PointerTo<T>(DefinerOf(name).Resolve(name));
}

}  // namespace

void FindOriginals() {
  const Cast cast = FindCast();
  own_code = cast.own.Extent();
  control.program.start = own_code.begin;
  control.program.end = own_code.end;
  allocator_code = cast.allocator.Extent();
  control.program.bypassed = cast.first_malloc == cast.program || cast.allocator == cast.program;
  for (size_t index = 0; index < kEntryPoints.size(); ++index) {
    const EntryPoint& entry = kEntryPoints[index];
    const LoadedObject origin = OriginOf(entry, cast);
    if (!origin) continue;
    originals[index] = PointerTo<std::remove_pointer_t<Function>>(origin.Resolve(entry.name));
    // An injected library comes last, but a lookup of the next definition may still find it.
    if (entry.route == Route::kRedirected && originals[ExportedIndex(entry.name)] == nullptr) {
      originals[ExportedIndex(entry.name)] = originals[index];
    }
  }
  // Linking against these would keep the library from loading into older or other C libraries.
  FindInLibc(libc.single_threaded, "__libc_single_threaded");
  FindInLibc(libc.find_object, "_dl_find_object");
  FindInLibc(libc.key_create, "pthread_key_create");
  FindInLibc(libc.set_specific, "pthread_setspecific");
  FindInLibc(libc.cpu_clock_of, "pthread_getcpuclockid");
}

void RedirectTo(std::span<const Function> hooks) {
  if (control.program.bypassed) return;
  static_assert(kEntryPoints.size() <= sizeof(control.program.redirected) / sizeof(uint64_t));
  static std::array<Redirection, kEntryPoints.size()> redirections;
  const Cast cast = FindCast();
  // A preloaded library comes before libc.
  control.program.unsearched = !DefinerOf("malloc", cast.own);
  size_t count = 0;
  bool all = true;
  for (size_t index = 0; index < kEntryPoints.size(); ++index) {
    const EntryPoint& entry = kEntryPoints[index];
    if (entry.route == Route::kExported || originals[index] == nullptr) continue;
    const LoadedObject origin = OriginOf(entry, cast);
    if (DefinerOf(entry.name) == cast.own) {
      all &= RedirectSymbol(origin, entry.name, reinterpret_cast<uintptr_t>(hooks[index]));
      continue;
    }
    const auto original = reinterpret_cast<uintptr_t>(originals[index]);
    // Aliases share a hook, so that their addresses stay equal.
    const auto* const end = redirections.begin() + count;
    const auto* same = std::find_if(redirections.cbegin(), end,
                                    [&](Redirection other) { return other.from == original; });
    if (same == end) {
      if (entry.shape <= Shape::kFree) control.program.redirected[index] = original;
      redirections[count++] = {original, reinterpret_cast<uintptr_t>(hooks[index])};
    }
    all &= RedirectSymbol(origin, entry.name, same->to);
  }
  all &= RedirectPointers({redirections.data(), count}, cast.own, cast.first_malloc != cast.own);
  control.program.half_hooked = !all;
}

}  // namespace profd::preload
