#include <algorithm>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <map>
#include <sstream>
#include <tuple>

#include "common/clock.h"
#include "tests/e2e/live/live.h"
#include "tests/e2e/service/sandbox.h"
#include "tests/e2e/waits/waiters.h"

namespace profd::test {
namespace {

struct SchedulerAccount {
  int64_t running = 0;
  int64_t runnable = 0;
};

std::map<std::string, SchedulerAccount> ReadSchedulerAccounts(pid_t pid) {
  std::map<std::string, SchedulerAccount> accounts;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/task")) {
    SchedulerAccount& account = accounts["(" + task.path().filename().string() + ")"];
    std::istringstream(ReadFile(task.path() / "schedstat")) >> account.running >> account.runnable;
  }
  return accounts;
}

TEST_CASE_FIXTURE(TestDaemon,
                  "threads that never wake have whole stacks, which end in their causes") {
  Waiters program({Program("waiters"), "causes"});
  Args more;
  SUBCASE("walked in the kernel") {}
  SUBCASE("copied") { more = {"--unwind=copy"}; }
  const Recorded recorded = RecordWaits(*this, program.pid(), "600ms", more);
  CheckCauses(recorded);

  const std::string table = recorded.Report();
  CheckHas(table, {"Idle, and left out", "of 42 threads", "Nap() [wait: sleep]"});
  CHECK_FALSE(Contains(table, "AwaitWork"));
  CheckHas(recorded.Report({"--idle"}), {"AwaitWork() [wait: idle]"});
  // It aborts if a call of its is interrupted.
  CHECK(program.Wait().status == 0);
}

TEST_CASE_FIXTURE(TestDaemon,
                  "a process that switches often has no perf events until it maps code") {
  const auto perf_events = [this] {
    std::error_code closed;
    return std::ranges::count_if(
        std::filesystem::directory_iterator("/proc/" + std::to_string(pid()) + "/fd"),
        [&](const auto& fd) { return read_symlink(fd, closed) == "anon_inode:[perf_event]"; });
  };
  Waiters program({Program("switcher"), Program("first.so")});
  const Recorded recorded = Attach(program.pid(), {"--heap=off"});
  const int64_t at_first = perf_events();
  REQUIRE(Eventually([&] { return perf_events() < at_first; }, std::chrono::seconds(20)));
  program.Write("\n");
  REQUIRE(Eventually([&] { return perf_events() == at_first; }, std::chrono::seconds(20)));
  CHECK(Eventually([&] { return recorded.Folded("samples").Through("main;Enter;FirstWork") > 0; }));
  CHECK_FALSE(Contains(recorded.Folded("samples").text, "[truncated]"));
}

TEST_CASE_FIXTURE(TestDaemon, "the first screen says who waits for a lock, and who holds it") {
  const Waiters program({Program("waiters"), "locks"});
  const Recorded recorded = RecordWaits(*this, program.pid(), "1s");
  CheckHeldBy(recorded, "Lookup()", "HoldMutex");
  CheckHeldBy(recorded, "Query()", "Rewrite");
  const std::string table = recorded.Report();
  const size_t first_row = table.find('\n', table.find("function")) + 1;
  std::istringstream rows(table.substr(first_row));
  for (const char* part : {"Lookup() [wait: lock]", "held by HoldMutex()"}) {
    std::string line;
    std::getline(rows, line);
    CHECK_MESSAGE(Contains(line, part), table);
  }
  const JsonReport wait = recorded.Json("wait");
  CHECK(recorded.Json("blocking").total == wait.Self("[wait: lock]"));
  CHECK(JsonNumber(wait.text, "lock") == wait.Self("[wait: lock]"));
  CheckHas(recorded.Json("wait", {"--own-code"}).text, {R"("held_by":[{"name":"HoldMutex)"});

  for (const Args& view :
       {Args{"--tree"}, Args{"--callers=Lookup"}, Args{"--source=^Lookup"}, Args{"--by-thread"},
        Args{"--format=callgrind"}, Args{"--format=html"}}) {
    CheckHas(recorded.Report(view), {"Lookup"});
  }
  CheckHas(recorded.Report({"--by-line"}), {"held by ", "waiters.cc:"});
  CheckHas(ProfctlOk({"diff", recorded.source, recorded.source, "--blocking", "--format=json"}),
           {"HoldMutex"});
}

TEST_CASE_FIXTURE(TestDaemon, "in a container, a deadlock is charged to the mutexes' owners") {
  const Waiters container(InContainer("exec ./waiters deadlock"), BesidePrograms());
  const Recorded recorded = RecordWaits(*this, OnlyChildOf(container.pid()), "300ms");
  const FoldedStacks blocking = recorded.Folded("blocking");
  INFO(blocking.text);
  CHECK(blocking.total > 500 * kMillisecond);
  CHECK(blocking.Through("Deposit()") + blocking.Through("Withdraw()") == blocking.total);
}

TEST_CASE_FIXTURE(TestDaemon, "without --wall, the header says when to use it") {
  const Waiters program({Program("waiters"), "deadlock"});
  const Args attach = {"attach", std::to_string(program.pid()), "--heap=off", "--duration=250ms"};
  CheckHas(ProfctlOk(attach), {"Mostly off the CPU", "--wall"});
  CheckHas(Profctl({"report", "--blocking"}).err, {"record with --wall"});
  CheckHas(Profctl(Concat(attach, {"--wall", "--event=page-faults"})).err,
           {"--wall needs samples of CPU time"});
}

TEST_SUITE("long") {
  TEST_CASE_FIXTURE(TestDaemon, "each thread's wall is its life, and its wait is the kernel's") {
    const Waiters program({Program("waiters"), "shares"});
    const Recorded recorded = Attach(program.pid(), {"--wall", "--heap=off"});
    // Stopped, the threads' accounts stand still while we and the daemon read them.
    const auto read_all = [&] {
      program.Signal(SIGSTOP);
      usleep(100'000);
      auto readings =
          std::tuple(ReadSchedulerAccounts(program.pid()), recorded.Json("wall", {"--by-thread"}),
                     recorded.Json("wait", {"--by-thread"}));
      program.Signal(SIGCONT);
      return readings;
    };
    const auto [kernel_before, wall_before, wait_before] = read_all();
    sleep(3);
    const auto [kernel, wall, wait] = read_all();
    const auto life = [](const JsonReport& after, const JsonReport& before) {
      return JsonNumber(after.text, "duration_ns") - JsonNumber(before.text, "duration_ns");
    };
    REQUIRE(kernel.size() >= 5);
    for (const auto& entry : kernel) {
      const std::string& thread = entry.first;
      INFO(thread);
      const auto gain = [&](const JsonReport& after, const JsonReport& before) {
        return static_cast<double>(after.SelfContaining(thread) - before.SelfContaining(thread));
      };
      const auto ran = static_cast<double>(entry.second.running - kernel_before.at(thread).running);
      CHECK(std::abs(gain(wall, wall_before) / life(wall, wall_before) - 1) < 0.05);
      CHECK(std::abs((gain(wait, wait_before) + ran) / life(wait, wait_before) - 1) < 0.05);
    }
    const FoldedStacks waits = recorded.Folded("wait");
    CHECK(WaitedIn(waits, "Spin", "cpu") > 0);
  }

  TEST_CASE_FIXTURE(TestDaemon,
                    "holders are found without debug information, and in a static program") {
    for (const char* name : {"waiters_bare", "waiters_static"}) {
      const Waiters program({Program(name), "locks"});
      const Recorded recorded = RecordWaits(*this, program.pid(), "700ms");
      const FoldedStacks blocking = recorded.Folded("blocking");
      INFO(blocking.text);
      CHECK(blocking.Through("HoldMutex()") >
            WaitedIn(recorded.Folded("wait"), "Lookup()", "lock") * 8 / 10);
    }
  }

  TEST_CASE_FIXTURE(TestDaemon, "Rust's locks have holders, and its condition variables are idle") {
    const Waiters program({Program("locks")});
    const Recorded recorded = RecordWaits(*this, program.pid(), "1s");
    CheckHeldBy(recorded, "locks::lookup", "locks::refresh");
    CheckHeldBy(recorded, "locks::query", "locks::rewrite");
    CHECK(WaitedIn(recorded.Folded("wait"), "locks::await_work", "idle") > 900 * kMillisecond);
  }

  TEST_CASE_FIXTURE(TestDaemon,
                    "threads that live for less than an interval add up to their time") {
    const Waiters program({Program("waiters"), "brief"});
    const FoldedStacks waits = RecordWaits(*this, program.pid(), "2s").Folded("wait");
    INFO(waits.text);
    // Dispatch waits for as long as each Serve lives.
    const auto dispatched = static_cast<double>(WaitedIn(waits, "join", "idle"));
    // On a busy machine, much of that goes to waiting for a CPU before Serve begins or after it
    // ends.
    const int64_t around = waits.EndingIn("[wait: cpu]") - WaitedIn(waits, "Serve()", "cpu") -
                           WaitedIn(waits, "Dispatch()", "cpu");
    CHECK(static_cast<double>(waits.Through("Serve()") + around) ==
          doctest::Approx(dispatched).epsilon(0.3));
  }

  TEST_CASE_FIXTURE(TestDaemon,
                    "thousands of blocked threads all get their stacks, under run too") {
    Waiters run(ProfctlCommand({"run", "--wall", "--heap=off", "-o", dir().File("crowd.pb.gz"),
                                "--", Program("waiters"), "crowd"}));
    sleep(1);
    REQUIRE(run.Wait().status == 0);
    const Recorded recorded{socket(), dir().File("crowd.pb.gz")};
    const FoldedStacks waits = recorded.Folded("wait");
    CHECK(WaitedIn(waits, "AwaitWork()", "idle") > 3000 * kSecond);
    CHECK(waits.Complete() > waits.total * 99 / 100);
    CHECK(recorded.Json("wait").accuracy == "sampled");
  }
}

}  // namespace
}  // namespace profd::test
