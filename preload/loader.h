#pragma once

#include <link.h>

#include <cstdint>

namespace profd::preload {

// The loader calls this in the mapped library, in place of its constructor. It holds the dynamic
// linker's lock meanwhile.
[[gnu::visibility("hidden")]] void StartInjected(const link_map* first_object,
                                                 int64_t time_allowed_ns);

}  // namespace profd::preload
