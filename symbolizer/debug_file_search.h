#pragma once

// The privileged side of finding separate debug files. The links come from untrusted files.

#include <string>
#include <vector>

#include "common/unique_fd.h"
#include "symbolizer/worker/messages.h"

namespace profd {

// The usual places of the file that the file at `path` links to, likeliest first.
std::vector<std::string> DebugFilePaths(const DebugLink& link, const std::string& path);

// Opens a path, which cannot lead out of `root` (ours, if negative), provided that it is a regular
// file that starts like an ELF file.
UniqueFd OpenElfBelow(int root, const std::string& path);

}  // namespace profd
