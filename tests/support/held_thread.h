#pragma once

#include <doctest/doctest.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <list>
#include <sstream>
#include <string>

#include "tests/support/daemon.h"

namespace profd::test {

// Stops a thread as a debugger does, which unlike SIGSTOP its parent is not told of.
class HeldThread {
 public:
  explicit HeldThread(pid_t thread) : thread_(thread) {
    REQUIRE(ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0);
    REQUIRE(ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0);
    REQUIRE(waitpid(thread, nullptr, __WALL) == thread);
  }
  HeldThread(const HeldThread&) = delete;
  HeldThread& operator=(const HeldThread&) = delete;
  ~HeldThread() { ptrace(PTRACE_DETACH, thread_, nullptr, nullptr); }

 private:
  const pid_t thread_;
};

// The symbol workers that are running. An attach leaves one, for two seconds.
inline std::vector<pid_t> WorkersOf(const TestDaemon& daemon) {
  std::istringstream listed(RunOk({"pgrep", "-P", std::to_string(daemon.pid())}).out);
  std::vector<pid_t> workers;
  for (pid_t worker = 0; listed >> worker;) workers.push_back(worker);
  return workers;
}

inline std::list<HeldThread> HoldWorkers(const TestDaemon& daemon) {
  std::list<HeldThread> held;
  for (const pid_t worker : WorkersOf(daemon)) held.emplace_back(worker);
  return held;
}

}  // namespace profd::test
