#include "symbolizer/debug_file_search.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace profd {
namespace {

constexpr const char* kDebugRoot = "/usr/lib/debug";

}  // namespace

std::vector<std::string> DebugFilePaths(const DebugLink& link, const std::string& path) {
  std::vector<std::string> paths;
  if (link.build_id.size() > 2) {
    paths.push_back(std::string(kDebugRoot) + "/.build-id/" + link.build_id.substr(0, 2) + "/" +
                    link.build_id.substr(2) + ".debug");
  }
  if (link.name.starts_with('/')) {
    paths.push_back(link.name);
  } else if (!link.name.empty() && path.starts_with('/')) {
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    paths.push_back(folder + link.name);
    paths.push_back(folder + ".debug/" + link.name);
    paths.push_back(kDebugRoot + folder + link.name);
  }
  return paths;
}

UniqueFd OpenElfBelow(int root, const std::string& path) {
  // O_PATH first: merely opening a device or a FIFO can have effects.
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS};
  if (root >= 0) how.resolve |= RESOLVE_IN_ROOT;
  const UniqueFd place(static_cast<int>(
      syscall(SYS_openat2, root >= 0 ? root : AT_FDCWD, path.c_str(), &how, sizeof how)));
  struct stat status {};
  if (!place || fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size < static_cast<off_t>(sizeof(Elf64_Ehdr))) {
    return {};
  }
  const std::string link = "/proc/self/fd/" + std::to_string(place.get());
  UniqueFd file(open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  // A file's links must not be a way to hand the worker secrets. /proc/kcore is an ELF core file.
  Elf64_Ehdr header{};
  if (pread(file.get(), &header, sizeof header, 0) != sizeof header ||
      std::string_view(reinterpret_cast<const char*>(header.e_ident), SELFMAG) != ELFMAG ||
      header.e_type == ET_CORE) {
    return {};
  }
  return file;
}

}  // namespace profd
