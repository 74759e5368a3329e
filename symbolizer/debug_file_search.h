#pragma once

// The privileged side of finding separate debug files. The links come from untrusted files.

#include <string>
#include <vector>

#include "common/credentials.h"
#include "common/unique_fd.h"
#include "symbolizer/worker/messages.h"

namespace profd {

// Returns the usual locations of the debug file that the file at `path` links to, the likeliest
// first.
std::vector<std::string> DebugFilePaths(const DebugLink& link, const std::string& path);
// Likewise for a unit of split DWARF. `dwo_path` is where the compiler wrote it.
std::vector<std::string> SplitFilePaths(const std::string& dwo_path, const std::string& path);

// Returns an O_PATH descriptor, because really opening a device or a FIFO can have side effects.
// The path cannot escape `root`, which is our own root if negative. `resolve` adds to openat2's
// flags.
UniqueFd LocateBelow(int root, const std::string& path, uint64_t resolve = 0);
UniqueFd Duplicate(const UniqueFd& fd);
// Opens such a handle for reading, with the calling thread's rights.
UniqueFd OpenLocated(const UniqueFd& handle);

// Opens a path below `root` with the reader's permissions, if it is a regular file with an ELF
// header. Throws an Error if the reader may not read it, or if it is in a world-writable folder and
// its owner is not root, the reader or `linking_owner`.
UniqueFd OpenElfBelow(int root, const std::string& path, const Credentials& reader = {},
                      uid_t linking_owner = 0);

}  // namespace profd
