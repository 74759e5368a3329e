#include "daemon/base/peer.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

#include <array>
#include <future>

#include "common/error.h"
#include "common/io.h"
#include "daemon/base/proc.h"

namespace profd {
namespace {

// Returns Yama's ptrace_scope. At 1 users may trace only their descendants, and above 1 nothing.
int PtraceScope() {
  return std::stoi(TryReadFile("/proc/sys/kernel/yama/ptrace_scope").value_or("0"));
}

bool DescendsFrom(pid_t pid, pid_t ancestor) {
  while (pid > 0 && pid != ancestor) pid = std::stoi("0" + StatusField(pid, "PPid"));
  return pid > 0;
}

// Lets the kernel decide: a thread takes on the peer's credentials and reads a file that only a
// tracer may read. These system calls affect only the calling thread.
bool PassesPtraceCheck(const Peer& peer, pid_t thread) {
  const auto check = [&] {
    setfsgid(peer.gid);
    // The effective ID must change too, because the owner of a user namespace has all capabilities
    // in it.
    const bool switched = syscall(SYS_setresuid, -1, peer.uid, -1) == 0;
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    const bool is_peer = switched && static_cast<gid_t>(setfsgid(-1)) == peer.gid &&
                         syscall(SYS_capset, &header, none.data()) == 0;
    return is_peer && !ReadExecutablePath(thread).empty();
  };
  return std::async(std::launch::async, check).get();
}

}  // namespace

HeldProcess::HeldProcess(pid_t pid)
    : pid_(pid), pidfd_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))) {}

bool HeldProcess::IsAlive() const {
  pollfd exit{.fd = pidfd_.get(), .events = POLLIN};
  return pidfd_ && poll(&exit, 1, 0) == 0;
}

std::vector<pid_t> PidsOf(std::span<const HeldProcess> processes) {
  std::vector<pid_t> pids;
  pids.reserve(processes.size());
  for (const HeldProcess& process : processes) pids.push_back(process.pid());
  return pids;
}

bool MayTraceUnrelated(const Peer& peer) { return peer.is_root() || PtraceScope() == 0; }

bool MayTrace(const Peer& peer, pid_t pid) {
  if (peer.is_root()) return true;
  const int scope = PtraceScope();
  if (scope > 1 || (scope == 1 && !DescendsFrom(pid, peer.pid))) return false;
  return PassesPtraceCheck(peer, LiveThread(pid));
}

HeldProcess ResolveProcess(const Peer& peer, pid_t pid) {
  if (peer.pid_namespace == 0) {
    throw Error("profd cannot see your PID namespace; run it in yours, or in one above it");
  }
  HeldProcess process(TranslatePid(peer.pid, pid));
  const pid_t ours = process.pid();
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
  if (!MayTrace(peer, ours)) {
    throw Error(
        fmt::format("permission denied: you could not ptrace process {}; run profctl as "
                    "root, or start the program with `profctl run`",
                    pid));
  }
  return process;
}

}  // namespace profd
