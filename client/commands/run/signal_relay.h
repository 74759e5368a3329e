#pragma once

#include <sys/types.h>

#include <csignal>

namespace profd {

// While it lives, the signals that would end this process are kept for a child instead.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() { Restore(); }

  // Puts back the mask and dispositions that this process started with. For a child, before exec.
  void Restore() const;

  // Returns when the child has ended, and leaves it to be reaped.
  void RelayUntilExit(pid_t child) const;

 private:
  sigset_t relayed_{};
  sigset_t original_mask_{};
  sighandler_t original_child_handler_;
};

// Ends this process by the signal in a wait status, or returns the exit code in it.
int ImitateExit(int wait_status);

}  // namespace profd
