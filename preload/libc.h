#pragma once

#include <link.h>

#include "preload/objects.h"

namespace profd::preload {

// The head of the dynamic linker's list of objects. Null in an injected library.
const link_map* FirstLinkMap();

// Fills in `libc`, and returns the C library. No object may be loaded or unloaded meanwhile.
LoadedObject FindLibc(const link_map* first);

}  // namespace profd::preload
