#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "daemon/code/code_file.h"
#include "daemon/code/debuginfod.h"
#include "daemon/proc.h"

namespace profd {

// The files that targets map, each opened once. Thread-safe.
class CodeFiles {
 public:
  explicit CodeFiles(Programs& programs) : programs_(programs) {}

  // Null for code without a file, and for a file that can no longer be had. `last_root` is the
  // process's root directory as last seen, or negative.
  std::shared_ptr<CodeFile> Open(pid_t pid, const MappedCode& code, int last_root);

  Debuginfod& debuginfod() { return debuginfod_; }

  // Empty if unknown.
  std::string KernelFunctionAt(uint64_t address) const;

  // Lets go of what has not been used for a while, or sooner if there is too much of it.
  void Sweep();

 private:
  using Identity = std::tuple<dev_t, ino_t, off_t, time_t, long>;
  struct Entry {
    std::shared_ptr<CodeFile> file;
    int64_t last_used = 0;
  };

  std::shared_ptr<CodeFile> Vdso();

  Programs& programs_;
  Workers workers_;
  Debuginfod debuginfod_;
  std::mutex mutex_;
  std::map<Identity, Entry> files_;
  std::shared_ptr<CodeFile> vdso_;
};

}  // namespace profd
