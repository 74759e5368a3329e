#include "daemon/sources/library/preloading.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "common/io.h"
#include "common/library_path.h"
#include "daemon/base/proc.h"
#include "daemon/base/sleep.h"
#include "daemon/sources/library/waiting.h"
#include "preload/channel.h"

namespace profd {
namespace {

std::string EnvironmentValue(pid_t pid, const std::string& name) {
  const std::string all = '\0' + TryReadFile(ProcPath(pid, "environ")).value_or("");
  const size_t found = all.find('\0' + name + '=');
  return found == std::string::npos ? "" : &all[found + name.size() + 2];
}

uint64_t AuxiliaryValue(pid_t pid, uint64_t type) {
  const std::string bytes = TryReadFile(ProcPath(pid, "auxv")).value_or("");
  Elf64_auxv_t entry{};
  for (size_t at = 0; at + sizeof(entry) <= bytes.size(); at += sizeof(entry)) {
    std::memcpy(&entry, &bytes[at], sizeof(entry));
    if (entry.a_type == type) return entry.a_un.a_val;
  }
  return 0;
}

// The dynamic linker has no interpreter either, and can be run as a program.
bool IsStaticProgram(pid_t pid) {
  const std::string name = std::filesystem::path(ReadExecutablePath(pid)).filename();
  return AuxiliaryValue(pid, AT_BASE) == 0 && !name.starts_with("ld-");
}

UniqueFd OpenPreloadedLibrary(pid_t pid) {
  const std::string preloads = EnvironmentValue(pid, "LD_PRELOAD");
  const std::string path = ProcPath(pid, "root") + preloads.substr(0, preloads.find(':'));
  // The process chose the path, so nothing but a file of the library's name is opened.
  const UniqueFd handle(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (!path.ends_with(kLibraryName) || fstat(handle.get(), &status) != 0 ||
      !S_ISREG(status.st_mode)) {
    return {};
  }
  const std::string reopened = "/proc/self/fd/" + std::to_string(handle.get());
  return UniqueFd(open(reopened.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

}  // namespace

RunLock::RunLock(pid_t pid)
    : file_(OpenPreloadedLibrary(pid)),
      offset_(std::strtol(EnvironmentValue(pid, channel::kRunVariable).c_str(), nullptr, 10)) {
  if (!Renew()) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (SleepUnlessStopped(stop, kSecond / 2)) Renew();
  });
}

// If the clock is set back the lock keeps its length, and processes wait the full time meanwhile.
bool RunLock::Renew() const {
  const struct flock lock {
    .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = offset_, .l_len = Heartbeat()
  };
  return fcntl(file_.get(), F_OFD_SETLK, &lock) == 0;
}

// Preloaded libraries are mapped before those that the program needs.
bool IsPastPreloading(const RemoteProcess& process) {
  return IsStaticProgram(process.pid()) || std::ranges::any_of(process.Areas(), IsLibc);
}

std::string WhyNotPreloaded(pid_t pid) {
  if (IsStaticProgram(pid)) return "it is statically linked";
  if (AuxiliaryValue(pid, AT_SECURE) != 0) return "it is privileged, and ignores LD_PRELOAD";
  if (EnvironmentValue(pid, "LD_PRELOAD").find(kLibraryName) == std::string::npos) {
    return "its LD_PRELOAD does not name " + std::string(kLibraryName);
  }
  return "it could not load " + std::string(kLibraryName);
}

}  // namespace profd
