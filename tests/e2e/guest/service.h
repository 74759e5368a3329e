#pragma once

#include <doctest/doctest.h>

#include <cstdlib>

#include "tests/support/daemon.h"
#include "tests/support/failure_notes.h"

namespace profd::test {

inline constexpr const char* kServiceSocket = "/run/profd/profd.sock";

// The installed service, which all cases share: starting it is slow under emulation.
struct Service : DaemonClient {
  Service() : DaemonClient(kServiceSocket) {
    REQUIRE_MESSAGE(getenv("PROFD_GUEST_KERNEL"), "this suite is for the guest: use boot.sh");
    REQUIRE_MESSAGE(RunCommand({"systemctl", "start", "profd"}).status == 0, Journal());
  }
  ~Service() { ShowOnFailure(Journal()); }

  static std::string Journal() {
    return RunCommand({"journalctl", "-n200", "-ocat", "-uprofd"}).out;
  }
  static std::string Property(const std::string& name) {
    const std::string line = RunOk({"systemctl", "show", "-P" + name, "profd"}).out;
    return line.substr(0, line.find('\n'));
  }
};

}  // namespace profd::test
