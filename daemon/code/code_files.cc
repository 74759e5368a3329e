#include "daemon/code/code_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include "common/clock.h"
#include "symbolizer/names/demangle.h"

namespace profd {
namespace {

// Keeps a run of short recordings cheap, yet frees deleted files and mounts soon.
constexpr int64_t kKeepUnused = 60 * kSecond;
// A worker that has read a large library holds over 100 MB. Reports tend to come in runs.
constexpr int64_t kKeepRecordingWorker = 2 * kSecond;
constexpr int64_t kKeepNamingWorker = 20 * kSecond;
constexpr size_t kMaxUnusedFiles = 512;
constexpr size_t kMaxUnusedBytes = size_t{64} << 20;
constexpr std::string_view kVdsoPath = "[vdso]";

// A handle that reads nothing, since the path may lead to a device or a pipe by now.
UniqueFd LocateMappedFile(pid_t thread, const std::string& root, const MappedCode& code,
                          struct stat& status) {
  for (const std::string& path :
       {ProcPath(thread, fmt::format("map_files/{:x}-{:x}", code.start, code.end)),
        root + code.path, code.path}) {
    UniqueFd handle(open(path.c_str(), O_PATH | O_CLOEXEC));
    // Overlay file systems change the device, and may change the inode's high bits.
    if (handle && fstat(handle.get(), &status) == 0 && S_ISREG(status.st_mode) &&
        static_cast<uint32_t>(status.st_ino) == static_cast<uint32_t>(code.inode)) {
      return handle;
    }
  }
  return {};
}

}  // namespace

std::shared_ptr<CodeFile> CodeFiles::Open(pid_t pid, const MappedCode& code, int last_root) {
  if (code.path == kVdsoPath) return Vdso();
  if (code.inode == 0) return nullptr;
  const pid_t thread = LiveThread(pid);
  struct stat status {};
  UniqueFd root(open(ProcPath(thread, "root").c_str(), O_PATH | O_CLOEXEC));
  if (!root) root.Reset(fcntl(last_root, F_DUPFD_CLOEXEC, 0));
  const UniqueFd handle =
      LocateMappedFile(thread, fmt::format("/proc/self/fd/{}", root.get()), code, status);
  if (!handle) return nullptr;

  const Identity identity{status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                          status.st_mtim.tv_nsec};
  const std::lock_guard lock(mutex_);
  Entry& entry = files_[identity];
  entry.last_used = Now();
  if (entry.file) return entry.file;
  // A lease on the file would make a blocking open wait for its holder.
  UniqueFd file(open(fmt::format("/proc/self/fd/{}", handle.get()).c_str(),
                     O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return nullptr;
  entry.file =
      std::make_shared<CodeFile>(programs_, workers_, std::move(file), code.path, std::move(root));
  return entry.file;
}

// Every 64-bit process has the same one as we do.
std::shared_ptr<CodeFile> CodeFiles::Vdso() {
  const std::lock_guard lock(mutex_);
  if (vdso_) return vdso_;
  for (const MappedCode& code : ReadMappedCode(getpid())) {
    if (code.path != kVdsoPath) continue;
    UniqueFd copy(memfd_create("vdso", MFD_CLOEXEC));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is our own.
    const auto* bytes = reinterpret_cast<const void*>(code.start);
    if (write(copy.get(), bytes, code.end - code.start) < 0) break;
    vdso_ = std::make_shared<CodeFile>(programs_, workers_, std::move(copy), code.path, UniqueFd());
  }
  return vdso_;
}

std::string CodeFiles::KernelFunctionAt(uint64_t address) const {
  return std::string(WithoutCloneSuffix(programs_.KernelSymbolAt(address)));
}

void CodeFiles::Sweep() {
  workers_.for_recording.StopIfIdle(kKeepRecordingWorker);
  workers_.for_naming.StopIfIdle(kKeepNamingWorker);
  std::vector<std::shared_ptr<CodeFile>> unused;  // Destroyed outside the lock.
  const std::lock_guard lock(mutex_);
  const int64_t now = Now();
  std::multimap<int64_t, Identity, std::greater<>> latest_first;
  for (auto& [identity, entry] : files_) {
    if (entry.file.use_count() > 1) {
      entry.last_used = now;
    } else {
      latest_first.emplace(entry.last_used, identity);
    }
  }
  size_t count = 0;
  size_t bytes = 0;
  for (const auto& [last_used, identity] : latest_first) {
    const std::shared_ptr<CodeFile>& file = files_.at(identity).file;
    bytes += file ? file->table_bytes() : 0;
    if (now - last_used <= kKeepUnused && ++count <= kMaxUnusedFiles && bytes <= kMaxUnusedBytes)
      continue;
    unused.push_back(file);
    files_.erase(identity);
  }
}

}  // namespace profd
