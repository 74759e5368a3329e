#include "daemon/model/code/mapped_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/vfs.h>

#include "common/error.h"
#include "symbolizer/debug_file_search.h"

namespace profd {
namespace {

constexpr decltype(statfs::f_type) kBcachefsMagic = 0xca451a4e;

bool IsMappedFile(const UniqueFd& handle, const MappedCode& code) {
  struct stat status {};
  struct statfs system {};
  if (fstat(handle.get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if (status.st_dev == code.device && status.st_ino == code.inode) return true;
  if (fstatfs(handle.get(), &system) != 0) return false;
  // On these file systems, stat and /proc/PID/maps report different devices, such as that of a
  // layer or a subvolume. An overlay may also put the layer's number into the high bits of the
  // inode.
  switch (system.f_type) {
    case OVERLAYFS_SUPER_MAGIC:
      return static_cast<uint32_t>(status.st_ino) == static_cast<uint32_t>(code.inode);
    case BTRFS_SUPER_MAGIC:
    case kBcachefsMagic:
      return status.st_ino == code.inode;
    default:
      return false;
  }
}

}  // namespace

FileIdentity IdentityOf(const UniqueFd& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return {status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

UniqueFd OpenMappedFile(pid_t thread, const UniqueFd& root, const MappedCode& code,
                        const Credentials& reader) {
  const std::string link =
      ProcPath(thread, fmt::format("map_files/{:x}-{:x}", code.start, code.end));
  UniqueFd handle(open(link.c_str(), O_PATH | O_CLOEXEC));
  const ScopedFileRights rights(reader);
  // Once the file is unmapped we have only its path. That had no symbolic link in it when the
  // kernel reported it.
  for (const int below : {root.get(), -1}) {
    if (!IsMappedFile(handle, code)) handle = LocateBelow(below, code.path, RESOLVE_NO_SYMLINKS);
  }
  if (!IsMappedFile(handle, code)) throw Error("it was gone before it could be opened");
  UniqueFd file = OpenLocated(handle);
  if (!file) throw Error(errno == EACCES ? kUnreadable : ErrnoText());
  return file;
}

}  // namespace profd
