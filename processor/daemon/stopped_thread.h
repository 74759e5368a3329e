#pragma once

// The registers of a thread under ptrace. The processor's ThreadRegisters is a plain value with the
// general registers, the thread pointer, and the number of any system call under way. Its
// kLosesFirstArgument says that a call's result takes the register of that argument.

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "processor/select.h"

#include PROCESSOR_HEADER(daemon, thread_registers.h)

namespace profd::processor {

// These return false, and set errno, on failure. The extended state is all the other registers.
bool ReadRegisters(pid_t tid, ThreadRegisters& registers);
bool WriteRegisters(pid_t tid, ThreadRegisters registers);
bool ReadExtendedState(pid_t tid, std::vector<std::byte>& state);
bool WriteExtendedState(pid_t tid, std::vector<std::byte> state);

// A thread with one cannot be made to return to code that did not call it. It need not be stopped.
bool HasShadowStack(pid_t tid);
// Names any state of a stopped thread that the functions here and a signal frame would not restore.
std::string_view UnsavableState(pid_t tid);

uint64_t ProgramCounter(const ThreadRegisters& registers);
uint64_t StackPointer(const ThreadRegisters& registers);
uint64_t ThreadPointer(const ThreadRegisters& registers);
// The registers that a function must preserve for its caller.
std::vector<uint64_t> PreservedRegisters(const ThreadRegisters& registers);

// Negative outside a system call. See also interrupted_call.h.
int64_t SystemCallNumber(const ThreadRegisters& registers);
int64_t SystemCallResult(const ThreadRegisters& registers);
uint64_t SystemCallArgument(const ThreadRegisters& registers, size_t index);
void SetSystemCallArgument(ThreadRegisters& registers, size_t index, uint64_t value);

// Keeps the kernel from restarting the system call that a stop has interrupted.
void AbandonSystemCall(ThreadRegisters& registers);
// Makes a call that has failed with EINTR start again, unless a signal handler runs first. Needs
// RecallFailedCall before it, and SecureRestart after the registers are written.
void RestartUnlessHandled(ThreadRegisters& registers);
// The registers with which an interrupted call starts again without the kernel's help.
ThreadRegisters RewindCall(ThreadRegisters registers);

// These leave SP and the return address alone. `code` makes the system call and returns.
void PrepareSystemCall(ThreadRegisters& registers, uint64_t code, int64_t number,
                       const std::array<uint64_t, 6>& arguments);
void PrepareCall(ThreadRegisters& registers, uint64_t function, uint64_t argument);

}  // namespace profd::processor
