#pragma once

// Interposes on functions whose callers the dynamic linker has already bound, or would not bind to
// the library. It is never undone: the program may have saved the hooks' addresses since.

#include <cstdint>
#include <span>

#include "preload/objects.h"

namespace profd::preload {

struct Redirection {
  uintptr_t from = 0;
  uintptr_t to = 0;
};

// Makes later lookups of `name` in `object` find `hook`: lazy binding, dlsym and dlopen.
bool RedirectSymbol(const LoadedObject& object, const char* name, uintptr_t hook);

// Rewrites the pointers in the data of every object but `own`: GOT entries and saved pointers
// alike. Until the program has run, `zeroed_data` can hold none. False if any had to stay.
bool RedirectPointers(std::span<const Redirection> redirections, const LoadedObject& own,
                      bool zeroed_data);

}  // namespace profd::preload
