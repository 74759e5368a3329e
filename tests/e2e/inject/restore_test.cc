// The thread that an injection borrows goes on as if it had not been.

#include <doctest/doctest.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

#include "tests/e2e/inject/rounds.h"

namespace profd::test {
namespace {

std::string ThreadFile(const Child& program, const std::string& name) {
  return ReadFile("/proc/" + std::to_string(program.pid()) + "/" + name);
}

void AwaitSleep(Child& program) {
  AwaitReady(program);
  REQUIRE(Eventually([&] { return Contains(ThreadFile(program, "status"), "State:\tS"); }));
}

// Calls `disturb` as soon as the loader has mapped the library, and waits for the attach to end.
template <typename Disturb>
void DuringInjection(const TestDaemon& daemon, const Child& program, Disturb disturb) {
  Child attach(daemon.ProfctlCommand(Concat({"attach", std::to_string(program.pid())}, kInject)));
  while (attach.Running() && !Contains(MapsOf(program), "libprofd")) std::this_thread::yield();
  REQUIRE(Contains(MapsOf(program), "libprofd"));
  disturb();
  attach.Wait();
}

TEST_CASE("a signal that comes during an injection interrupts the thread's wait") {
  const TestDaemon daemon;
  for (const std::string way : {"pause", "read", "epoll", "sleep", "accept", "recv"}) {
    INFO(way);
    Child program({Program("interrupted"), way});
    AwaitSleep(program);
    DuringInjection(daemon, program, [&] { program.Signal(SIGUSR2); });
    CHECK(program.Wait().status == 0);
  }
}

TEST_CASE("a sleep is resumed, and not begun again") {
  const TestDaemon daemon;
  Child program({Program("interrupted"), "sleep"});
  AwaitSleep(program);
  daemon.Attach(program.pid(), kInject);
  CHECK(Eventually([&] {
    return ThreadFile(program, "syscall").starts_with(std::to_string(SYS_restart_syscall) + " ");
  }));
  program.Signal(SIGUSR2);
  CHECK(program.Wait().status == 0);
}

#ifdef __aarch64__
TEST_CASE("a running thread keeps its registers, even if the injector is killed") {
  const TestDaemon daemon;
  int kills = 0;
  for (int round = 0; round < 20 && kills < 2; ++round) {
    INFO(round);
    Child program({Program("holder")});
    AwaitReady(program);
    DuringInjection(daemon, program, [&] {
      const std::string status = ThreadFile(program, "status");
      const pid_t injector = std::stoi(status.substr(status.find("TracerPid:") + 10));
      if (round > 0 && injector != 0 && kill(injector, SIGKILL) == 0) ++kills;
    });
    program.Signal(SIGUSR2);
    CHECK(program.Wait().status == 0);
  }
  CHECK(kills == 2);
}
#endif

}  // namespace
}  // namespace profd::test
