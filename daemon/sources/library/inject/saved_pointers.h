#pragma once

#include <cstdint>
#include <span>

#include "daemon/sources/library/remote_process.h"

namespace profd {

// Whether the process may still hold a pointer to one of `functions`, in its heap, the live part
// of a stack, or a register. True as well if its memory is too large to search.
bool MayHoldPointers(const RemoteProcess& process, const MappedCode& libc_code,
                     std::span<const uint64_t> functions, const MappedCode& own_data);

}  // namespace profd
