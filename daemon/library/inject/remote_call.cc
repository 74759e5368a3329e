#include "daemon/library/inject/remote_call.h"

#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <cstring>
#include <string>

#include "common/error.h"
#include "unwind/walk.h"

namespace profd {
namespace {

// Pushes data onto another process's stack.
class RemoteStack {
 public:
  RemoteStack(const RemoteProcess& process, uint64_t top) : process_(process), top_(top) {}

  uint64_t Push(std::span<const std::byte> bytes, uint64_t alignment) {
    top_ = (top_ - bytes.size()) & -alignment;
    if (!process_.Write(top_, bytes)) ThrowErrno("cannot write to its stack");
    return top_;
  }
  template <typename T>
  uint64_t PushValue(const T& value, uint64_t alignment) {
    return Push(std::as_bytes(std::span(&value, 1)), alignment);
  }

 private:
  const RemoteProcess& process_;
  uint64_t top_;
};

// An XSAVE area with the marks that the kernel puts on one in a signal frame.
std::vector<std::byte> AsSignalState(std::vector<std::byte> area) {
  constexpr size_t kMarksOffset = 464;
  constexpr size_t kHeaderOffset = 512;
  uint64_t in_use = 0;
  std::memcpy(&in_use, &area.at(kHeaderOffset), sizeof(in_use));
  // The kernel rejects room for a feature that the process has not asked for.
  uint32_t size = kHeaderOffset + 64;
  for (unsigned feature = 2; feature < 64; ++feature) {
    unsigned bytes = 0;
    unsigned offset = 0;
    unsigned unused = 0;
    if ((in_use >> feature & 1) != 0)
      __get_cpuid_count(13, feature, &bytes, &offset, &unused, &unused);
    size = std::max(size, offset + bytes);
  }
  const uint32_t end_mark = FP_XSTATE_MAGIC2;
  const _fpx_sw_bytes marks{.magic1 = FP_XSTATE_MAGIC1,
                            .extended_size = static_cast<uint32_t>(size + sizeof(end_mark)),
                            .xstate_bv = in_use | 3,
                            .xstate_size = size};
  area.resize(marks.extended_size);
  std::memcpy(&area[kMarksOffset], &marks, sizeof(marks));
  std::memcpy(&area[size], &end_mark, sizeof(end_mark));
  return area;
}

ucontext_t AsSignalContext(const ThreadContext& context, uint64_t extended_state) {
  const user_regs_struct r = RewindCall(context.registers);
  const std::array<uint64_t, REG_CSGSFS + 1> registers = {r.r8,
                                                          r.r9,
                                                          r.r10,
                                                          r.r11,
                                                          r.r12,
                                                          r.r13,
                                                          r.r14,
                                                          r.r15,
                                                          r.rdi,
                                                          r.rsi,
                                                          r.rbp,
                                                          r.rbx,
                                                          r.rdx,
                                                          r.rax,
                                                          r.rcx,
                                                          r.rsp,
                                                          r.rip,
                                                          r.eflags,
                                                          r.cs | r.ss << 48};
  ucontext_t frame{};
  // Invalid flags leave the thread's signal stack as it is.
  frame.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
  std::ranges::copy(registers, frame.uc_mcontext.gregs);
  frame.uc_mcontext.fpregs = std::bit_cast<fpregset_t>(extended_state);
  std::memcpy(&frame.uc_sigmask, &context.blocked_signals, sizeof(context.blocked_signals));
  return frame;
}

// Runs until the thread enters the rt_sigreturn that would restore the context at `frame`.
int64_t RunToReturn(Tracee& thread, uint64_t frame) {
  int64_t result = 0;
  for (;;) {
    const bool entering = thread.RunToSystemCall();
    const user_regs_struct registers = thread.Registers();
    if (!entering) result = static_cast<int64_t>(registers.rax);
    if (entering && registers.orig_rax == SYS_rt_sigreturn && registers.rsp == frame) return result;
  }
}

std::string ReadCode(const RemoteProcess& process, uint64_t address, size_t size) {
  std::string code(size, '\0');
  process.Read(address, std::as_writable_bytes(std::span(code)));
  return code;
}

}  // namespace

LibcCode FindLibcCode(const RemoteProcess& process, uint64_t base, const MemoryArea& code) {
  using namespace std::string_view_literals;
  constexpr size_t kMaxCodeBytes = size_t{8} << 20;
  constexpr auto kSigreturn = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"sv;  // mov $15,%rax; syscall
  constexpr auto kLoadOffset = "\x48\x8b\x05"sv;                         // mov X(%rip),%rax
  LibcCode libc{.dlopen = process.FindSymbol(base, "dlopen"),
                .memfd_create = process.FindSymbol(base, "memfd_create"),
                .close = process.FindSymbol(base, "close")};
  const size_t sigreturn =
      ReadCode(process, code.start, std::min(code.end - code.start, kMaxCodeBytes))
          .find(kSigreturn);
  const uint64_t errno_location = process.FindSymbol(base, "__errno_location");
  const size_t load = ReadCode(process, errno_location, 16).find(kLoadOffset);
  if (libc.dlopen == 0 || libc.memfd_create == 0 || libc.close == 0 ||
      sigreturn == std::string::npos || load == std::string::npos) {
    throw Error("its C library is not glibc 2.34 or later");
  }
  libc.sigreturn = code.start + sigreturn;
  const uint64_t operand = errno_location + load + kLoadOffset.size();
  const uint64_t slot = operand + sizeof(int32_t) + process.Read<int32_t>(operand).value_or(0);
  libc.errno_offset = process.Read<int64_t>(slot).value_or(0);
  return libc;
}

int64_t CallRemotely(const RemoteProcess& process, Tracee& thread, const LibcCode& libc,
                     uint64_t function, std::string_view text, uint64_t number) {
  constexpr uint64_t kDirectionFlag = 1 << 10;
  constexpr uint64_t kFaults = 1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1) | 1 << (SIGSYS - 1);
  const ThreadContext before = thread.Context();
  const uint64_t errno_address = before.registers.fs_base + libc.errno_offset;
  const std::optional<int> saved_errno = process.Read<int>(errno_address);

  RemoteStack stack(process, before.registers.rsp - UNWIND_RED_ZONE);
  const std::string terminated = std::string(text) + '\0';
  const uint64_t text_address = stack.Push(std::as_bytes(std::span(terminated)), 1);
  const uint64_t extended = stack.Push(AsSignalState(before.extended), 64);
  const uint64_t frame = stack.PushValue(AsSignalContext(before, extended), 16);

  user_regs_struct call = before.registers;
  call.rsp = stack.PushValue(libc.sigreturn, 8);
  call.rip = function;
  call.rdi = text.empty() ? number : text_address;
  call.rsi = number;
  call.orig_rax = -1ULL;
  call.eflags &= ~kDirectionFlag;
  thread.SetRegisters(call);
  // A handler that ran now would fail to interrupt the call that the thread is waiting in.
  thread.BlockSignals(before.blocked_signals | ~kFaults);
  const int64_t result = RunToReturn(thread, frame);

  // rt_sigreturn would make a sleep forget how much of it is left, so it is skipped.
  if (saved_errno) process.WriteValue(errno_address, *saved_errno);
  thread.SetContext({RewindCall(before.registers), before.extended, before.blocked_signals});
  thread.RunToInterrupt();
  thread.SetRegisters(before.registers);
  return result;
}

}  // namespace profd
