#include "daemon/library/inject/tracee.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <bit>
#include <sstream>
#include <thread>

#include "common/clock.h"
#include "common/error.h"
#include "common/io.h"
#include "daemon/proc.h"

namespace profd {
namespace {

// The kernel's own results for a call that a signal has interrupted.
constexpr int64_t kRestartAlways = -512;
constexpr int64_t kRestartUnlessHandled = -514;
constexpr int64_t kRestartFromBlock = -516;

constexpr int kSystemCallStop = SIGTRAP | 0x80;

// Calls that wait having done nothing yet. An interrupted write, say, would come back short.
bool IsWait(int64_t number) {
  // clang-format off
  static constexpr std::array kWaits = {
      SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_accept, SYS_accept4,
      SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6,
      SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_io_getevents, SYS_io_uring_enter,
      SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_futex, SYS_wait4, SYS_waitid,
      SYS_pause, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
      SYS_msgrcv, SYS_mq_timedreceive, SYS_semop, SYS_semtimedop, SYS_flock, SYS_fcntl};
  // clang-format on
  return std::ranges::find(kWaits, number) != kWaits.end();
}

void* AsArgument(uintptr_t value) { return std::bit_cast<void*>(value); }

}  // namespace

bool CanBeInterrupted(pid_t tid) {
  const std::string call = TryReadFile(ProcPath(tid, "syscall")).value_or("");
  std::istringstream words(call);
  int64_t number = -1;
  std::array<uint64_t, 4> arguments{};
  words >> number >> std::hex >> arguments[0] >> arguments[1] >> arguments[2] >> arguments[3];
  const uint64_t flags = number == SYS_recvfrom  ? arguments[3]
                         : number == SYS_recvmsg ? arguments[2]
                                                 : 0;
  return words ? IsWait(number) && (flags & MSG_WAITALL) == 0 : call.starts_with("running");
}

bool WasWaiting(const user_regs_struct& registers) {
  const auto result = static_cast<int64_t>(registers.rax);
  return IsWait(static_cast<int64_t>(registers.orig_rax)) && result <= kRestartAlways &&
         result >= kRestartFromBlock;
}

user_regs_struct RewindCall(user_regs_struct registers) {
  constexpr int kInstructionBytes = 2;
  const auto result = static_cast<int64_t>(registers.rax);
  if (static_cast<int64_t>(registers.orig_rax) >= 0 && result <= kRestartAlways &&
      result >= kRestartFromBlock) {
    registers.rax = registers.orig_rax;
    registers.rip -= kInstructionBytes;
  }
  registers.orig_rax = -1ULL;
  return registers;
}

Tracee::Tracee(pid_t tid, int64_t deadline_ns) : tid_(tid), deadline_ns_(deadline_ns) {
  Request(PTRACE_SEIZE, nullptr, AsArgument(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC));
  Request(PTRACE_INTERRUPT, nullptr, nullptr);
  bool signalled = false;
  for (int status = AwaitStop(); status >> 16 != PTRACE_EVENT_STOP; status = AwaitStop()) {
    signalled = true;
    Request(PTRACE_INTERRUPT, nullptr, nullptr);
    Request(PTRACE_CONT, nullptr, AsArgument(WSTOPSIG(status)));
  }
  // epoll_wait and a few others fail on any stop. The program is to see only its own signals.
  user_regs_struct registers = Registers();
  if (!signalled && IsWait(static_cast<int64_t>(registers.orig_rax)) &&
      static_cast<int64_t>(registers.rax) == -EINTR) {
    registers.rax = kRestartUnlessHandled;
    SetRegisters(registers);
  }
}

// This fails if the thread is running. The kernel then lets it go when the calling thread ends.
Tracee::~Tracee() { ptrace(PTRACE_DETACH, tid_, nullptr, nullptr); }

user_regs_struct Tracee::Registers() const {
  user_regs_struct registers{};
  Request(PTRACE_GETREGS, nullptr, &registers);
  return registers;
}

void Tracee::SetRegisters(user_regs_struct registers) {
  Request(PTRACE_SETREGS, nullptr, &registers);
}

ThreadContext Tracee::Context() const {
  ThreadContext context{.registers = Registers(), .extended = std::vector<std::byte>(32768)};
  iovec area{context.extended.data(), context.extended.size()};
  Request(PTRACE_GETREGSET, AsArgument(NT_X86_XSTATE), &area);
  context.extended.resize(area.iov_len);
  Request(PTRACE_GETSIGMASK, AsArgument(sizeof(uint64_t)), &context.blocked_signals);
  return context;
}

void Tracee::SetContext(ThreadContext context) {
  iovec area{context.extended.data(), context.extended.size()};
  Request(PTRACE_SETREGSET, AsArgument(NT_X86_XSTATE), &area);
  BlockSignals(context.blocked_signals);
  SetRegisters(context.registers);
}

void Tracee::BlockSignals(uint64_t signals) {
  Request(PTRACE_SETSIGMASK, AsArgument(sizeof(signals)), &signals);
}

bool Tracee::RunToSystemCall() {
  for (int signal = 0;;) {
    Request(PTRACE_SYSCALL, nullptr, AsArgument(signal));
    const int status = AwaitStop();
    if (WSTOPSIG(status) == kSystemCallStop) break;
    signal = status >> 16 == 0 ? WSTOPSIG(status) : 0;
  }
  __ptrace_syscall_info info{};
  Request(PTRACE_GET_SYSCALL_INFO, AsArgument(sizeof(info)), &info);
  return info.op == PTRACE_SYSCALL_INFO_ENTRY;
}

void Tracee::RunToInterrupt() {
  for (int signal = 0;;) {
    Request(PTRACE_INTERRUPT, nullptr, nullptr);
    Request(PTRACE_CONT, nullptr, AsArgument(signal));
    const int status = AwaitStop();
    if (status >> 16 == PTRACE_EVENT_STOP) return;
    signal = WSTOPSIG(status);
  }
}

int Tracee::AwaitStop() {
  // Most stops come within microseconds.
  constexpr int kEagerTries = 100;
  for (int tries = 0;; ++tries) {
    int status = 0;
    const pid_t changed = waitpid(tid_, &status, __WALL | WNOHANG);
    // The new program may be privileged, and is none of our business.
    if (status >> 16 == PTRACE_EVENT_EXEC) throw Error("it has started another program");
    if (changed > 0 && WIFSTOPPED(status)) return status;
    if (changed != 0) throw Error(fmt::format("thread {} ended", tid_));
    if (Now() > deadline_ns_) throw Error(fmt::format("thread {} did not respond in time", tid_));
    if (tries > kEagerTries) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

void Tracee::Request(int request, void* address, void* data) const {
  if (ptrace(static_cast<__ptrace_request>(request), tid_, address, data) < 0) {
    ThrowErrno(fmt::format("cannot trace thread {}", tid_));
  }
}

}  // namespace profd
