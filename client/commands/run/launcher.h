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
  int64_t real_ns = 0;  // Without the time for which the command was held.
  rusage usage{};
};

// A command that is held before its first allocation. Unless released, it never runs.
class HeldCommand {
 public:
  HeldCommand(const std::vector<std::string>& command, const std::vector<std::string>& environment);
  ~HeldCommand();

  pid_t pid() const { return pid_; }
  // It could not be run, or its loader gave up; either has said why on standard error.
  bool ended_early() const { return ended_early_; }

  // Lets the command go, and passes signals to it until it ends.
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
