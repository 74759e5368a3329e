#include <doctest/doctest.h>

#include "tests/e2e/daemon/obedient.h"

namespace profd::test {
namespace {

TEST_CASE("a plain attach stays exact on a process that allocates little") {
  const TestDaemon daemon;
  Obedient program;
  const Recorded recording = daemon.Attach(program.pid());
  program.Do("allocate 100");

  const JsonReport calls = recording.Json("alloc_objects");
  INFO(calls.text);
  CHECK(calls.accuracy == "exact");
  CHECK(calls.Self("Often") == 300);
  CHECK(calls.Self("Seldom") == 100);
  CHECK(recording.Json("inuse_space").total == 0);
  CHECK(program.Do("probed") == "yes");
}

TEST_CASE("a plain attach falls back to windows on a flood, and says what it no longer knows") {
  const TestDaemon daemon;
  Obedient program;
  const Recorded recording = daemon.Attach(program.pid(), {"--freq", "0"});
  JsonReport calls;
  const auto flood_until = [&](auto condition) {
    return Eventually([&] {
      program.Do("flood 300");
      calls = recording.Json("alloc_objects");
      return condition();
    });
  };
  REQUIRE(flood_until([&] { return calls.accuracy == "partial"; }));
  // A window stays open until its probes have used up its budget.
  CHECK(Eventually([&] {
    program.Do("flood 50");
    return program.Do("probed") == "no";
  }));
  const int64_t before_windows = recording.Json("alloc_objects").total;
  CHECK(flood_until([&] { return calls.total > before_windows; }));

  INFO(calls.text);
  CHECK(calls.Warns("--inject"));
  CHECK(calls.Self("Often") == doctest::Approx(3.0 * calls.Self("Seldom")).epsilon(0.02));
  const Outcome in_use = daemon.Profctl({"report", "--inuse-space"});
  CHECK(in_use.status == 1);
  CHECK(Contains(in_use.err, "--inject"));
}

TEST_CASE("the guard covers counted calls on attach, unless the budget is lifted") {
  const TestDaemon daemon;
  Obedient program;
  const Args counting = {"--freq", "0", "--heap", "off", "--count-calls", "Seldom"};
  const Recorded guarded = daemon.Attach(program.pid(), Concat(counting, {"--max-overhead", "1"}));
  CHECK(Eventually([&] {
    program.Do("flood 200");
    return guarded.Json("calls").accuracy == "partial";
  }));
  daemon.ProfctlOk({"detach"});

  const Recorded free = daemon.Attach(program.pid(), Concat(counting, {"--max-overhead", "100"}));
  program.Do("allocate 100000");
  CHECK(free.Json("calls").accuracy == "exact");
  CHECK(free.Json("calls").Self("Seldom") == 100000);
}

}  // namespace
}  // namespace profd::test
