#pragma once

#include <sys/types.h>

#include <cstdint>

namespace profd {

// Who is asking, by the credentials of their connection.
struct Peer {
  pid_t pid = 0;
  uid_t uid = 0;
  uint64_t pid_namespace = 0;
};

// Our ID for a process that the peer names. Throws an Error if it cannot be profiled.
pid_t ResolveProcess(const Peer& peer, pid_t pid);

}  // namespace profd
