#pragma once

// Interposes on functions whose callers the dynamic linker has already bound, or would not bind to
// the library. It is never undone: the program may have saved the hooks' addresses since.

#include <cstdint>
#include <optional>
#include <span>

#include "preload/objects.h"

namespace profd::preload {

struct Redirection {
  uintptr_t from = 0;
  uintptr_t to = 0;
};

// Makes later lookups of `name` in `object` find `hook`: lazy binding, dlsym and dlopen.
bool RedirectSymbol(const LoadedObject& object, const char* name, uintptr_t hook);

enum class Reach {
  kLinkerSlots,  // Where the dynamic linker has stored functions' addresses. There are few.
  kInitializedData,
  kAllData,
};

// Rewrites the pointers in the data of every other object: GOT entries and saved pointers alike.
// False if one that it found had to stay. At the deadline it stops, except among linker slots.
bool RedirectPointers(std::span<const Redirection> redirections, Reach reach,
                      std::optional<int64_t> deadline_ns = {});

}  // namespace profd::preload
