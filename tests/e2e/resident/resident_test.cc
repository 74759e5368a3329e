#include <csignal>

#include "tests/e2e/heap/sources.h"
#include "tests/e2e/live/live.h"
#include "tests/e2e/resident/occupant.h"
#include "tests/e2e/service/sandbox.h"
#include "tests/support/cgroup.h"

namespace profd::test {
namespace {

TEST_CASE_FIXTURE(TestDaemon,
                  "after a late attach the growth is explained, and the parts sum to RSS") {
  Args record;
  SUBCASE("through uprobes") {}
  SUBCASE("through the library") { record = {"--inject"}; }
  Child container(InContainer("exec ./occupant parts"), BesidePrograms());
  AwaitReady(container);
  CheckLateAttach(*this, container, OnlyChildOf(container.pid()), record);
  const Recorded recorded{socket(), "r1"};
  CHECK((recorded.Json("resident").Self("<profd>") > 0) == !record.empty());
  CheckHas(recorded.Report(),
           {"RSS: ", "since the attach", "Resident (exact)", "[allocator slack]"});
  for (const Args& view :
       {Args{"--tree"}, Args{"--callers=Remap"}, Args{"--source=Remap"}, Args{"--format=folded"},
        Args{"--format=callgrind"}, Args{"--format=html"}}) {
    CheckHas(recorded.Report(view), {"Remap"});
  }
  CheckHas(ProfctlOk({"diff", "r1", "r1", "--resident", "--format=json"}), {"MapAndCut"});
}

TEST_CASE_FIXTURE(TestDaemon, "under run the reading is the highest, and nothing is from before") {
  const Recorded run = Run({"--resident", "--freq=0"}, {Program("occupant"), "peak"});
  const JsonReport resident = run.Json("resident");
  INFO(resident.text);
  CheckStacksOfOccupant(resident);
  CHECK(resident.Self("main") > 39 * kMiB);
  CHECK(resident.Inclusive("Early") >= 6 * kMiB);
  CHECK_FALSE(resident.Has("[before attach]"));
  CHECK(static_cast<double>(resident.total) ==
        doctest::Approx(JsonNumber(resident.text, "rss_peak")).epsilon(0.02));
}

TEST_CASE_FIXTURE(TestDaemon, "without blocks, an allocator's memory is not called slack") {
  const JsonReport resident =
      Run({"--resident", "--heap=count"}, {Program("occupant"), "peak"}).Json("resident");
  INFO(resident.text);
  CHECK(resident.Self("[allocator memory]") > 50 * kMiB);
  CHECK_FALSE(resident.Has("[allocator slack]"));
  CHECK(resident.Warns("--heap exact"));
}

TEST_CASE_FIXTURE(TestDaemon,
                  "an idle member of a cgroup has its RSS, and a reserved heap its growth") {
  const TestCgroup cgroup;
  Child program(cgroup.Around({Program("occupant"), "fill"}));
  AwaitReady(program);
  ProfctlOk({"attach", "--cgroup", cgroup.path(), "--resident", "--wall"});
  const Recorded recorded{socket(), "r1"};
  CHECK(recorded.Json("resident").Self("[before attach]") >= 6 * kMiB);
  CHECK(Eventually([&] { return recorded.Json("wait").Inclusive("FillStack") > 0; },
                   std::chrono::seconds(5)));
  Go(program);
  AwaitReady(program);
  const int64_t growth = recorded.Json("resident").Self("[growth of older mappings]");
  CHECK(growth == doctest::Approx(8 * kMiB).epsilon(0.01));
  CheckHas(recorded.Report(), {"report --resident"});
}

TEST_CASE_FIXTURE(TestDaemon, "a process that is killed keeps its last reading, and its leaks") {
  Args record{"--resident", "--freq=0"};
  SUBCASE("alone") {}
  SUBCASE("with its children") { record.emplace_back("--children"); }
  Child program({Program("occupant"), "grow"});
  AwaitReady(program);
  const Recorded recorded = Attach(program.pid(), record);
  Go(program);
  REQUIRE(Eventually([&] { return RssOf(program.pid()) > 16 * kMiB; }));
  program.Signal(SIGKILL);
  program.Wait();
  CatchUp();
  CHECK(recorded.Json("resident").Inclusive("MapSegment") > kMiB);
  CheckHas(recorded.Report({"--leaks"}), {"Growth over the last", "MapSegment"});
}

TEST_CASE_FIXTURE(TestDaemon,
                  "a process that grows by mmap is found out by the header, and by --leaks") {
  Child program({Program("occupant"), "grow"});
  AwaitReady(program);
  const Recorded plain = Attach(program.pid(), {"--freq=0"});
  Go(program);
  REQUIRE(Eventually(
      [&] { return JsonNumber(plain.Json("inuse_space").text, "rss_growth") > 5 * kMiB; }));
  ProfctlOk({"detach"});
  CheckHas(plain.Report(), {"RSS: ", "the heap explains little of that growth: --resident"});
  CheckHas(plain.Report({"--timeline"}), {"RSS, read now and then"});
  CheckHas(plain.Json("peak_space", {"--timeline"}).text, {R"("rss":[{"time_ms":)"});

  const std::string leaks =
      ProfctlOk({"attach", std::to_string(program.pid()), "--duration=700ms", "--leaks"});
  CheckHas(leaks, {"Growth over the last", "(mmap)", "MapSegment", "ShareSegment", "ForgetThread"});
  CHECK_FALSE(Contains(leaks, "MapAndUnmap"));
  // --leaks is no new option, so the recording's default metric stays.
  CHECK(JsonReport::Parse(ProfctlOk({"report", "--format=json"})).metric == "cpu");
}

TEST_SUITE("long") {
  TEST_CASE_FIXTURE(TestDaemon,
                    "other allocators' memory is told from the program's own mappings") {
    const Args source = EachHeapSource();
    for (const std::string& allocator : {kJemalloc, kTcmalloc, kMimalloc}) {
      const JsonReport resident =
          Run(Concat({"--resident"}, source), {Program("occupant"), "peak"}, Preloading(allocator))
              .Json("resident");
      INFO(allocator, resident.text);
      CheckStacksOfOccupant(resident);
    }
  }

  TEST_CASE_FIXTURE(TestDaemon, "little is unexplained in programs that are not ours") {
    const std::string table =
        "create table t as with recursive c(x) as (select 1 union all select x + 1 from c where x "
        "< 200000) select x, hex(randomblob(30)) from c";
    const std::string source = dir().Write(
        "sample.cc", "#include <map>\n#include <string>\nstd::map<int, std::string> m;\n");
    for (const Args& command :
         {Args{"sqlite3", ":memory:", table}, Args{"clang++", "-fsyntax-only", source},
          Args{"/usr/bin/python3", "-c", "rows = [{'n': str(n)} for n in range(200000)]"}}) {
      const JsonReport resident = Run({"--resident", "--freq=0"}, command).Json("resident");
      INFO(command.front());
      CHECK(resident.total > 10 * kMiB);
      CHECK(resident.Self("[unexplained]") < resident.total / 20);
    }
  }
}

}  // namespace
}  // namespace profd::test
