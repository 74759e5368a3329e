#include "daemon/recording/membership.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include "common/error.h"
#include "daemon/base/cgroups.h"
#include "daemon/base/proc.h"

namespace profd {

Membership::Membership(Scope scope, const Peer& owner) : scope_(std::move(scope)), owner_(owner) {
  if (scope_.kind == Scope::Kind::kAll && !owner.is_root()) {
    throw Error("permission denied: only root may use --all; use sudo, or --name for your own");
  }
  if (is_open() && !MayTraceUnrelated(owner)) {
    throw Error(
        "permission denied: kernel.yama.ptrace_scope lets you trace only what you start; use "
        "`profctl run`, or sudo");
  }
  if (scope_.kind == Scope::Kind::kName) {
    name_ = std::make_unique<RE2>(scope_.value, RE2::Quiet);
    if (!name_->ok()) throw UsageError("--name is not a regular expression: " + name_->error());
  }
  if (scope_.kind == Scope::Kind::kCgroup) cgroup_path_ = FindCgroup(scope_.value);
  if (scope_.kind == Scope::Kind::kUnit) cgroup_path_ = FindUnitCgroup(scope_.value);
  if (!cgroup_path_.empty() && !ReopenCgroup()) ThrowErrno("cannot open " + cgroup_path_);
}

Membership::~Membership() = default;

std::string Membership::Describe() const {
  if (scope_.kind == Scope::Kind::kAll) return "--all";
  if (scope_.kind == Scope::Kind::kName) return "--name " + scope_.value;
  return (scope_.kind == Scope::Kind::kUnit ? "--unit " : "--cgroup ") + scope_.value;
}

uint32_t Membership::KernelFlags() const {
  uint32_t flags = owner_.is_root() ? 0 : RECORDING_UNPRIVILEGED;
  if (is_open()) flags |= RECORDING_FOLLOWS_CHILDREN | RECORDING_ADOPTS_AT_EXEC;
  // Only an exec changes a name, and only at an exec can the programs judge a user's rights.
  if (is_open() && !name_ && owner_.is_root()) flags |= RECORDING_ADOPTS_ANY;
  if (cgroup_) flags |= RECORDING_IN_CGROUP;
  return flags;
}

bool Membership::Admits(const std::string& executable) const {
  return !name_ || (!executable.empty() &&
                    RE2::PartialMatch(executable.substr(executable.rfind('/') + 1), *name_));
}

std::vector<HeldProcess> Membership::Present() const {
  std::vector<HeldProcess> members;
  for (const pid_t pid : cgroup_ ? ProcessesIn(cgroup_path_) : ListProcesses()) {
    HeldProcess process(pid);
    const std::string executable = ReadExecutablePath(LiveThread(pid));
    if (!executable.empty() && Admits(executable) && MayTrace(owner_, pid)) {
      members.push_back(std::move(process));
    }
  }
  return members;
}

bool Membership::HasNewCgroup() const {
  struct stat status {};
  return !cgroup_path_.empty() && stat(cgroup_path_.c_str(), &status) == 0 &&
         status.st_ino != cgroup_inode_;
}

bool Membership::ReopenCgroup() {
  if (!HasNewCgroup()) return false;
  struct stat status {};
  UniqueFd now(open(cgroup_path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (fstat(now.get(), &status) != 0) return false;
  cgroup_inode_ = status.st_ino;
  cgroup_ = std::move(now);
  return true;
}

}  // namespace profd
