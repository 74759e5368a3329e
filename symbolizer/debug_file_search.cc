#include "symbolizer/debug_file_search.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <filesystem>

#include "common/error.h"

namespace profd {
namespace {

constexpr const char* kDebugRoot = "/usr/lib/debug";

// Anyone can put a debug file beside a program in /tmp, and so control the names in its reports.
bool IsPlanted(int root, const std::string& path, uid_t reader, uid_t linking_owner) {
  std::filesystem::path so_far;
  bool is_open_to_all = false;
  for (const std::filesystem::path& name : std::filesystem::path(path)) {
    const UniqueFd folder = LocateBelow(root, so_far);
    so_far /= name;
    struct stat status {};
    if (is_open_to_all && name != ".." &&
        (fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
         (status.st_uid != 0 && status.st_uid != reader && status.st_uid != linking_owner))) {
      return true;
    }
    is_open_to_all =
        fstat(LocateBelow(root, so_far).get(), &status) == 0 && (status.st_mode & S_IWOTH) != 0;
  }
  return false;
}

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

std::vector<std::string> SplitFilePaths(const std::string& dwo_path, const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  return {path + ".dwp", kDebugRoot + path + ".dwp", folder / dwo_path,
          folder / std::filesystem::path(dwo_path).filename()};
}

UniqueFd LocateBelow(int root, const std::string& path, uint64_t resolve) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS | resolve};
  if (root >= 0) how.resolve |= RESOLVE_IN_ROOT;
  return UniqueFd(static_cast<int>(
      syscall(SYS_openat2, root >= 0 ? root : AT_FDCWD, path.c_str(), &how, sizeof how)));
}

UniqueFd Duplicate(const UniqueFd& fd) { return UniqueFd(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0)); }

// A lease on the file would make a blocking open wait for its holder.
UniqueFd OpenLocated(const UniqueFd& handle) {
  const std::string link = "/proc/self/fd/" + std::to_string(handle.get());
  return UniqueFd(open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

UniqueFd OpenElfBelow(int root, const std::string& path, const Credentials& reader,
                      uid_t linking_owner) {
  const ScopedFileRights rights(reader);
  const UniqueFd place = LocateBelow(root, path);
  struct stat status {};
  if (!place || fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size < static_cast<off_t>(sizeof(Elf64_Ehdr))) {
    return {};
  }
  if (IsPlanted(root, path, reader.uid, linking_owner)) {
    throw Error("another user put it in a folder that all may write to");
  }
  UniqueFd file = OpenLocated(place);
  if (!file && errno == EACCES) throw Error("you may not read it");
  // Only ELF files are passed on, so that a debug link cannot expose secrets to the worker. Core
  // files are refused too, because /proc/kcore is one.
  Elf64_Ehdr header{};
  if (pread(file.get(), &header, sizeof header, 0) != sizeof header ||
      std::string_view(reinterpret_cast<const char*>(header.e_ident), SELFMAG) != ELFMAG ||
      header.e_type == ET_CORE) {
    return {};
  }
  return file;
}

}  // namespace profd
