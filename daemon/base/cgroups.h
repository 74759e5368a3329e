#pragma once

// The cgroup v2 tree, wherever it is mounted.

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "common/unique_fd.h"

namespace profd {

using Labels = std::map<std::string, std::string>;

// Takes a directory, or a path from the tree's root. Throws if it is no cgroup.
std::string FindCgroup(const std::string& path);
// Throws if the unit has no cgroup, which it has only while it runs.
std::string FindUnitCgroup(std::string unit);
// Includes the processes of the cgroups below it.
std::vector<pid_t> ProcessesIn(const std::string& directory);

// Returns the label `cgroup`, and also `unit` and `container` if the path shows them.
Labels LabelsOfCgroupPath(const std::string& path);
Labels LabelsOfProcess(pid_t pid);

// Looks up labels by cgroup ID, which still works after the process has exited. Thread-safe.
class CgroupLabels {
 public:
  CgroupLabels();
  Labels Of(uint64_t id);

 private:
  const UniqueFd root_;
  std::mutex mutex_;
  std::map<uint64_t, Labels> known_;
};

}  // namespace profd
