#include <doctest/doctest.h>

#include <filesystem>
#include <optional>

#include "tests/e2e/daemon/obedient.h"
#include "tests/support/cgroup.h"

namespace profd::test {
namespace {

// A copy of the program under a name that tells its samples apart.
std::string ProgramNamed(const TestDaemon& daemon, const std::string& name) {
  std::filesystem::copy_file(Program("obedient"), daemon.dir().File(name));
  return daemon.dir().File(name);
}

TEST_CASE("a cgroup's processes are recorded, present, moved in and later, and no others") {
  const TestDaemon daemon;
  const TestCgroup cgroup;
  const std::string container(64, 'c');
  const TestCgroup inner(cgroup, "docker-" + container + ".scope");
  Obedient present(cgroup.Around({ProgramNamed(daemon, "present")}));
  Obedient moved({ProgramNamed(daemon, "moved")});
  Obedient outside({ProgramNamed(daemon, "outside")});
  const Recorded recording = AttachTo(daemon, {"--cgroup", cgroup.path(), "--freq", "999"});
  cgroup.Add(moved.pid());
  for (Obedient* program : {&present, &moved, &outside}) program->Do("spin 100");
  RunOk(inner.Around({ProgramNamed(daemon, "later"), "spin", "100"}));

  const JsonReport objects = recording.Json("samples", {"--by-object"});
  INFO(objects.text);
  for (const char* name : {"present", "moved", "later"}) {
    CHECK(objects.Inclusive(daemon.dir().File(name)) > 50);
  }
  CHECK_FALSE(objects.Has(daemon.dir().File("outside")));
  CHECK(recording.Json("samples", {"--by-label", "container"}).SelfContaining(container) > 50);
  CHECK(recording.Json("samples", {"--by-label", "unit"}).SelfContaining("docker-") > 50);
  CHECK(recording.Json("samples", {"--by-label", "cgroup"}).SelfContaining("/profd-test-") >=
        objects.total);
  CHECK(Contains(daemon.Profctl({"report", "--alloc-objects"}).err, "--heap"));
}

TEST_CASE("processes that live for a few milliseconds have whole, named stacks") {
  const TestDaemon daemon;
  const TestCgroup cgroup;
  const Recorded recording = AttachTo(daemon, {"--cgroup", cgroup.path(), "--freq", "999"});
  RunOk(cgroup.Around(
      {"/bin/sh", "-c", R"(for i in $(seq 200); do "$0" spin 3; done)", Program("obedient")}));

  const FoldedStacks stacks = recording.Folded("samples");
  INFO(stacks.text);
  CHECK(stacks.Through("Spin") > 200);
  CHECK(stacks.Complete() >= stacks.total * 97 / 100);
  CHECK(stacks.Through("[unknown]") <= stacks.total * 3 / 100);
}

TEST_CASE("many ended processes are merged by name, with nothing lost" *
          doctest::test_suite("long")) {
  const TestDaemon daemon;
  const TestCgroup cgroup;
  const Recorded recording = AttachTo(daemon, {"--cgroup", cgroup.path(), "--freq", "1999"});
  RunOk(cgroup.Around(
      {"/bin/sh", "-c", R"(for i in $(seq 1100); do "$0" spin 2; done)", Program("obedient")}));
  const int64_t in_spin = recording.Json("samples").Inclusive("Spin");

  CHECK(Eventually([&] { return recording.Json("samples").Warns("merged by name"); }));
  CHECK(in_spin > 1000);
  CHECK(recording.Json("samples").Inclusive("Spin") == in_spin);
}

TEST_CASE("a cgroup that is made anew, as when its unit restarts, stays recorded") {
  const TestDaemon daemon;
  const TestCgroup parent;
  std::optional<TestCgroup> cgroup(std::in_place, parent, "api.service");
  const Recorded recording = AttachTo(daemon, {"--cgroup", cgroup->path(), "--freq", "999"});
  cgroup.emplace(parent, "api.service");
  Obedient restarted(cgroup->Around({Program("obedient")}));
  CHECK(Eventually([&] {
    restarted.Do("spin 50");
    return recording.Json("samples").Inclusive("Spin") > 0;
  }));
  CHECK(recording.Json("samples").Warns("made anew"));
}

TEST_CASE("a process can be in several recordings, and probed by one") {
  const TestDaemon daemon;
  const TestCgroup cgroup;
  Obedient program(cgroup.Around({Program("obedient")}));
  // At 250 Hz the samples would keep step with the scheduler's tick, and a busy machine skew them.
  const Recorded probed =
      AttachTo(daemon, {"--cgroup", cgroup.path(), "--freq", "331", "--heap", "exact"});
  CHECK(Contains(daemon.Profctl({"attach", program.id()}).err, "--heap off"));
  const Recorded sampled = daemon.Attach(program.pid(), {"--freq", "1000", "--heap", "off"});
  program.Do("spin 400");
  program.Do("allocate 10");

  CHECK(probed.Json("alloc_objects").Self("Often") == 30);
  for (const Recorded* recording : {&probed, &sampled}) {
    CHECK(recording->Json("cpu").Inclusive("Spin") == doctest::Approx(400e6).epsilon(0.3));
  }
}

TEST_CASE("a scope that names nothing is refused with the remedy") {
  const TestDaemon daemon;
  CHECK(Contains(daemon.Profctl({"attach", "--cgroup", "/tmp"}).err, "not a cgroup"));
  CHECK(Contains(daemon.Profctl({"attach", "--unit", "profd-test-absent"}).err, "systemctl"));
  CHECK(Contains(daemon.Profctl({"attach", "--name", "("}).err, "regular expression"));
  CHECK(daemon.Profctl({"attach", "1", "--cgroup", "/tmp"}).status == 2);
  CHECK(daemon.Profctl({"attach"}).status == 2);
}

}  // namespace
}  // namespace profd::test
