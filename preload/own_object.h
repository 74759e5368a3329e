#pragma once

// The dynamic linker does not know an injected library. These stand in for the two functions by
// which unwinders ask it about code, and add the library to its answers.

#include <link.h>

#include <cstdint>

#include "preload/system.h"

namespace profd::preload {

int FindObjectOrOwn(uintptr_t address, FoundObject* result);
int IterateObjectsAndOwn(int (*visit)(dl_phdr_info*, size_t, void*), void* data);

}  // namespace profd::preload
