#include "daemon/sources/library/inject/tracee.h"

#include <doctest/doctest.h>

#include <csignal>
#include <future>
#include <random>
#include <thread>

#include "daemon/sources/library/inject/glibc.h"
#include "tests/support/child.h"
#include "tests/support/files.h"

namespace profd::test {
namespace {

// It blocks SIGCHLD, so it needs a thread of its own.
void StopOften(pid_t pid) {
  sigset_t changes;
  sigemptyset(&changes);
  sigaddset(&changes, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &changes, nullptr);
  const RemoteProcess process(pid);
  const MappedCode libc = FindGlibc(process).code;
  std::mt19937 random(1);
  for (int stops = 0; stops < 600 && !process.Ended(); ++stops) {
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 400));
    const Tracee thread(process, pid, libc);
  }
}

TEST_CASE("a stop at any moment leaves a wait on its own descriptor") {
  for (const std::string way : {"epoll", "recv", "read"}) {
    for (const std::string handler : {"none", "stack", "signal_stack"}) {
      INFO(way, " ", handler);
      Child program({Program("alternator"), way, handler});
      program.AwaitLine("ready");
      CHECK_NOTHROW(std::async(std::launch::async, StopOften, program.pid()).get());
      const Outcome outcome = program.Wait();
      CHECK_MESSAGE(outcome.status == 0, outcome.err);
    }
  }
}

}  // namespace
}  // namespace profd::test
