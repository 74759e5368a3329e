#pragma once

// Who may do what. Root may do anything; anyone else may profile only what they could ptrace.

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <vector>

#include "common/credentials.h"
#include "common/unique_fd.h"

namespace profd {

// The client, as identified by the credentials of its connection.
struct Peer {
  pid_t pid = 0;
  uid_t uid = 0;
  gid_t gid = 0;
  uint64_t pid_namespace = 0;
  std::vector<gid_t> groups;

  bool is_root() const { return uid == 0; }
  // The credentials with which this client's recordings open files.
  Credentials reader() const { return is_root() ? Credentials() : Credentials{uid, gid, groups}; }
};

// A handle on one process, which still identifies it if its PID is reused.
class HeldProcess {
 public:
  explicit HeldProcess(pid_t pid);

  pid_t pid() const { return pid_; }
  // If this is true, everything read by PID since the handle was made was about this process.
  bool IsAlive() const;

 private:
  pid_t pid_;
  UniqueFd pidfd_;
};

std::vector<pid_t> PidsOf(std::span<const HeldProcess> processes);

// Finds the process that has this PID in the peer's namespace. Throws an Error if the peer may not
// profile it.
HeldProcess ResolveProcess(const Peer& peer, pid_t pid);

bool MayTrace(const Peer& peer, pid_t pid);
// Whether the kernel lets users trace processes that they did not start.
bool MayTraceUnrelated(const Peer& peer);

}  // namespace profd
