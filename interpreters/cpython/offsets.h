#pragma once

#include <optional>
#include <string_view>

#include "interpreters/cpython/walk.h"

namespace profd::cpython {

// The offsets of Python 3.`minor`, which its releases share; nothing for an unknown version. Of the
// addresses, only `first_interpreter` is set, as an offset in _PyRuntime. `runtime` is the first
// bytes of that.
std::optional<cpython_layout> OffsetsOf(uint32_t minor, bool is_free_threaded,
                                        std::string_view runtime);

}  // namespace profd::cpython
