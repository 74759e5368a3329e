#include "daemon/sources/library/inject/waits.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "common/clock.h"
#include "common/io.h"
#include "daemon/base/proc.h"
#include "processor/common/system_calls.h"
#include "processor/unwind/rule.h"

namespace profd {
namespace {

bool MayBeWait(int64_t number) {
  // clang-format off
  static constexpr std::array kWaits = {
      SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_accept, SYS_accept4,
      SYS_ppoll, SYS_pselect6, SYS_epoll_pwait, SYS_epoll_pwait2,
      SYS_io_getevents, SYS_io_uring_enter,
      SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_futex, SYS_wait4, SYS_waitid,
      SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
      SYS_msgrcv, SYS_mq_timedreceive, SYS_semop, SYS_semtimedop, SYS_flock, SYS_fcntl};
  // clang-format on
  return std::ranges::find(kWaits, processor::CommonCall(number)) != kWaits.end();
}

// A call whose relative timeout the kernel forgets when the thread is stopped.
struct TimedWait {
  int64_t number;
  size_t argument;
  bool in_milliseconds;  // Otherwise it points to a timespec.

  bool HasTimeout(uint64_t value) const {
    return in_milliseconds ? static_cast<int>(value) > 0 : value != 0;
  }
};

const TimedWait* FindTimedWait(int64_t number) {
  static constexpr std::array<TimedWait, 5> kTimedWaits = {{{SYS_epoll_pwait, 3, true},
                                                            {SYS_epoll_pwait2, 3, false},
                                                            {SYS_rt_sigtimedwait, 2, false},
                                                            {SYS_semtimedop, 3, false},
                                                            {SYS_io_getevents, 4, false}}};
  const auto* found =
      std::ranges::find(kTimedWaits, processor::CommonCall(number), &TimedWait::number);
  return found == kTimedWaits.end() ? nullptr : found;
}

// Reads a field of the thread's scheduler statistics. Returns a negative value if it is absent.
double SchedulerField(const std::string& account, const std::string& name) {
  const size_t line = account.find('\n' + name + ' ');
  return line == std::string::npos ? -1
                                   : std::strtod(&account[account.find(':', line) + 1], nullptr);
}

std::string SchedulerAccount(pid_t tid) { return TryReadFile(ProcPath(tid, "sched")).value_or(""); }

int LastProcessor(pid_t tid) {
  constexpr int kFieldsAfterName = 37;
  const std::string line = TryReadFile(ProcPath(tid, "stat")).value_or("");
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string field;
  for (int count = 0; count < kFieldsAfterName; ++count) fields >> field;
  return static_cast<int>(std::strtol(field.c_str(), nullptr, 10));
}

// Each processor's scheduler has a clock of its own, which a thread can read by running there.
double SchedulerClockMs(int processor) {
  cpu_set_t before;
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(processor, &only);
  if (sched_getaffinity(0, sizeof(before), &before) != 0 ||
      sched_setaffinity(0, sizeof(only), &only) != 0) {
    return -1;
  }
  Now(CLOCK_THREAD_CPUTIME_ID);  // Reading the clock updates the scheduler's statistics.
  const double clock = SchedulerField(SchedulerAccount(gettid()), "se.exec_start");
  sched_setaffinity(0, sizeof(before), &before);
  return clock;
}

}  // namespace

bool IsWait(int64_t number, const std::array<uint64_t, 6>& arguments) {
  const uint64_t flags = number == SYS_recvfrom  ? arguments[3]
                         : number == SYS_recvmsg ? arguments[2]
                                                 : 0;
  return MayBeWait(number) && (flags & MSG_WAITALL) == 0;
}

ThreadStatus ReadThreadStatus(pid_t tid) {
  const std::string call = TryReadFile(ProcPath(tid, "syscall")).value_or("");
  if (call.starts_with("running")) return {ThreadActivity::kRunning};
  std::istringstream words(call);
  int64_t number = -1;
  std::array<uint64_t, 6> arguments{};
  ThreadStatus status;
  words >> number >> std::hex;
  for (uint64_t& argument : arguments) words >> argument;
  words >> status.stack_pointer;
  if (!words || !IsWait(number, arguments)) return status;
  status.call = number;
  status.first_argument = arguments[0];
  const TimedWait* timed = FindTimedWait(number);
  status.activity = timed != nullptr && timed->HasTimeout(arguments[timed->argument])
                        ? ThreadActivity::kTimedWait
                        : ThreadActivity::kWaiting;
  return status;
}

SleepTimer::SleepTimer(pid_t tid) : tid_(tid) {
  if (ReadThreadStatus(tid).activity != ThreadActivity::kTimedWait) return;
  const double now_ms = SchedulerClockMs(LastProcessor(tid));
  const int64_t now_ns = Now();
  const std::string account = SchedulerAccount(tid);
  const double slept_at_ms = SchedulerField(account, "se.exec_start");
  if (slept_at_ms <= 0 || now_ms < slept_at_ms) return;
  switches_ = std::llround(SchedulerField(account, "nr_switches"));
  began_ns_ = now_ns - std::llround((now_ms - slept_at_ms) * kMillisecond);
}

int64_t SleepTimer::Elapsed() const {
  if (switches_ < 0) return 0;
  // Stopping the thread is one context switch. If there were more, it woke in between and is now in
  // a different wait.
  const auto switches = std::llround(SchedulerField(SchedulerAccount(tid_), "nr_switches"));
  return switches == switches_ + 1 ? Now() - began_ns_ : 0;
}

std::optional<ThreadRegisters> RepairWait(const RemoteProcess& process, ThreadRegisters registers,
                                          int64_t elapsed_ns, const MappedCode& libc_code) {
  const int64_t number = processor::SystemCallNumber(registers);
  if (!MayBeWait(number) || processor::SystemCallResult(registers) != -EINTR) return std::nullopt;
  // The program must see EINTR only for its own signals.
  processor::RestartUnlessHandled(registers);
  const TimedWait* timed = FindTimedWait(number);
  // libc's wrappers do not use the timeout's register again. Other code may rely on the kernel
  // preserving it.
  if (timed == nullptr || elapsed_ns == 0 ||
      !libc_code.Contains(processor::ProgramCounter(registers)))
    return registers;
  uint64_t timeout = processor::SystemCallArgument(registers, timed->argument);
  if (!timed->HasTimeout(timeout)) return registers;
  if (timed->in_milliseconds) {
    timeout = std::max<int64_t>(static_cast<int>(timeout) - elapsed_ns / kMillisecond, 0);
  } else if (const auto whole = process.Read<timespec>(timeout);
             whole && whole->tv_sec < INT32_MAX) {
    const int64_t left =
        std::max<int64_t>(whole->tv_sec * kSecond + whole->tv_nsec - elapsed_ns, 0);
    // Only a signal handler would overwrite this copy, and after a handler the call is not
    // restarted.
    const uint64_t copy = processor::StackPointer(registers) - UNWIND_RED_ZONE - kRepairBytes;
    if (process.WriteValue(copy, timespec{left / kSecond, left % kSecond})) timeout = copy;
  }
  processor::SetSystemCallArgument(registers, timed->argument, timeout);
  return registers;
}

}  // namespace profd
