#include "daemon/sources/library/inject/remote_call.h"

#include <cpuid.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <cstring>
#include <optional>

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
void RunToReturn(Tracee& thread, uint64_t frame) {
  for (;;) {
    const bool entering = thread.RunToSystemCall();
    const user_regs_struct registers = thread.Registers();
    if (entering && registers.orig_rax == SYS_rt_sigreturn && registers.rsp == frame) return;
  }
}

// Leaves the thread just after the call. Returns the address, or the negated errno.
int64_t MapScratch(Tracee& thread, user_regs_struct call, const ThreadContext& before,
                   const Glibc& glibc, size_t bytes) {
  constexpr uint64_t kFaults = 1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1) | 1 << (SIGSYS - 1);
  call.rip = glibc.system_call;
  call.rax = SYS_mmap;
  call.rdi = 0;
  call.rsi = bytes;
  call.rdx = PROT_READ | PROT_EXEC;
  call.r10 = MAP_PRIVATE | MAP_ANONYMOUS;
  call.r8 = -1ULL;
  call.r9 = 0;
  thread.SetRegisters(call);
  // A handler that ran now would fail to interrupt the call that the thread is waiting in.
  thread.BlockSignals(before.blocked_signals | ~kFaults);
  while (thread.RunToSystemCall() || thread.Registers().orig_rax != SYS_mmap) {
  }
  return static_cast<int64_t>(thread.Registers().rax);
}

// Restores the thread without rt_sigreturn, which would make an interrupted sleep lose its
// remaining time.
void Restore(Tracee& thread, uint64_t frame, const ThreadContext& before) {
  RunToReturn(thread, frame);
  thread.SetContext({RewindCall(before.registers), before.extended, before.blocked_signals});
  thread.RunToInterrupt();
  thread.SetRegisters(before.registers);
}

}  // namespace

injection::Request RunLoader(const RemoteProcess& process, Tracee& thread, const Glibc& glibc,
                             const LibraryImage& image, injection::Request request) {
  using injection::Outcome;
  using injection::Request;
  constexpr uint64_t kDirectionFlag = 1 << 10;
  const ThreadContext before = thread.Context();
  request.outcome = Outcome::kPending;
  RemoteStack stack(process, before.registers.rsp - UNWIND_RED_ZONE - kRepairBytes);
  const uint64_t request_address = stack.PushValue(request, alignof(Request));
  const uint64_t extended = stack.Push(AsSignalState(before.extended), 64);
  const uint64_t frame = stack.PushValue(AsSignalContext(before, extended), 16);
  user_regs_struct call = before.registers;
  call.rsp = stack.PushValue(glibc.sigreturn, 8);
  call.orig_rax = -1ULL;
  call.eflags &= ~kDirectionFlag;

  const int64_t scratch = MapScratch(thread, call, before, glibc, image.bytes.size());
  if (scratch < 0) {
    Restore(thread, frame, before);
    ThrowErrno("it cannot map the library's loader", static_cast<int>(-scratch));
  }
  request.scratch = scratch;
  request.scratch_bytes = image.bytes.size();
  request.system_call = glibc.system_call;
  request.file = scratch + image.file_offset;
  request.file_bytes = image.bytes.size() - image.file_offset;
  if (!process.Write(scratch, std::as_bytes(std::span(image.bytes))) ||
      !process.WriteValue(request_address, request)) {
    call.rip = glibc.system_call;
    call.rax = SYS_munmap;
    call.rdi = scratch;
    call.rsi = request.scratch_bytes;
    thread.SetRegisters(call);
    Restore(thread, frame, before);
    throw Error("the kernel does not let profd write code into it");
  }

  call.rip = scratch + image.entry;
  call.rdi = request_address;
  thread.SetRegisters(call);
  std::optional<Request> answer;
  thread.RunUntil([&] {
    answer = process.Read<Request>(request_address);
    return !answer || answer->scratch != request.scratch || answer->outcome != Outcome::kPending;
  });
  // The loader waits for us only briefly. If we are late, the thread restores itself, and the
  // request may have been overwritten since.
  if (!answer || answer->scratch != request.scratch || answer->outcome > Outcome::kNotMapped) {
    answer = request;
    // If the library did load, the next attempt will find it.
    answer->outcome = Outcome::kLinkerBusy;
  }
  user_regs_struct now = thread.Registers();
  if (now.rip - scratch >= request.scratch_bytes) return *answer;
  if (now.orig_rax == SYS_ppoll) {
    now.orig_rax = -1ULL;
    thread.SetRegisters(now);
  }
  Restore(thread, frame, before);
  return *answer;
}

}  // namespace profd
