#include <csignal>

#include "tests/e2e/live/live.h"
#include "tests/support/cgroup.h"

namespace profd::test {
namespace {

TEST_CASE("a parent whose descendants do the work gets the hint to add --children") {
  const TestDaemon daemon;
  Family family;
  const Recorded recording = daemon.Attach(family.pid());
  CHECK(!Contains(recording.Report(), "--children"));
  family.Do("work");
  CheckHas(recording.Report(), {"attach with --children"});
  daemon.ProfctlOk({"detach"});
  CHECK(recording.Json("cpu").Warns("--children"));
}

TEST_CASE("--children covers the descendants that there are, and those to come") {
  const TestDaemon daemon;
  Family family;
  const Recorded recording = daemon.Attach(family.pid(), {"--children", "--freq", "999"});
  family.Do("work");
  const JsonReport calls = recording.Json("alloc_objects");
  INFO(calls.text);
  CHECK(calls.Self("Serve") == 200);
  CHECK(calls.accuracy == "exact");
  CHECK(recording.Json("cpu").Inclusive("Spin") > 100'000'000);
  family.Do("exec " + Program("family"));
  CHECK(Eventually([&] { return recording.Json("alloc_objects").Self("Tick") > 0; }));
  CHECK(!recording.Json("cpu").Warns("--children"));
}

TEST_CASE("--inject reaches a whole service, and its forked children from their first call") {
  const TestDaemon daemon;
  const TestCgroup cgroup;
  Family family({.cgroup = cgroup.path()});
  Args scope = {std::to_string(family.pid()), "--children"};
  SUBCASE("as a tree") {}
  SUBCASE("as a cgroup") { scope = {"--cgroup", cgroup.path()}; }
  for (const std::string mode : {"auto", "sampled"}) {
    CAPTURE(mode);
    const std::string id = daemon.ProfctlOk(
        Concat({"attach", "--inject", "--sample-bytes", "1", "--heap", mode}, scope));
    const Recorded recording{daemon.socket(), id.substr(0, id.find('\n'))};
    family.Do("work");
    // On a crowded machine a child may give up its brief wait, and the report then says so.
    for (int i = 0; i < 3; ++i) family.Do("fork");
    const JsonReport calls = recording.Json("alloc_objects");
    INFO(calls.text);
    CheckHas(calls.text, {R"("heap_source":"library")"});
    CHECK(calls.Self("Serve") == 200);
    CHECK((calls.Self("Greet") == 150) == (calls.accuracy != "partial"));
    CHECK(calls.Self("Greet") > 0);
    daemon.ProfctlOk({"detach"});
  }
}

TEST_CASE("a later program is injected, and one that cannot be gets uprobes and is named") {
  const TestDaemon daemon;
  Family family;
  const Recorded recording = daemon.Attach(family.pid(), {"--children", "--inject"});
  family.Do("exec " + Program("family"));
  REQUIRE(Eventually([&] { return recording.Json("alloc_objects").Self("Tick") > 0; }));
  const JsonReport injected = recording.Json("alloc_objects");
  CheckHas(injected.text, {R"("heap_source":"library")", "before it could be injected"});
  CHECK(injected.accuracy == "partial");

  family.Do("exec " + Program("family_static"));
  CHECK(Eventually([&] {
    return recording.Json("alloc_objects", {"--by-process"}).SelfContaining("family_static") > 0;
  }));
  CheckHas(recording.Json("alloc_objects").text,
           {R"("heap_source":"both")", "cannot serve family_static: it is statically linked"});
}

TEST_CASE("a process that is slow to inject does not lengthen the others' time") {
  const TestDaemon daemon;
  const TestCgroup cgroup;
  const Child ticker({Program("family"), "tick"}, {.cgroup = cgroup.path()});
  Child slow({Program("family"), "hide"}, {.cgroup = cgroup.path()});
  AwaitReady(slow);
  const JsonReport calls =
      JsonReport::Parse(daemon.ProfctlOk({"attach", "--cgroup", cgroup.path(), "--inject",
                                          "--duration=200ms", "--alloc-objects", "--format=json"}));
  INFO(calls.text);
  CHECK(calls.Warns("no thread came to a point"));
  CHECK(calls.Self("Tick") > 0);
  // A tick takes 5 ms or more, and the search for a thread took 3 s.
  CHECK(calls.Self("Tick") * 5e6 < JsonNumber(calls.text, "duration_ns") + 1.5e9);
}

TEST_CASE("a vfork does not keep the parent's later children from waiting") {
  const TestDaemon daemon;
  Family family;
  const Recorded recording = daemon.Attach(family.pid(), {"--children", "--inject"});
  family.Do("vfork");
  daemon.CatchUp();
  for (int i = 0; i < 5; ++i) family.Do("fork");
  const JsonReport calls = recording.Json("alloc_objects");
  INFO(calls.text);
  CHECK((calls.Self("Greet") == 250 || calls.Warns("a forked child")));
}

TEST_CASE("windows that began late say that their shares are skewed") {
  const TestDaemon daemon;
  Keeper keeper({"busy"});
  const Recorded recording = daemon.Attach(keeper.pid(), {"--freq=0"});
  usleep(1'100'000);
  Go(keeper);
  CHECK(
      Eventually([&] { return recording.Json("alloc_objects").Warns("favour what ran before"); }));
}

TEST_CASE("a service goes on forking while its daemon is stopped") {
  const TestDaemon daemon;
  Family family;
  const Recorded recording = daemon.Attach(family.pid(), {"--children", "--inject"});
  family.Do("serve");
  family.Do("fork");
  kill(daemon.pid(), SIGSTOP);
  for (int i = 0; i < 3; ++i) family.Do("fork");
  kill(daemon.pid(), SIGCONT);
  const JsonReport calls = recording.Json("alloc_objects");
  CHECK(calls.Warns("a forked child may have run before"));
  CHECK(calls.Warns("a forked child could not start"));
}

TEST_CASE("the processes of a recording share one budget, and one set of windows") {
  const TestDaemon daemon;
  Family family;
  const Recorded recording = daemon.Attach(family.pid(), {"--children", "--freq", "0"});
  JsonReport first;
  REQUIRE(Eventually([&] {
    family.Do("flood");
    first = recording.Json("alloc_objects");
    return first.Warns("short windows");
  }));
  JsonReport later;
  CHECK(Eventually([&] {
    family.Do("flood");
    later = recording.Json("alloc_objects");
    return later.Self("Serve") > first.Self("Serve") && later.Self("Greet") > first.Self("Greet");
  }));
  CHECK(later.accuracy == "partial");
  CHECK(JsonNumber(later.text, "observed_share") > 0);
  CHECK(JsonNumber(later.text, "observed_share") < 1);
  CheckHas(recording.Report(), {"shares only"});
  const Outcome gate =
      daemon.Profctl({"diff", recording.source, recording.source, "--fail-above", "50"});
  CHECK(gate.status == 1);
  CheckHas(gate.err, {"cannot judge alloc_objects"});
}

TEST_CASE("a schedule injects a service, and stores its sampled heap") {
  const TestCgroup cgroup;
  const TempDir dir;
  const Child service({Program("family"), "tick"}, {.cgroup = cgroup.path()});
  const TestDaemon daemon(
      {"--config", dir.Write("profd.toml",
                             "[[schedule]]\nname = 'heap'\nevery = '700ms'\nduration = "
                             "'500ms'\ninject = true\nheap = 'sampled'\ncgroup = '" +
                                 cgroup.path() + "'\n")});
  Outcome stored;
  REQUIRE(Eventually([&] {
    stored = daemon.Profctl({"report", "--since", "1h", "--alloc-objects", "--format", "json"});
    return stored.status == 0 && JsonReport::Parse(stored.out).total > 0;
  }));
  CheckHas(stored.out, {R"("heap_mode":"sampled","heap_source":"library")"});
}

}  // namespace
}  // namespace profd::test
