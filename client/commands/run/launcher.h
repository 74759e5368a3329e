#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "client/commands/run/exec.h"
#include "client/commands/run/signal_relay.h"

namespace profd {

struct Ending {
  int wait_status = 0;
  int64_t real_ns = 0;  // Excludes the time for which the command was held.
  rusage usage{};
};

// A command that is started and then held before its first allocation, so that the daemon can
// attach. It runs no further until RunToEnd is called.
class HeldCommand {
 public:
  HeldCommand(const std::vector<std::string>& command, const std::vector<std::string>& environment);
  ~HeldCommand();

  pid_t pid() const { return pid_; }
  // True if the exec or the dynamic linker failed. The reason is already on standard error.
  bool ended_early() const { return ended_early_; }

  // Releases the command, and forwards signals to it until it ends.
  Ending RunToEnd();

 private:
  void OpenGate();

  SignalRelay signals_;
  Pipe gate_;  // The child execs when it has read a byte.
  pid_t pid_ = -1;
  bool traced_ = false;
  bool ended_early_ = false;
  int64_t loading_ns_ = 0;
};

}  // namespace profd
