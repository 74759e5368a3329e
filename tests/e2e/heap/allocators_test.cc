#include <sstream>

#include "tests/e2e/heap/sources.h"

namespace profd::test {
namespace {

// A program, and the allocator to preload into it, if any.
struct Linking {
  std::string program;
  std::string preload;

  Recorded Run(TestDaemon& daemon, const Args& record, const Args& arguments = {}) const {
    return daemon.Run(record, Concat({Program(program)}, arguments), Preloading(preload));
  }
};

TEST_CASE("random threaded programs agree with their own books on every allocator" *
          doctest::test_suite("long")) {
  const std::vector<Linking> linkings = {{"books"},
                                         {"books_static"},
                                         {"books_musl"},
                                         {"books_musl_static"},
                                         {"books_jemalloc"},
                                         {"books_jemalloc_static"},
                                         {"books_jemalloc_prefixed"},
                                         {"books_tcmalloc_static"},
                                         {"books", kJemalloc},
                                         {"books", kTcmalloc},
                                         {"books", kMimalloc}};
  TestDaemon daemon;
  const Args source = EachHeapSource();
  int seed = 0;
  for (const Linking& linking : linkings) {
    ++seed;
    INFO(linking.program, " ", linking.preload, ", seed ", seed);
    const Recorded run = linking.Run(daemon, source, {std::to_string(seed)});
    const HeapTables heap(run);
    heap.CheckExact();
    std::istringstream lines(run.outcome.out);
    std::string site;
    int64_t calls = 0;
    for (Books books;
         lines >> site >> books.calls >> books.bytes >> books.live_blocks >> books.live_bytes;) {
      heap.Check(site, books);
      calls += books.calls;
    }
    CHECK(calls > 2000);
  }
}

TEST_CASE("each form of new is one allocation of its caller's, on every allocator" *
          doctest::test_suite("long")) {
  const std::vector<Linking> linkings = {{"operators"},
                                         {"operators_static"},
                                         {"operators", kJemalloc},
                                         {"operators", kTcmalloc},
                                         {"operators", kMimalloc}};
  TestDaemon daemon;
  const Args source = EachHeapSource();
  for (const Linking& linking : linkings) {
    INFO(linking.program, " ", linking.preload);
    const HeapTables heap(linking.Run(daemon, source));
    heap.CheckExact();
    int64_t size = 0;
    for (const char* site : {"New", "NewArray", "Nothrow", "NothrowArray", "Aligned",
                             "AlignedArray", "AlignedNothrow", "AlignedNothrowArray"}) {
      size += 10;
      heap.Check(site, {10, 10 * size, 1, size});
    }
    CHECK(heap.calls.Inclusive("main") == 80);
  }
}

TEST_CASE("without an allocator, the report says so and still has CPU samples") {
  TestDaemon daemon;
  const Args source = Concat(EachHeapSource(), {"--freq", "999"});
  for (const char* program : {"pure", "busy_stripped"}) {
    const Recorded run = daemon.Run(source, {Program(program)});
    INFO(program, "\n", run.outcome.err);
    CHECK(Contains(run.outcome.err, "allocator"));
    CHECK(run.Json("samples").total > 0);
  }
}

TEST_CASE("an allocator's CPU time is one row, and the total stays") {
  const std::vector<std::pair<Linking, std::string>> groups = {
      {{"busy"}, "<glibc-malloc>"},        {{"busy_static"}, "<glibc-malloc>"},
      {{"busy_musl"}, "<musl-malloc>"},    {{"busy_jemalloc_static"}, "<jemalloc>"},
      {{"busy", kJemalloc}, "<jemalloc>"}, {{"busy", kTcmalloc}, "<tcmalloc>"},
      {{"busy", kMimalloc}, "<mimalloc>"}};
  TestDaemon daemon;
  for (const auto& [linking, group] : groups) {
    const Recorded run = linking.Run(daemon, {"--heap", "off", "--freq", "999"});
    const JsonReport grouped = run.Json("samples");
    const JsonReport plain = run.Json("samples", {"--no-group"});
    INFO(grouped.text, plain.text);
    // Under emulation, most of the rest is the program's start.
    REQUIRE(grouped.Inclusive("main") > 0);
    CHECK(grouped.Inclusive(group) > grouped.Inclusive("main") / 4);
    CHECK_FALSE(grouped.Has("_int_malloc"));
    CHECK_FALSE(grouped.Has("malloc"));
    CHECK_FALSE(plain.Has(group));
    CHECK(grouped.total == plain.total);
  }
}

}  // namespace
}  // namespace profd::test
