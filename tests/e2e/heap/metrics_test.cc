#include "tests/e2e/heap/sources.h"

namespace profd::test {
namespace {

TEST_CASE("in use, peak, temporaries and sizes") {
  TestDaemon daemon;
  const Recorded run = daemon.Run(EachHeapSource(), {Program("metrics")});
  const HeapTables heap(run);
  heap.CheckExact();
  heap.Check("Leak", {5, 5000, 5, 5000});
  heap.Check("Spike", {2, 500000, 0, 0});

  const JsonReport peak = run.Json("peak_space");
  CHECK(peak.Self("Leak") == 5000);
  CHECK(peak.Self("Spike") == 500000);
  CHECK(peak.Self("AfterPeak") == 0);

  const JsonReport temporaries = run.Json("temp_objects");
  CHECK(temporaries.Self("Churn") == 3000);
  CHECK(temporaries.Self("Spike") == 1);
  CHECK(temporaries.Self("Leak") == 0);

  // All that is left is either the program's or marked as the runtime's.
  const FoldedStacks left = run.Folded("inuse_space");
  INFO(left.text);
  CHECK(left.Through("[runtime]") > 70000);
  CHECK(left.total - left.Through("[runtime]") == 405000);

  const std::string sizes = run.Report({"--sizes"});
  INFO(sizes);
  const size_t flood = sizes.find("3,00");
  REQUIRE(flood != std::string::npos);
  CHECK(sizes.find("Churn", flood) < sizes.find("xmalloc"));
}

TEST_CASE("a report sees through wrappers") {
  TestDaemon daemon;
  const Recorded run = daemon.Run(EachHeapSource(), {Program("metrics")});
  const JsonReport plain = run.Json("alloc_objects");
  CHECK(plain.Self("xmalloc") == 1000);
  const std::string table = run.Report();
  CHECK_MESSAGE(Contains(table, "--alloc-fn"), table);

  CHECK(run.Json("alloc_objects", {"--alloc-fn", "xmalloc"}).Self("pool_get") == 1000);
  // Only an unbroken run from the allocating end is removed.
  CHECK(run.Json("alloc_objects", {"--alloc-fn", "pool_*"}).Self("xmalloc") == 1000);
  for (const Args& view : {Args{"--alloc-fn", "xmalloc", "--alloc-fn", "pool_*"},
                           Args{"--alloc-in", "libwrappers.so"}}) {
    const JsonReport folded = run.Json("alloc_objects", view);
    CHECK(folded.Self("Parse") == 700);
    CHECK(folded.Self("Render") == 300);
    CHECK(folded.total == plain.total);
  }
  CHECK(run.Json("alloc_objects", {"--ignore-fn", "Churn"}).total == plain.total - 3000);
}

TEST_CASE("wrappers and ignored functions given when recording shape the peak") {
  TestDaemon daemon;
  const Recorded run =
      daemon.Run(Concat(EachHeapSource(), {"--alloc-fn", "xmalloc", "--alloc-fn", "pool_get",
                                           "--ignore-fn", "Spike", "--ignore-fn", "Render"}),
                 {Program("metrics")});
  const JsonReport peak = run.Json("peak_space");
  INFO(peak.text);
  CHECK(peak.Self("Spike") == 0);
  CHECK(peak.Self("AfterPeak") == 400000);
  CHECK(peak.Self("Parse") == 100);
  const JsonReport calls = run.Json("alloc_objects");
  CHECK(calls.Self("Parse") == 700);
  CHECK(calls.Self("Render") == 0);
}

TEST_CASE("the profiler's own CPU time is one row, below whole stacks") {
  TestDaemon daemon;
  const Recorded run = daemon.Run(Concat(EachHeapSource(), {"--freq", "999"}), {Program("busy")});
  const FoldedStacks stacks = run.Folded("samples");
  INFO(stacks.text);
  CHECK(stacks.EndingIn("<profd>") > stacks.total / 10);
  CHECK(stacks.EndingIn("<profd>") == stacks.Through("<profd>"));
  CHECK(stacks.Complete() > stacks.total * 9 / 10);
  CHECK(stacks.Through("main;Churn") > stacks.Through("main") * 9 / 10);
  for (const auto& entry : stacks.stacks) {
    CHECK_FALSE((Contains(entry.first, "Churn") && Contains(entry.first, "uprobe")));
  }
}

}  // namespace
}  // namespace profd::test
