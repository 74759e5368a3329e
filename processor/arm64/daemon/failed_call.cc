#include "processor/arm64/daemon/failed_call.h"

#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <span>
#include <vector>

#include "common/pages.h"
#include "daemon/base/proc.h"

namespace profd::processor {
namespace {

// The kernel keeps the first argument of a thread's latest call, but shows it only at a stop for a
// call. It takes the kind of stop from the stop's siginfo, which a tracer may change and the thread
// never sees. Setting the call's number would show it too, but recent kernels then overwrite it.
std::optional<uint64_t> LatestFirstArgument(pid_t tid) {
  siginfo_t stop{};
  if (ptrace(PTRACE_GETSIGINFO, tid, nullptr, &stop) != 0) return std::nullopt;
  siginfo_t at_call = stop;
  at_call.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
  __ptrace_syscall_info call{};
  ptrace(PTRACE_SETSIGINFO, tid, nullptr, &at_call);
  ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(call), &call);
  ptrace(PTRACE_SETSIGINFO, tid, nullptr, &stop);
  if (call.op != PTRACE_SYSCALL_INFO_SECCOMP) return std::nullopt;
  return call.seccomp.args[0];
}

// A handler that has just returned leaves a frame with the thread's registers below its SP. An
// older frame matches only if the program has already had this EINTR in this very state.
bool HasFrameOfRegisters(const RemoteProcess& process, const user_regs_struct& registers) {
  const auto saved =
      std::as_bytes(std::span(&registers, 1)).first(offsetof(user_regs_struct, pstate));
  std::vector<std::byte> stack(getauxval(AT_MINSIGSTKSZ));
  // The stack may end above the largest frame's start.
  for (uint64_t end = registers.sp, left = stack.size(); left > 0;) {
    const uint64_t bytes = std::min((end - 1) % PageBytes() + 1, left);
    end -= bytes;
    left -= bytes;
    if (!process.Read(end, std::span(stack).subspan(left, bytes))) break;
  }
  return std::search(stack.begin(), stack.end(), saved.begin(), saved.end()) != stack.end();
}

// Other waits give EINTR only after a handler.
bool FailsOnAnyStop(pid_t tid, int64_t number, uint64_t first_argument) {
  const auto is_descriptor_of = [&](std::string_view kind) {
    const std::string path =
        ProcPath(tid, "fd/" + std::to_string(static_cast<int>(first_argument)));
    std::error_code error;
    return std::filesystem::read_symlink(path, error).string().starts_with(kind);
  };
  switch (number) {
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
      return is_descriptor_of("anon_inode:[eventpoll]");
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
      return is_descriptor_of("socket:");
    // A ring may be named by a registered index, which /proc does not list.
    case SYS_io_uring_enter:
    case SYS_io_getevents:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
      return true;
    default:
      return false;
  }
}

}  // namespace

std::optional<uint64_t> ArgumentOfCallFailedByStop(const Tracee& thread, int64_t number,
                                                   const ThreadStatus& before) {
  const user_regs_struct registers = thread.Registers().general;
  const std::optional<uint64_t> argument = LatestFirstArgument(thread.tid());
  // No handler was running then, and none can begin without the tracer.
  if (before.call == number && before.stack_pointer == registers.sp) {
    return argument.value_or(before.first_argument);
  }
  // The latest call may have been rt_sigreturn. Its argument is whatever the handler left in x0,
  // and its frame cannot be found if it is on a signal stack.
  const bool by_stop = argument && FailsOnAnyStop(thread.tid(), number, *argument) &&
                       !HasFrameOfRegisters(thread.process(), registers);
  return by_stop ? argument : std::nullopt;
}

}  // namespace profd::processor
