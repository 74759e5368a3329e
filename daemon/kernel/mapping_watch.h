#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "common/unique_fd.h"
#include "daemon/kernel/shared_pages.h"
#include "daemon/proc.h"

namespace profd {

// The kernel's reports of code being mapped in the watched processes. Unlike /proc, they outlive
// a process and tell when. Some may be missed, so /proc remains the last resort.
class MappingWatch {
 public:
  struct Report {
    int64_t time = 0;
    bool is_exec = false;  // The later reports are of the process's next program.
    MappedCode code;
  };

  // Covers the threads there are, up to a limit, and those that they start.
  void Watch(pid_t pid, bool with_children);

  void Poll();

  // The reports about the process's present program.
  std::vector<Report> Take(pid_t pid);
  // Moves on past an exec that ended at `time`, or drops all reports up to an exit then.
  void PassExec(pid_t pid, int64_t time);
  void Forget(pid_t pid, int64_t time);

 private:
  struct Ring {
    int event = -1;
    SharedPages pages;
  };

  std::vector<UniqueFd> events_;
  std::map<int, Ring> rings_;  // By CPU.
  std::map<pid_t, std::deque<Report>> waiting_;
};

}  // namespace profd
