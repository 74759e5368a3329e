#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <vector>

namespace profd {

struct ThreadContext {
  user_regs_struct registers{};
  std::vector<std::byte> extended;  // The XSAVE area.
  uint64_t blocked_signals = 0;
};

// Whether the thread runs, or sleeps in a system call that can be resumed as if nothing had been.
bool CanBeInterrupted(pid_t tid);
// Whether these registers are those of such a sleep.
bool WasWaiting(const user_regs_struct& registers);
// The registers with which the interrupted call starts again without the kernel's help.
user_regs_struct RewindCall(user_regs_struct registers);

// One thread under ptrace, stopped on construction and let go on destruction. Use it from one
// thread only. Throws an Error if it is refused, or if the thread ends or does not stop in time.
class Tracee {
 public:
  Tracee(pid_t tid, int64_t deadline_ns);
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee();

  pid_t tid() const { return tid_; }
  user_regs_struct Registers() const;
  void SetRegisters(user_regs_struct registers);
  ThreadContext Context() const;
  void SetContext(ThreadContext context);
  void BlockSignals(uint64_t signals);

  // Runs to the next entry to a system call or exit from one. True at an entry.
  bool RunToSystemCall();
  // Runs to where the kernel would deliver a signal, and so would restart a call.
  void RunToInterrupt();

 private:
  int AwaitStop();
  void Request(int request, void* address, void* data) const;

  pid_t tid_;
  int64_t deadline_ns_;
};

}  // namespace profd
