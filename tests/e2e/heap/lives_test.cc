#include "tests/e2e/heap/sources.h"

namespace profd::test {
namespace {

// Uprobes reach a new process a moment late, so it goes on allocating in rounds until they have.
// From then on, every call must be counted.
HeapTables RunInRounds(const TestDaemon& daemon, const Args& source, const std::string& scenario) {
  constexpr int64_t kCallsPerRound = 25;
  const std::string file = daemon.dir().File(scenario + ".pb.gz");
  Child run(daemon.ProfctlCommand(
      Concat(Concat({"run", "-o", file}, source), {"--", Program("lives"), scenario})));
  AwaitReady(run);
  int64_t rounds = 0;
  const auto do_round = [&] {
    Go(run);
    AwaitReady(run);
    rounds++;
  };
  int64_t before = 0;
  REQUIRE(Eventually([&] {
    do_round();
    before = JsonReport::Parse(daemon.ProfctlOk({"report", "--format=json", "--alloc-objects"}))
                 .Self("InRound");
    return before > 0;
  }));
  do_round();
  REQUIRE_MESSAGE(run.Wait().status == 0, run.Describe());
  HeapTables heap(Recorded{daemon.socket(), file});
  CHECK(heap.calls.Self("InRound") == before + kCallsPerRound);
  if (source != kUprobesOnly) CHECK(heap.calls.Self("InRound") == rounds * kCallsPerRound);
  return heap;
}

// For the calls that a new process makes at once. If uprobes missed any, that must be said.
void CheckWholeOrPartial(const HeapTables& heap, const Args& source, const std::string& function,
                         int64_t calls) {
  INFO(heap.calls.text);
  if (source == kUprobesOnly && heap.calls.accuracy == "partial") {
    CHECK(heap.calls.Self(function) <= calls);
    CHECK_FALSE(heap.calls.warnings.empty());
  } else {
    heap.CheckExact();
    CHECK(heap.calls.Self(function) == calls);
  }
}

TEST_CASE("a forked child has a heap of its own") {
  TestDaemon daemon;
  const Args source = EachHeapSource();
  const HeapTables heap = RunInRounds(daemon, source, "fork");
  heap.Check("Inherited", {1, 5000, 1, 5000});
  heap.Check("After", {20, 2000, 20, 2000});
  CheckWholeOrPartial(heap, source, "InChild", 30);
}

TEST_CASE("a child of vfork and exec is followed, and its parent undisturbed") {
  TestDaemon daemon;
  const Args source = EachHeapSource();
  const HeapTables heap = RunInRounds(daemon, source, "spawn");
  heap.Check("Before", {10, 1000, 10, 1000});
  heap.Check("After", {20, 2000, 20, 2000});
  CheckWholeOrPartial(heap, source, "InNewImage", 40);
}

TEST_CASE("exec is followed, from any thread") {
  TestDaemon daemon;
  const Args source = EachHeapSource();
  for (const std::string scenario : {"exec", "exec_from_thread"}) {
    INFO(scenario);
    const HeapTables heap = RunInRounds(daemon, source, scenario);
    CHECK(heap.calls.Self("Before") == 10);
    CheckWholeOrPartial(heap, source, "InNewImage", 40);
  }
}

TEST_CASE("threads are followed to their last destructor") {
  TestDaemon daemon;
  const HeapTables heap(daemon.Run(EachHeapSource(), {Program("lives"), "threads"}));
  heap.CheckExact();
  heap.Check("InThread", {1000, 100000, 1000, 100000});
  heap.Check("ShortLived", {20, 1280, 0, 0});
  heap.Check("AtThreadExit", {20, 2000, 20, 2000});
}

TEST_CASE("other threads stay traced after main calls pthread_exit") {
  TestDaemon daemon;
  Child program({Program("lives"), "main_exits"});
  AwaitReady(program);
  const Recorded recording = daemon.Attach(program.pid(), {"--freq", "0", "--heap", "exact"});
  Go(program);
  AwaitReady(program);
  CHECK(recording.Json("alloc_objects").Self("Before") == 10);
  CHECK(program.Wait().status == 0);
  HeapTables(recording).Check("InThread", {50, 5000, 50, 5000});
}

TEST_CASE("exceptions, longjmp and fibers pass through the allocator") {
  TestDaemon daemon;
  const Args source = EachHeapSource();
  // The last two have an operator new of their own, so the abandoned call is a probed one.
  for (const std::string& allocator : {std::string(), kJemalloc, kTcmalloc}) {
    for (const std::string scenario : {"exceptions", "longjmp", "fibers"}) {
      INFO(scenario, " ", allocator);
      // A new handler runs inside the allocator, so grouping would hide its frames.
      const HeapTables heap(
          daemon.Run(source, {Program("hazards"), scenario}, Preloading(allocator)),
          {"--no-group"});
      heap.CheckExact();
      heap.Check("Request", {20, 2000, 20, 2000});
      heap.Check("InHandler", {20, 600, 0, 0});
      heap.Check("InFiber", scenario == "fibers" ? Books{20, 800, 0, 0} : Books{});
    }
  }
}

TEST_CASE("a strict seccomp filter is not tripped") {
  TestDaemon daemon;
  const HeapTables heap(daemon.Run(EachHeapSource(), {Program("hazards"), "seccomp"}));
  heap.Check("Request", {20, 2000, 20, 2000});
  heap.Check("InHandler", {20, 600, 0, 0});
}

TEST_CASE("Go calls malloc through cgo") {
  TestDaemon daemon;
  const HeapTables heap(daemon.Run(EachHeapSource(), {Program("cgo")}));
  heap.Check("FromGo", {2000, 96000, 0, 0});
}

}  // namespace
}  // namespace profd::test
