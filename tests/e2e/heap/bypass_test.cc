// Allocations that do not go through the malloc that the program is bound to.

#include "tests/e2e/heap/sources.h"

namespace profd::test {
namespace {

JsonReport CountCalls(TestDaemon& daemon, const Args& record, const Args& arguments,
                      const std::string& preload = "") {
  return daemon.Run(record, Concat({Program("bypass")}, arguments), Preloading(preload))
      .Json("alloc_objects");
}

void CheckCounted(const JsonReport& report, const std::string& function) {
  INFO(report.text);
  CHECK(report.Inclusive(function) == 1000);
  CHECK(report.Self("Plainly") == 500);
  CHECK(report.accuracy == "exact");
}

void CheckPartial(const JsonReport& report, const std::string& reason) {
  INFO(report.text);
  CHECK(report.Self("Plainly") == 500);
  CHECK(report.accuracy == "partial");
  CHECK(report.Warns(reason));
}

TEST_CASE("glibc's allocator is counted by any name, beside another or behind an interposer" *
          doctest::test_suite("long")) {
  TestDaemon daemon;
  const Args source = EachHeapSource();
  for (const std::string& preload : {std::string(), kJemalloc, Program("forwarder.so")}) {
    INFO(preload);
    CheckCounted(CountCalls(daemon, source, {"libc"}, preload), "Otherwise");
    CheckCounted(CountCalls(daemon, source, {"deep", Program("plain_plugin.so")}, preload),
                 "InPlugin");
  }
  for (const char* mode : {"exact", "count"}) {
    INFO(mode);
    const Args record = Concat(source, {"--heap", mode});
    CheckCounted(CountCalls(daemon, record, {"calloc"}, Program("forwarder.so")), "Otherwise");
  }
}

TEST_CASE("the library counts an allocator's own strdup, once" * doctest::test_suite("long")) {
  TestDaemon daemon;
  for (const std::string& preload : {kMimalloc, Program("forwarder.so")}) {
    const JsonReport report = CountCalls(daemon, {"--freq", "0"}, {"strdup"}, preload);
    INFO(report.text);
    CHECK(report.Inclusive("Otherwise") == 1000);
    CHECK(report.accuracy == "exact");
  }
}

TEST_CASE("a call of an allocator function that cannot be counted makes the report partial") {
  TestDaemon daemon;
  const Args source = EachHeapSource();
  CheckPartial(CountCalls(daemon, source, {"mi_heap"}, kMimalloc), "mi_heap_malloc");
  CheckPartial(CountCalls(daemon, source, {"xallocx"}, kJemalloc), "xallocx");
}

TEST_CASE("an allocator that is loaded later is counted, or is named" *
          doctest::test_suite("long")) {
  TestDaemon daemon;
  for (const Args& arguments :
       {Args{"deep", Program("own_malloc.so")}, Args{"namespace", Program("plain_plugin.so")}}) {
    INFO(arguments[0]);
    CheckPartial(CountCalls(daemon, {"--freq", "0"}, arguments),
                 arguments[0] == "deep" ? "own_malloc.so" : "libc.so.6");
    const Args command = Concat({Program("bypass")}, arguments);
    CheckCounted(
        daemon.AttachAndRun({"--freq", "0", "--heap", "exact"}, command).Json("alloc_objects"),
        "InPlugin");
  }
  CheckCounted(daemon
                   .AttachAndRun({"--freq", "0", "--inject"},
                                 {Program("bypass"), "deep", Program("own_malloc.so")})
                   .Json("alloc_objects"),
               "InPlugin");
}

TEST_CASE("a library that calls its own allocator directly is left to uprobes, or is named") {
  TestDaemon daemon;
  const Args command = {Program("bypass_symbolic"), "linked"};
  CheckCounted(daemon.Run({"--freq", "0"}, command).Json("alloc_objects"), "InPlugin");
  const JsonReport sampled =
      daemon.Run({"--freq", "0", "--heap", "sampled"}, command).Json("alloc_objects");
  CHECK(sampled.accuracy == "partial");
  CHECK(sampled.Warns("symbolic_malloc.so"));
}

}  // namespace
}  // namespace profd::test
