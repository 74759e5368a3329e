#pragma once

// Who may do what. Root may do anything; anyone else may profile only what they could ptrace.

#include <sys/types.h>

#include <cstdint>

#include "common/credentials.h"
#include "common/unique_fd.h"

namespace profd {

// Who is asking, by the credentials of their connection.
struct Peer {
  pid_t pid = 0;
  uid_t uid = 0;
  gid_t gid = 0;
  uint64_t pid_namespace = 0;
  std::vector<gid_t> groups;

  bool is_root() const { return uid == 0; }
  // Whose rights their recordings open files with.
  Credentials reader() const { return is_root() ? Credentials() : Credentials{uid, gid, groups}; }
};

// A process that no other can be taken for, though its PID be reused.
class HeldProcess {
 public:
  explicit HeldProcess(pid_t pid);

  pid_t pid() const { return pid_; }
  // If so, all that was learnt by its PID since it was held was about this process.
  bool IsAlive() const;

 private:
  pid_t pid_;
  UniqueFd pidfd_;
};

// The process that the peer knows by that PID. Throws an Error if they cannot profile it.
HeldProcess ResolveProcess(const Peer& peer, pid_t pid);

bool MayTrace(const Peer& peer, pid_t pid);
// Whether the kernel lets users trace processes that they did not start.
bool MayTraceUnrelated(const Peer& peer);

}  // namespace profd
