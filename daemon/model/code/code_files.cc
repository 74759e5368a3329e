#include "daemon/model/code/code_files.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>

#include "common/clock.h"
#include "symbolizer/debug_file_search.h"
#include "symbolizer/names/demangle.h"

namespace profd {
namespace {

// Keeps a run of short recordings cheap, yet frees deleted files and mounts soon.
constexpr int64_t kKeepUnused = 60 * kSecond;
// A worker that has read a large library holds over 100 MB. Reports tend to come in runs.
constexpr int64_t kKeepRecordingWorker = 2 * kSecond;
constexpr int64_t kKeepNamingWorker = 5 * kSecond;
constexpr size_t kMaxUnusedFiles = 512;
// Large tables are kept only from one command of a script to the next: an idle daemon is small.
constexpr int64_t kKeepLargeTables = 5 * kSecond;
constexpr size_t kMaxRecentTableBytes = size_t{96} << 20;
constexpr size_t kMaxIdleTableBytes = size_t{24} << 20;
constexpr std::string_view kVdsoPath = "[vdso]";

// Both are 0 if the process has no root of its own.
std::pair<uint64_t, uint64_t> MountAndInodeOf(const UniqueFd& root) {
  struct statx status {};
  if (root && statx(root.get(), "", AT_EMPTY_PATH, STATX_MNT_ID | STATX_INO, &status) != 0) {
    ThrowErrno("its root directory cannot be read");
  }
  return {status.stx_mnt_id, status.stx_ino};
}

bool HasOwnDebugFile(const UniqueFd& root, const ElfSummary& summary, const std::string& path) {
  return std::ranges::any_of(
      DebugFilePaths({summary.build_id, summary.debug_link}, path), [&](const std::string& place) {
        const UniqueFd theirs = LocateBelow(root.get(), place);
        return theirs && IdentityOf(theirs) != IdentityOf(LocateBelow(-1, place));
      });
}

}  // namespace

std::shared_ptr<CodeFile> CodeFiles::Open(pid_t pid, const MappedCode& code, int last_root,
                                          const Credentials& reader) {
  if (code.path == kVdsoPath) return Vdso();
  if (code.inode == 0) return nullptr;
  const pid_t thread = LiveThread(pid);
  UniqueFd root = OpenRoot(thread);
  if (!root) root.Reset(fcntl(last_root, F_DUPFD_CLOEXEC, 0));
  const UniqueFd file = OpenMappedFile(thread, root, code, reader);
  // Most services and sandboxes have a mount namespace of their own, with the host's files in it.
  if (IdentityOf(LocateBelow(-1, code.path, RESOLVE_NO_SYMLINKS)) == IdentityOf(file)) {
    std::shared_ptr<CodeFile> ours = Share(file, code.path, {}, reader);
    ours->ReadSummary();
    if (!HasOwnDebugFile(root, ours->summary(), code.path)) return ours;
  }
  return Share(file, code.path, std::move(root), reader);
}

std::shared_ptr<CodeFile> CodeFiles::Share(const UniqueFd& file, const std::string& path,
                                           UniqueFd root, const Credentials& reader) {
  const Key key{IdentityOf(file), path, MountAndInodeOf(root), reader};
  const std::lock_guard lock(mutex_);
  Entry& entry = files_[key];
  entry.last_used = Now();
  if (!entry.file) {
    entry.file = std::make_shared<CodeFile>(maps_, WorkersOf(reader.uid), file, path,
                                            std::move(root), reader);
  }
  return entry.file;
}

// Every 64-bit process has the same vDSO as the daemon.
std::shared_ptr<CodeFile> CodeFiles::Vdso() {
  const std::lock_guard lock(mutex_);
  if (vdso_) return vdso_;
  for (const MappedCode& code : ReadMappedCode(getpid())) {
    if (code.path != kVdsoPath) continue;
    UniqueFd copy(memfd_create("vdso", MFD_CLOEXEC));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is our own.
    const auto* bytes = reinterpret_cast<const void*>(code.start);
    if (write(copy.get(), bytes, code.end - code.start) < 0) break;
    vdso_ =
        std::make_shared<CodeFile>(maps_, WorkersOf(0), copy, code.path, UniqueFd(), Credentials());
  }
  return vdso_;
}

std::string CodeFiles::KernelFunctionAt(uint64_t address) const {
  return std::string(WithoutCloneSuffix(kernel_symbols_(address)));
}

void CodeFiles::Sweep() {
  StopIdleWorkers();
  DropUnusedFiles();
}

void CodeFiles::StopIdleWorkers() {
  std::vector<Workers*> all;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [user, workers] : workers_) all.push_back(&workers);
  }
  for (Workers* workers : all) {
    workers->for_recording.StopIfIdle(kKeepRecordingWorker);
    workers->for_naming.StopIfIdle(kKeepNamingWorker);
  }
}

void CodeFiles::DropUnusedFiles() {
  std::vector<std::shared_ptr<CodeFile>> unused;  // Destroyed outside the lock.
  const std::lock_guard lock(mutex_);
  const int64_t now = Now();
  std::multimap<int64_t, Key, std::greater<>> latest_first;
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
    const size_t own_bytes = file ? file->table_bytes() : 0;
    const int64_t age = now - last_used;
    const size_t room = age <= kKeepLargeTables ? kMaxRecentTableBytes : kMaxIdleTableBytes;
    if (age <= kKeepUnused && count < kMaxUnusedFiles && bytes + own_bytes <= room) {
      ++count;
      bytes += own_bytes;
      continue;
    }
    unused.push_back(file);
    files_.erase(identity);
  }
}

}  // namespace profd
