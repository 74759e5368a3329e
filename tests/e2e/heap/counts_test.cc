#include <csignal>

#include "tests/e2e/heap/sources.h"

namespace profd::test {
namespace {

TEST_CASE("two threads' calls are all counted") {
  TestDaemon daemon;
  const HeapTables heap(daemon.Run(EachHeapSource(), {Program("counts"), "two_threads"}));
  heap.CheckExact();
  heap.Check("Hoard", {200000, 800000, 200000, 800000});
}

TEST_CASE("a block stays live when its address was just freed by another of four threads") {
  TestDaemon daemon;
  const HeapTables heap(
      daemon.Run(EachHeapSource(), {Program("counts"), "four_threads"},
                 {.env = {"GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"}}));
  heap.CheckExact();
  heap.Check("Trade", {30000, 640000 + 2000000, 2000, 64000});
}

TEST_CASE("--heap count is exact with four threads") {
  TestDaemon daemon;
  const Recorded run = daemon.Run(Concat(EachHeapSource(), {"--heap", "count"}),
                                  {Program("counts"), "four_threads"});
  const JsonReport calls = run.Json("alloc_objects");
  CHECK(calls.accuracy == "exact");
  CHECK(calls.Self("Trade") == 30000);
  CHECK(run.Json("alloc_space").Self("Trade") == 640000 + 2000000);
}

// Each is called three times.
const std::map<std::string, int64_t> kSizeAskedBy = {
    {"ReallocOfNull", 10}, {"Memalign", 20}, {"SmallMemalign", 25},
    {"AlignedAlloc", 32},  {"Calloc", 63},   {"ReallocArray", 66},
    {"Valloc", 70},        {"Pvalloc", 80},  {"PosixMemalign", 90}};

TEST_CASE("each allocation function counts once, with the size asked for") {
  TestDaemon daemon;
  const HeapTables heap(daemon.Run(EachHeapSource(), {Program("counts"), "each_function"}));
  heap.CheckExact();
  for (const auto& [function, size] : kSizeAskedBy)
    heap.Check(function, {3, 3 * size, 3, 3 * size});
  heap.Check("GrowAndFree", {6, 600300, 0, 0});
  heap.Check("ReallocToNothing", {3, 330, 0, 0});
  heap.Check("FailedMalloc", {});
  heap.Check("FailedRealloc", {3, 360, 3, 360});
}

TEST_CASE("--heap count counts nested calls once, and failed calls too") {
  TestDaemon daemon;
  const Recorded run = daemon.Run(Concat(EachHeapSource(), {"--heap", "count"}),
                                  {Program("counts"), "each_function"});
  const JsonReport calls = run.Json("alloc_objects");
  const JsonReport bytes = run.Json("alloc_space");
  INFO(calls.text, bytes.text);
  for (const auto& [function, size] : kSizeAskedBy) {
    CHECK(calls.Self(function) == 3);
    CHECK(bytes.Self(function) == 3 * size);
  }
  CHECK(calls.Self("GrowAndFree") == 6);
  CHECK(calls.Self("FailedMalloc") == 3);
  CHECK(calls.Self("FailedRealloc") == 6);
  CHECK(calls.total == 48);
}

TEST_CASE("blocks from before the attach are ignored") {
  TestDaemon daemon;
  const HeapTables heap(daemon.AttachAndRun({"--freq", "0", "--heap", "exact"},
                                            {Program("counts"), "before_attach"}));
  heap.Check("Late", {2, 3000, 2, 3000});
  CHECK(heap.calls.total == 2);
  CHECK(heap.live_bytes.total == 3000);
}

TEST_CASE("16,384 distinct stacks are all kept" * doctest::test_suite("long")) {
  TestDaemon daemon;
  const Recorded run = daemon.Run(EachHeapSource(), {Program("counts"), "many_stacks"});
  const FoldedStacks stacks = run.Folded("alloc_objects");
  CHECK(stacks.stacks.size() == 16384);
  CHECK(stacks.Through("main") == 16384);
  CHECK(run.Json("alloc_objects").accuracy == "exact");
}

TEST_CASE("when the ring overflows, counts stay right and the rest is partial") {
  TestDaemon daemon;
  Child program({Program("counts"), "flood"});
  AwaitReady(program);
  const Recorded recording = daemon.Attach(program.pid(), {"--freq", "0", "--heap", "exact"});
  kill(daemon.pid(), SIGSTOP);
  Go(program);
  AwaitReady(program);
  kill(daemon.pid(), SIGCONT);

  const HeapTables heap(recording);
  CHECK(heap.calls.Self("Flood") == 200000);
  CHECK(heap.calls.accuracy == "exact");
  CHECK(heap.live_bytes.accuracy == "partial");
  CHECK_FALSE(heap.live_bytes.warnings.empty());
}

TEST_CASE("--count-calls counts a recursive function, by caller") {
  TestDaemon daemon;
  const Args record = {"--freq", "0", "--heap", "off", "--count-calls", "fi?"};
  Recorded run;
  SUBCASE("run") { run = daemon.Run(record, {Program("fib")}); }
  SUBCASE("attach") {
    run = daemon.AttachAndRun(Concat(record, {"--max-overhead", "100"}), {Program("fib")});
  }
  const JsonReport calls = run.Json("calls");
  CHECK(calls.accuracy == "exact");
  CHECK(calls.Self("fib") == 5 * 465);
  const FoldedStacks stacks = run.Folded("calls");
  CHECK(stacks.EndingIn("main;fib") == 5);
  CHECK(stacks.EndingIn("fib;fib") == 5 * 464);
  CHECK(Contains(run.Report({"--format", "callgrind"}), "calls=2320 "));
}

TEST_CASE("--count-calls shares a probe with the heap's") {
  TestDaemon daemon;
  const Recorded run = daemon.Run(Concat(EachHeapSource(), {"--count-calls", "*calloc"}),
                                  {Program("counts"), "each_function"});
  CHECK(run.Json("alloc_objects").Self("Calloc") == 3);
  CHECK(run.Json("calls").Inclusive("Calloc") == 3);
}

TEST_CASE("--count-calls names a function that it cannot count") {
  TestDaemon daemon;
  const JsonReport calls =
      daemon.Run({"--count-calls", "fib", "--count-calls", "Spin"}, {Program("fib")}).Json("calls");
  CHECK(calls.Self("fib") == 5 * 465);
  CHECK(calls.accuracy == "partial");
  CHECK(calls.Warns("Spin"));
}

TEST_CASE("--count-calls refuses a glob that matches too much") {
  TestDaemon daemon;
  Child program({Program("fib")});
  AwaitReady(program);
  const Outcome outcome =
      daemon.Profctl({"attach", std::to_string(program.pid()), "--count-calls", "__*_*_*"});
  CHECK(outcome.status != 0);
  CHECK(Contains(outcome.err, "--count-calls"));
}

}  // namespace
}  // namespace profd::test
