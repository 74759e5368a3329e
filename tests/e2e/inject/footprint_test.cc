// What the library must leave alone in the programs that it is preloaded into.

#include <doctest/doctest.h>

#include "tests/e2e/inject/rounds.h"

namespace profd::test {
namespace {

const Args kLibraryOnly = {"--freq", "0"};

// Otherwise the rig would mistake the program's sanitizer report for one from profd.
ChildOptions Quietly(const std::string& preload = "") {
  return {.env = {"LD_PRELOAD=" + preload, "ASAN_OPTIONS=verify_asan_link_order=0",
                  "LSAN_OPTIONS=log_path=stdout:exitcode=23"}};
}

TEST_CASE("a sanitized program runs as it does unprofiled" * doctest::test_suite("long")) {
  TestDaemon daemon;
  for (const std::string build : {"gcc_thread", "gcc_address", "gcc_leak", "gcc_undefined",
                                  "clang_thread", "clang_address"}) {
    INFO(build);
    // Older ThreadSanitizers cannot start with as many random address bits as some kernels use.
    const Args command = {"setarch", "-R", Program("sanitized_" + build), Program("plugin_a.so")};
    CHECK(RunOk(command, Quietly(LibraryUnderTest())).out == "finished\n");
    const Recorded run = daemon.Run(kLibraryOnly, command, Quietly());
    CHECK(run.outcome.out == "finished\n");
    if (build.starts_with("gcc")) CHECK(run.Json("alloc_objects").Self("Allocate") == 1000);
    if (build != "gcc_leak") continue;
    const Recorded leak = daemon.Run(kLibraryOnly, Concat(command, {"leak"}), Quietly(), 23);
    CHECK(Contains(leak.outcome.out, "77 byte(s) leaked in 1 allocation(s)"));
  }
}

TEST_CASE("the library calls nothing that can be interposed" * doctest::test_suite("long")) {
  TestDaemon daemon;
  // Only the program gets the interposer: some of profctl's libraries could not start with it.
  const Recorded run =
      daemon.Run(kLibraryOnly, {"sh", "-c", R"(LD_PRELOAD="$LD_PRELOAD:$0" exec "$1")",
                                Program("interposer.so"), Program("frames")});
  const JsonReport calls = run.Json("alloc_objects");
  CHECK(calls.Self("Inner") == 1000);
  CHECK(calls.accuracy == "exact");
  CHECK(run.Json("alloc_objects", {"--by-process"}).SelfContaining("frames") == 1000);
  CHECK_FALSE(Contains(RunOk({"nm", "-D", LibraryUnderTest()}).out, " U "));
}

TEST_CASE("the library takes little address space, and less under a limit or mlockall" *
          doctest::test_suite("long")) {
  TestDaemon daemon;
  const ChildOptions one_arena = {.env = {"MALLOC_ARENA_MAX=1"}};
  const auto added_mib = [&](const Args& command) {
    const Recorded run = daemon.Run(kLibraryOnly, command, one_arena);
    CHECK(run.Json("alloc_objects").Self("Allocate") == 100);
    return (std::stol(run.outcome.out) - std::stol(RunOk(command, one_arena).out)) / 1024;
  };
  CHECK(added_mib({Program("footprint")}) < 70);
  CHECK(added_mib({"prlimit", "--as=260000000", Program("footprint")}) < 12);
  CHECK(added_mib({"prlimit", "--data=260000000", Program("footprint")}) < 12);
  CHECK(added_mib({Program("footprint_locked")}) < 24);
  CHECK(added_mib({Program("footprint_locked_bare")}) < 24);
}

TEST_CASE("the library walks code that has only .debug_frame") {
  TestDaemon daemon;
  const FoldedStacks stacks = daemon.Run(kLibraryOnly, {Program("frames")}).Folded("alloc_objects");
  INFO(stacks.text);
  CHECK(stacks.EndingIn("main;Outer;Inner") == 1000);
  CHECK(stacks.Complete() == stacks.total);
}

#ifdef __aarch64__
TEST_CASE("the library walks through signed return addresses") {
  TestDaemon daemon;
  const Recorded run = daemon.Run(kLibraryOnly, {Program("signed_frames")});
  CheckExactRound(run.Json("alloc_objects"), "Inner");
  const FoldedStacks stacks = run.Folded("alloc_objects");
  INFO(stacks.text);
  CHECK(stacks.EndingIn("main;Outer;Inner") == 1000);
  CHECK(stacks.Complete() == stacks.total);
}
#endif

}  // namespace
}  // namespace profd::test
