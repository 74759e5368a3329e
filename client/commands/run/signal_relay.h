#pragma once

#include <sys/types.h>

#include <csignal>

namespace profd {

// While this object exists, signals that would end this process are forwarded to a child instead.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() { Restore(); }

  // Restores the signal mask and dispositions that this process started with. The child calls this
  // before exec.
  void Restore() const;

  // Returns when the child has ended, without reaping it.
  void RelayUntilExit(pid_t child) const;

 private:
  sigset_t relayed_{};
  sigset_t original_mask_{};
  sighandler_t original_child_handler_;
};

// If the wait status is a signal, ends this process by the same signal. Otherwise returns the exit
// code.
int ImitateExit(int wait_status);

}  // namespace profd
