#pragma once

#include <doctest/doctest.h>

#include <string>

#include "tests/support/daemon.h"

namespace profd::test {

inline const Args kUprobesOnly = {"--freq", "0", "--heap-source", "uprobes"};

// Runs the rest of the test case once for each source of heap events, and returns its options.
inline Args EachHeapSource() {
  Args options;
  SUBCASE("uprobes") { options = kUprobesOnly; }
  SUBCASE("in-process") { options = {"--freq", "0"}; }
  return options;
}

inline ChildOptions Preloading(const std::string& library) {
  return {.env = {library.empty() ? "LD_PRELOAD" : "LD_PRELOAD=" + library,
                  "LSAN_OPTIONS=print_suppressions=0:suppressions=" +
                      SourcePath("tests/e2e/heap/leaks.supp")}};
}

inline const std::string kJemalloc = "libjemalloc.so.2";
inline const std::string kTcmalloc = "libtcmalloc_minimal.so.4";
inline const std::string kMimalloc = "libmimalloc.so";

// A function's own calls, bytes, live blocks and live bytes.
struct Books {
  int64_t calls = 0;
  int64_t bytes = 0;
  int64_t live_blocks = 0;
  int64_t live_bytes = 0;
};

struct HeapTables {
  explicit HeapTables(const Recorded& run, const Args& view = {})
      : calls(run.Json("alloc_objects", view)),
        bytes(run.Json("alloc_space", view)),
        live_blocks(run.Json("inuse_objects", view)),
        live_bytes(run.Json("inuse_space", view)) {}

  void CheckExact() const {
    INFO(live_bytes.text.substr(0, live_bytes.text.find('\n')));
    CHECK(calls.accuracy == "exact");
    CHECK(live_bytes.accuracy == "exact");
  }

  void Check(const std::string& function, const Books& expected) const {
    INFO(function);
    CHECK(calls.Self(function) == expected.calls);
    CHECK(bytes.Self(function) == expected.bytes);
    CHECK(live_blocks.Self(function) == expected.live_blocks);
    CHECK(live_bytes.Self(function) == expected.live_bytes);
  }

  JsonReport calls;
  JsonReport bytes;
  JsonReport live_blocks;
  JsonReport live_bytes;
};

}  // namespace profd::test
