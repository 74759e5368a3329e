#include "daemon/peer.h"

#include <fmt/core.h>
#include <unistd.h>

#include "common/error.h"
#include "daemon/proc.h"

namespace profd {

pid_t ResolveProcess(const Peer& peer, pid_t pid) {
  if (peer.pid_namespace == 0) {
    throw Error("profd cannot see your PID namespace; run it in yours, or in one above it");
  }
  const pid_t ours = TranslatePid(peer.pid, pid);
  const std::string leader = StatusField(ours, "Tgid");
  if (leader.empty()) {
    throw Error(fmt::format("no process has PID {}; find the right one with `ps` or `pidof`", pid));
  }
  if (leader != std::to_string(ours)) {
    throw Error(fmt::format("{} is a thread; give its process's PID, {}", pid, leader));
  }
  if (ours == getpid()) throw Error("profd cannot profile itself; use a second daemon for that");
  if (LiveThread(ours) == 0) {
    throw Error(fmt::format(
        "process {} has exited or is a kernel thread; give the PID of a running program", pid));
  }
  return ours;
}

}  // namespace profd
