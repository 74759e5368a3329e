// What a report says about many processes, and about threads that change their names.

#include <doctest/doctest.h>

#include "tests/support/daemon.h"

namespace profd::test {
namespace {

TEST_CASE("processes that run one after another do not add up to one peak") {
  TestDaemon daemon;
  const Recorded run = daemon.Run({"--freq", "0"}, {Program("children"), "10", "104857600"});
  const std::string table = run.Report();
  INFO(table);
  CHECK(Contains(table, "(11 processes"));
  CHECK(Contains(table, "peak 100 MiB in the largest process"));
  CHECK(Contains(table, "sum of 10 peaks 1000 MiB"));
  const JsonReport json = run.Json("peak_space");
  CHECK(json.total == 1048576000);
  CHECK(Contains(json.text, R"("peak_is_sum":true,"largest_peak":104857600,)"));
}

TEST_CASE("processes that were dropped or merged are still counted, and the highest peak is kept" *
          doctest::test_suite("long")) {
  const TestDaemon daemon;
  Child run(daemon.ProfctlCommand({"run", "--freq", "0", "--", Program("children"), "100", "0",
                                   "1050", "1000", "1", "5000", "1", "1048576", "3", "1000"}));
  AwaitReady(run);
  const Recorded recording{daemon.socket(), "r1"};
  const auto rows = [&] { return recording.Json("alloc_objects", {"--by-process"}).rows.size(); };
  // The first 1,000, the one with the highest peak, and one for the rest.
  CHECK(Eventually([&] { return rows() == 1002; }));
  const std::string table = recording.Report();
  INFO(table);
  CHECK(Contains(table, "(1,156 processes"));
  CHECK(Contains(table, "peak 1.00 MiB in the largest process"));
  Go(run);
  CHECK(run.Wait().status == 0);
}

// The program's units of work under each name.
constexpr std::pair<const char*, int64_t> kUnitsByName[] = {
    {"renames (", 1}, {"parse (", 6}, {"render (", 2}, {"store (", 4}};

void CheckStepsByName(const Recorded& run, const std::string& metric) {
  const JsonReport threads = run.Json(metric, {"--by-thread", "--focus", "^Step$"});
  INFO(threads.text);
  CHECK(threads.rows.size() == 4);
  for (const auto& [name, units] : kUnitsByName) CHECK(threads.SelfContaining(name) == 100 * units);
}

TEST_CASE("a renamed thread's allocations and calls go by its name at the time") {
  TestDaemon daemon;
  for (const Args& heap :
       {Args{"--heap=exact"}, Args{"--heap=count"}, Args{"--heap=sampled", "--sample-bytes=1"}}) {
    INFO(heap.front());
    CheckStepsByName(daemon.Run(Concat({"--freq=0"}, heap), {Program("renames")}), "alloc_objects");
  }
  CheckStepsByName(
      daemon.Run({"--freq=0"}, {"unshare", "--pid", "--fork", "--mount-proc", Program("renames")}),
      "alloc_objects");
  const Recorded probed =
      daemon.Run({"--freq=0", "--heap=exact", "--heap-source=uprobes", "--count-calls=Step"},
                 {Program("renames")});
  CheckStepsByName(probed, "alloc_objects");
  CheckStepsByName(probed, "calls");
}

TEST_CASE("a renamed thread's samples go by its name at the time") {
  TestDaemon daemon;
  const JsonReport threads = daemon.Run({"--freq=999", "--heap=off"}, {Program("renames"), "40"})
                                 .Json("samples", {"--by-thread", "--focus", "^Worker$"});
  INFO(threads.text);
  for (const auto& [name, units] : kUnitsByName) {
    CHECK(threads.SelfContaining(name) * 13 > threads.total * units / 2);
    CHECK(threads.SelfContaining(name) * 13 < threads.total * units * 2);
  }
}

}  // namespace
}  // namespace profd::test
