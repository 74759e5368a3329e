#include "processor/daemon/interrupted_call.h"

#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include "processor/arm64/daemon/failed_call.h"
#include "processor/common/machine.h"

// Before the stop, the kernel has forgotten the call's number and, if the call can restart, moved
// back to its instruction. What else it will do is in its own variables: fail the call if a handler
// runs, or change it to restart_syscall. Those are lost once the thread runs other code, and no
// tracer can set them. So we have the thread make the call again, and interrupt that.

namespace profd::processor {
namespace {

bool IsSystemCallAt(const RemoteProcess& process, uint64_t address) {
  constexpr uint32_t kSvc = 0xd4000001;
  return process.Read<uint32_t>(address) == kSvc;
}

int64_t NumberInRegister(const ThreadRegisters& registers) {
  return static_cast<int32_t>(registers.general.regs[8]);
}

// Whether the kernel may resume it by restart_syscall, which knows how much time is left.
bool IsAtTimedSleep(const Tracee& thread) {
  const ThreadRegisters registers = thread.Registers();
  const int64_t number = InterruptedCall(thread.process(), registers);
  return number == SYS_nanosleep || number == SYS_clock_nanosleep ||
         (number == SYS_futex && SystemCallArgument(registers, 3) != 0);
}

void InterruptAgain(Tracee& thread) {
  constexpr int64_t kRestartUnlessHandled = -514;
  thread.RunThroughSystemCall();
  // At the exit from a call, the kernel has not yet looked at the result.
  if (ThreadRegisters registers = thread.Registers(); SystemCallResult(registers) == -EINTR) {
    registers.general.regs[0] = kRestartUnlessHandled;
    thread.SetRegisters(registers);
  }
  thread.RunToInterrupt();
}

}  // namespace

int64_t InterruptedCall(const RemoteProcess& process, const ThreadRegisters& registers) {
  return IsSystemCallAt(process, registers.general.pc) ? NumberInRegister(registers) : -1;
}

ThreadRegisters RecallFailedCall(Tracee& thread, const ThreadStatus& before) {
  const ThreadRegisters registers = thread.Registers();
  const int64_t number = NumberInRegister(registers);
  if (SystemCallResult(registers) != -EINTR ||
      !IsSystemCallAt(thread.process(), registers.general.pc - PROFD_INSTRUCTION_ALIGNMENT)) {
    return registers;
  }
  const std::optional<uint64_t> argument = ArgumentOfCallFailedByStop(thread, number, before);
  if (!argument) return registers;
  ThreadRegisters recalled = registers;
  recalled.system_call = static_cast<int32_t>(number);
  recalled.first_argument = *argument;
  return recalled;
}

void SecureRestart(Tracee& thread, bool repaired) {
  if (repaired) return InterruptAgain(thread);
  // A restart shows restart_syscall in x8. It takes two rounds if the call had not begun.
  for (int round = 0; round < 2 && IsAtTimedSleep(thread); ++round) InterruptAgain(thread);
}

void RestoreInPlaceOfSigreturn(Tracee& thread, const ThreadContext& before) {
  // x7 cannot be written while a call is entered, so this one is put off. The thread still makes it
  // if we are killed now.
  ThreadRegisters put_off = thread.Registers();
  put_off.general.pc -= PROFD_INSTRUCTION_ALIGNMENT;
  put_off.system_call = -1;
  thread.SetRegisters(put_off);
  thread.RunToInterrupt();
  thread.SetContext(before);

  // A signal that came meanwhile must interrupt the wait, and not be handled before it.
  std::array<uint64_t, 6> arguments{};
  std::copy_n(std::begin(before.registers.general.regs), arguments.size(), arguments.begin());
  if (IsWait(InterruptedCall(thread.process(), before.registers), arguments))
    InterruptAgain(thread);
}

}  // namespace profd::processor
