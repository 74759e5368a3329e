#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "daemon/base/proc.h"
#include "daemon/model/code/code_file.h"
#include "daemon/model/code/debuginfod.h"

namespace profd {

// The files that targets map. Processes share a CodeFile only if they would find the same debug
// files for it, so that no user can control another's names or gain from another's permissions.
// Thread-safe.
class CodeFiles {
 public:
  using KernelSymbols = std::function<std::string(uint64_t address)>;

  CodeFiles(KernelMaps& maps, MemoryBudget& memory, KernelSymbols kernel_symbols,
            std::string worker_program = "/proc/self/exe")
      : maps_(maps),
        memory_(memory),
        kernel_symbols_(std::move(kernel_symbols)),
        worker_program_(std::move(worker_program)) {}

  // Null for code without a file. Throws an Error if the file is gone, or is not the reader's to
  // read. `last_root` is the process's root directory as last seen, or negative.
  std::shared_ptr<CodeFile> Open(pid_t pid, const MappedCode& code, int last_root,
                                 const Credentials& reader);

  Debuginfod& debuginfod() { return debuginfod_; }

  // Empty if unknown.
  std::string KernelFunctionAt(uint64_t address) const;

  // Releases files that have been unused for a while, or sooner if they take too much memory.
  void Sweep();

 private:
  using RootId = std::pair<uint64_t /*mount*/, uint64_t /*inode*/>;
  using Key = std::tuple<FileIdentity, std::string /*path*/, RootId, Credentials>;
  struct Entry {
    std::shared_ptr<CodeFile> file;
    int64_t last_used = 0;
  };

  std::shared_ptr<CodeFile> Share(const UniqueFd& file, const std::string& path, UniqueFd root,
                                  const Credentials& reader);
  std::shared_ptr<CodeFile> Vdso();
  Workers& WorkersOf(uid_t user) {
    return workers_.try_emplace(user, worker_program_, memory_, user).first->second;
  }
  void StopIdleWorkers();
  void DropUnusedFiles();

  KernelMaps& maps_;
  MemoryBudget& memory_;
  const KernelSymbols kernel_symbols_;
  const std::string worker_program_;
  // Each user has separate workers, so a file that compromises one sees only that user's files.
  std::map<uid_t, Workers> workers_;
  Debuginfod debuginfod_;
  std::mutex mutex_;  // Never held while a worker is asked.
  std::map<Key, Entry> files_;
  std::shared_ptr<CodeFile> vdso_;
};

}  // namespace profd
