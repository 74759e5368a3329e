#pragma once

// The privileged side of finding separate debug files. The links come from untrusted files.

#include <string>
#include <vector>

#include "common/credentials.h"
#include "common/unique_fd.h"
#include "symbolizer/worker/messages.h"

namespace profd {

// The usual places of the file that the file at `path` links to, likeliest first.
std::vector<std::string> DebugFilePaths(const DebugLink& link, const std::string& path);
// Likewise for a unit of split DWARF. `dwo_path` is where the compiler wrote it.
std::vector<std::string> SplitFilePaths(const std::string& dwo_path, const std::string& path);

// A handle that reads nothing (O_PATH), since merely opening a device or a FIFO can have effects.
// The path cannot lead out of `root` (ours, if negative). `resolve` adds to openat2's flags.
UniqueFd LocateBelow(int root, const std::string& path, uint64_t resolve = 0);
UniqueFd Duplicate(const UniqueFd& fd);
// Opens such a handle for reading, with the calling thread's rights.
UniqueFd OpenLocated(const UniqueFd& handle);

// Opens a path below `root` with the reader's rights, provided that it is a regular file that
// starts like an ELF file. Throws an Error if it is there and the reader may not read it, or if it
// lies in a folder open to all and belongs to neither root, the reader nor `linking_owner`.
UniqueFd OpenElfBelow(int root, const std::string& path, const Credentials& reader = {},
                      uid_t linking_owner = 0);

}  // namespace profd
