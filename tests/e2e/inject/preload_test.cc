#include <doctest/doctest.h>

#include <csignal>

#include "common/clock.h"
#include "tests/e2e/inject/rounds.h"

namespace profd::test {
namespace {

const Args kHeapOnly = {"--freq", "0"};

Recorded RunHazard(TestDaemon& daemon, const Args& arguments, int status = 0) {
  return daemon.Run(kHeapOnly, Concat({Program("hazards")}, arguments), {}, status);
}

JsonReport CheckExactCount(const Recorded& recorded, const std::string& function, int64_t count) {
  JsonReport report = recorded.Json("alloc_objects");
  INFO(report.text);
  CHECK(report.Self(function) == count);
  CHECK(report.accuracy == "exact");
  CHECK_FALSE(report.Warns("uprobes"));
  return report;
}

TEST_CASE("the library counts exactly, whatever the program does") {
  TestDaemon daemon;
  CheckExactCount(RunHazard(daemon, {"killed"}, 128 + SIGKILL), "Allocate", 1000);
  CheckExactCount(RunHazard(daemon, {"stripped"}), "Allocate", 1000);
  CheckExactCount(RunHazard(daemon, {"sandboxed"}), "Allocate", 300000);
  CheckExactCount(RunHazard(daemon, {"lookup"}), "Lookup", 1);
  CheckExactCount(RunHazard(daemon, {"children"}), "Allocate", 1000);
  // More threads than lanes.
  CHECK(CheckExactCount(RunHazard(daemon, {"threads"}), "Allocate", 50000).Self("AllocateLate") ==
        5000);
}

TEST_CASE("stacks are right, or marked, where walking is hard") {
  TestDaemon daemon;
  const FoldedStacks fiber = RunHazard(daemon, {"fiber"}).Folded("alloc_objects");
  CHECK(fiber.EndingIn("Allocate") == 1000);
  CHECK(fiber.Through("[truncated]") == 1000);

  const FoldedStacks handler = RunHazard(daemon, {"signal"}).Folded("alloc_objects");
  CHECK(handler.EndingIn("OnSignal;Allocate") == 1000);
  CHECK(handler.Through("main;SignalStack") == 1000);

  const FoldedStacks reloaded =
      RunHazard(daemon, {"reload", Program("plugin_a.so"), Program("plugin_b.so")})
          .Folded("alloc_objects");
  INFO(reloaded.text);
  CHECK(reloaded.EndingIn("main;Reload;AllocateA") == 30);
  CHECK(reloaded.EndingIn("main;Reload;AllocateB") == 33);
}

TEST_CASE("sampled mode has exact totals and close estimates") {
  TestDaemon daemon;
  const Recorded run = daemon.Run({"--freq", "0", "--heap", "sampled", "--sample-bytes", "4096"},
                                  {Program("hazards"), "sites"});
  CHECK(run.Json("alloc_objects").total == 1090000);
  const JsonReport bytes = run.Json("alloc_space");
  CHECK(bytes.total == 102000000);
  CHECK(bytes.accuracy == "sampled");
  // Each site has over 4500 samples, so 10% is more than six standard deviations.
  const auto near = [](double expected) { return doctest::Approx(expected).epsilon(0.1); };
  CHECK(bytes.Self("Allocate") == near(32e6));
  CHECK(bytes.Self("AllocateLarge") == near(50e6));
  const JsonReport in_use = run.Json("inuse_space");
  CHECK(in_use.Self("Hold") == near(20e6));
  CHECK(in_use.total == in_use.Self("Hold"));
}

TEST_CASE("attach wakes a dormant library") {
  const TestDaemon daemon;
  const std::string library = LibraryUnderTest();
  for (const std::string& preloads :
       {library, library + ":libjemalloc.so.2", "libjemalloc.so.2:" + library}) {
    INFO(preloads);
    Child program({Program("waiter")}, {.env = {"LD_PRELOAD=" + preloads}});
    AwaitReady(program);
    RunRound(program);
    CHECK_FALSE(HasSession(program));
    const Recorded recorded = daemon.Attach(program.pid(), kHeapOnly);
    RunRound(program);
    CHECK(HasSession(program));
    CheckExactCount(recorded, "Allocate", 1000);
  }
}

TEST_CASE("without the library, run uses uprobes and says so, and sampling is refused") {
  TestDaemon daemon;
  CHECK(daemon.Run(kHeapOnly, {Program("waiter_static")}).Json("alloc_objects").Warns("uprobes"));
  const Outcome refusal =
      daemon.Profctl({"run", "--heap", "sampled", "--", Program("waiter_static")});
  CHECK(refusal.status == 1);
  CHECK(Contains(refusal.err, "statically linked"));
}

TEST_CASE("a plain attach gives way to sampling when the library would cost too much") {
  const TestDaemon daemon;
  const Recorded run =
      daemon.AttachAndRun({"--freq", "0", "--max-overhead", "0.1"}, {Program("hazards"), "flood"},
                          {.env = {"LD_PRELOAD=" + LibraryUnderTest()}});
  const JsonReport report = run.Json("alloc_objects");
  INFO(report.text);
  CHECK(report.accuracy != "exact");
  CHECK(report.Warns("--max-overhead"));
  // Sampling keeps the total exact, and shares it out among the sites seen: here there is one.
  CHECK(report.total == 1000001);
  CHECK(report.Self("Allocate") == 1000001);
}

TEST_CASE("a stopped daemon costs events, but neither the program's progress nor the counts") {
  const TestDaemon daemon;
  Child program({Program("hazards"), "flood"}, {.env = {"LD_PRELOAD=" + LibraryUnderTest()}});
  AwaitReady(program);
  const Recorded recorded = daemon.Attach(program.pid(), kHeapOnly);
  Go(program);
  AwaitReady(program);
  kill(daemon.pid(), SIGSTOP);
  Go(program);
  AwaitReady(program);
  kill(daemon.pid(), SIGCONT);
  CheckExactCount(recorded, "Allocate", 1000001);
  CHECK(recorded.Json("inuse_space").accuracy == "partial");
}

TEST_CASE("a command waits only once for a stopped daemon, and is recorded again afterwards") {
  const TestDaemon daemon;
  const Recorded saved{daemon.socket(), daemon.dir().File("offspring.pb.gz")};
  Child run(daemon.ProfctlCommand(
      {"run", "--freq", "0", "--heap", "exact", "-o", saved.source, "--", Program("offspring")}));
  AwaitReady(run);
  kill(daemon.pid(), SIGSTOP);
  const int64_t stopped_at = Now();
  Go(run);
  AwaitReady(run);
  // One wait takes 5 s. The full ring and eight children would take 45 s if each waited.
  CHECK(Now() - stopped_at < 10 * kSecond);
  kill(daemon.pid(), SIGCONT);
  daemon.ProfctlOk({"report"});
  Go(run);
  CHECK(run.Wait().status == 0);

  const JsonReport report = saved.Json("alloc_objects");
  INFO(report.text);
  CHECK(report.Inclusive("AllocateInChild") == 2000);
  CHECK(report.Self("Allocate") == 1002000);
  CHECK(report.accuracy == "partial");
  CHECK(report.Warns("a forked child"));
  CHECK(report.Warns("offspring ended before"));
}

}  // namespace
}  // namespace profd::test
