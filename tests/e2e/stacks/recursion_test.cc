// Programs with very many distinct stacks.

#include <csignal>

#include "tests/e2e/stacks/stack_checks.h"

namespace profd::test {

TEST_CASE_FIXTURE(TestDaemon, "callees keep their counts when the ring and the map are full") {
  constexpr int64_t kFibCalls = 150049;
  constexpr int64_t kAckermannCalls = 10307;
  Child program({Program("recursion"), "24", "4"});
  AwaitReady(program);
  const Recorded run =
      Attach(program.pid(), {"--freq", "0", "--heap", "off", "--max-overhead", "100",
                             "--count-calls", "Fib", "--count-calls", "Ackermann"});
  REQUIRE(kill(pid(), SIGSTOP) == 0);
  Go(program);
  program.AwaitLine(std::to_string(kFibCalls) + " " + std::to_string(kAckermannCalls));
  REQUIRE(kill(pid(), SIGCONT) == 0);
  Go(program);
  REQUIRE(program.Wait().status == 0);

  const JsonReport calls = run.Json("calls");
  INFO(calls.text);
  CHECK(calls.Self("Fib") == kFibCalls);
  CHECK(calls.Self("Ackermann") == kAckermannCalls);
  CHECK(calls.total == kFibCalls + kAckermannCalls);
  const int64_t without_callers = calls.total - calls.Inclusive("main");
  CHECK(without_callers > kAckermannCalls);
  CHECK(calls.Warns(std::to_string(without_callers) + " calls have their callee, but no callers"));
}

}  // namespace profd::test
