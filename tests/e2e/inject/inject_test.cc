#include <doctest/doctest.h>

#include <csignal>
#include <thread>

#include "tests/e2e/inject/rounds.h"
#include "tests/support/emulation.h"

namespace profd::test {
namespace {

JsonReport InjectAndCount(const TestDaemon& daemon, Child& program) {
  AwaitReady(program);
  const Recorded recorded = daemon.Attach(program.pid(), kInject);
  program.Signal(SIGUSR1);
  RunRound(program);
  return recorded.Json("alloc_objects");
}

TEST_CASE("an idle process is injected, and its system call resumes") {
  const TestDaemon daemon;
  for (const std::string way :
       {"read", "epoll", "poll", "sleep", "signal", "mild_filter", "handler"}) {
    INFO(way);
    Child program({Program("waiter"), way});
    CheckExactRound(InjectAndCount(daemon, program));
    CHECK(HasSession(program));
    program.Signal(SIGUSR1);
    CHECK(program.Wait().status == 0);
  }
}

TEST_CASE("an injected library's stacks are complete") {
  const TestDaemon daemon;
  Child program({Program("waiter"), "handler"});
  AwaitReady(program);
  const Recorded recorded = daemon.Attach(program.pid(), kInject);
  RunRound(program);
  const FoldedStacks stacks = recorded.Folded("alloc_objects");
  INFO(stacks.text);
  CHECK(stacks.EndingIn("Allocate") == 1000);
  CHECK(stacks.Through("main") == 1000);
  CHECK(stacks.Complete() == 1000);
}

TEST_CASE("injection reaches another allocator, user and mount namespace") {
  const TestDaemon daemon;
  Child with_jemalloc({Program("waiter")}, {.env = {"LD_PRELOAD=libjemalloc.so.2"}});
  CheckExactRound(InjectAndCount(daemon, with_jemalloc));

  const std::string copy = daemon.dir().File("waiter");
  RunOk({"cp", Program("waiter"), copy});
  Child hidden({"unshare", "--mount", "sh", "-c",
                R"(mount -t tmpfs none "$0" && exec setpriv --reuid 65534 "$1")", BuildPath("lib"),
                copy});
  CheckExactRound(InjectAndCount(daemon, hidden));
}

TEST_CASE("a saved pointer to malloc is caught, or the report is partial") {
  const TestDaemon daemon;
  Child global({Program("waiter"), "global_pointer"});
  CheckExactRound(InjectAndCount(daemon, global));

  Child heap({Program("waiter"), "heap_pointer"});
  const JsonReport report = InjectAndCount(daemon, heap);
  CHECK(report.accuracy == "partial");
  CHECK(report.Warns("saved pointers"));
}

TEST_CASE("injection is refused with the reason, and the process is unharmed") {
  const TestDaemon daemon;
  const std::vector<std::pair<Args, std::string>> cases = {
      {{Program("waiter_static")}, "statically linked"},
      {{Program("waiter_musl")}, "glibc"},
      {{Program("waiter"), "harsh_filter"}, "seccomp"},
      {{Program("waiter"), "signal_stack"}, "safely"}};
  for (const auto& [command, reason] : cases) {
    Child program(command);
    AwaitReady(program);
    const Outcome refusal = daemon.Profctl({"attach", std::to_string(program.pid()), "--inject"});
    INFO(refusal.err);
    CHECK(refusal.status == 1);
    CHECK(Contains(refusal.err, reason));
    RunRound(program);
    CHECK(program.Wait().status == 0);
  }
}

TEST_CASE("recording ends with detach and with the daemon's death, and can begin again") {
  Child program({Program("waiter")});
  TestDaemon first;
  CheckExactRound(InjectAndCount(first, program));
  first.Kill();
  RunRound(program);
  CHECK_FALSE(HasSession(program));

  const TestDaemon second;
  const Recorded recorded = second.Attach(program.pid(), kInject);
  RunRound(program);
  second.ProfctlOk({"detach", recorded.source});
  RunRound(program);
  CHECK_FALSE(HasSession(program));
  CheckExactRound(recorded.Json("alloc_objects"));
}

TEST_CASE("a thread restores itself if the daemon dies while it loads the library") {
  for (const std::string way : {"read", "poll", "epoll"}) {
    TestDaemon daemon;
    Child program({Program("waiter"), way});
    AwaitReady(program);
    Child attach(daemon.ProfctlCommand(Concat({"attach", std::to_string(program.pid())}, kInject)));
    while (attach.Running() && !Contains(MapsOf(program), "libprofd")) std::this_thread::yield();
    daemon.Kill();
    RunRound(program);
    CHECK(program.Wait().status == 0);
  }
}

TEST_CASE("200 rounds of inject and detach leave a busy program right" *
          doctest::test_suite("long")) {
  const TestDaemon daemon;
  // The library stays loaded, so only a process's first round loads it. An emulator does fewer.
  for (int process = 0; process < 40 / Slowdown(); ++process) {
    Child program({Program("storm"), Program("plugin_a.so")});
    AwaitReady(program);
    for (int round = 0; round < 5; ++round) {
      const Recorded recorded = daemon.Attach(program.pid(), kInject);
      RunRound(program);
      daemon.ProfctlOk({"detach", recorded.source});
      if (round == process % 5) REQUIRE(recorded.Json("alloc_objects").Self("Marker") == 100);
    }
    const Outcome outcome = program.Wait();
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
  }
}

}  // namespace
}  // namespace profd::test
