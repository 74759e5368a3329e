#pragma once

#include <sys/types.h>

#include <memory>
#include <utility>
#include <vector>

#include "common/unique_fd.h"
#include "daemon/base/proc.h"

namespace profd {

using ReportsByProcess = std::vector<std::pair<pid_t, MappingReport>>;

// The kernel's reports of mapped code, as they come. MappingWatch sorts them. Thread-safe.
class MappingSource {
 public:
  virtual ~MappingSource() = default;

  // Covers the threads there are, up to a limit, and those that they start.
  virtual void Watch(pid_t pid, bool with_children) = 0;
  // Undoes one Watch, for the threads and children that have inherited it too.
  virtual void Unwatch(pid_t /*pid*/) {}
  // Covers a cgroup, or without one the whole machine, in place of all that was covered.
  virtual void WatchScope(const UniqueFd& cgroup) = 0;
  // Appends the reports since the last call, in no order. False if some were lost.
  virtual bool Read(ReportsByProcess& reports) = 0;
};

// The real one, which reads a perf ring for each CPU.
std::unique_ptr<MappingSource> NewPerfMappingSource();

}  // namespace profd
