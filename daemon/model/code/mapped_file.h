#pragma once

// Finds the file behind a mapping. The process may have moved files or mounts since it mapped it.

#include <sys/stat.h>

#include <compare>
#include <cstdint>

#include "common/credentials.h"
#include "common/unique_fd.h"
#include "daemon/base/proc.h"

namespace profd {

inline constexpr const char* kUnreadable = "you may not read it";

// Identifies one file and one version of its content.
struct FileIdentity {
  dev_t device = 0;
  ino_t inode = 0;
  off_t size = 0;
  time_t written_seconds = 0;
  long written_nanoseconds = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0.
  auto operator<=>(const FileIdentity&) const = default;
};

// All zero if the descriptor is not open.
FileIdentity IdentityOf(const UniqueFd& file);

// Opens the very file that was mapped, with the reader's rights. `root` is the process's root
// directory, if known. Throws an Error that says why that cannot be done.
UniqueFd OpenMappedFile(pid_t thread, const UniqueFd& root, const MappedCode& code,
                        const Credentials& reader);

}  // namespace profd
