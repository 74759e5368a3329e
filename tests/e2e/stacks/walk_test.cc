// Frames that are hard to walk, both in the kernel and from a copy of the stack.

#include "tests/e2e/stacks/stack_checks.h"

namespace profd::test {
namespace {

std::string Recursion(int depth) {
  std::string frames;
  for (int i = 0; i < depth; ++i) frames += "Recurse;";
  return frames + "Work";
}

// Calls `check` with the stacks of `program` doing `work`, for each way of unwinding.
template <typename Check>
void ForEachUnwinder(const std::string& program, const Args& work, Check check,
                     const ChildOptions& options = {}) {
  const TestDaemon daemon;
  for (const std::string unwind : kUnwindModes) {
    INFO(program, " with --unwind ", unwind);
    check(daemon.AttachAndRun(CpuOnly(unwind), Concat({Program(program)}, work), options));
  }
}

Args OddFrames() {
  return {"huge",      "realigned", "dereferenced", "undescribed",
          "prologues", "signal",    "thread",       "noreturn"};
}

// `main` is the path to main, and ends with a semicolon.
void CheckOddFrames(const FoldedStacks& folded, const std::string& main) {
  for (const std::string path : {"HugeFrame;Work", "Variable;Realigned;Work", "Dereferenced;Work",
                                 "Undescribed;Work", "EndsWithCall;NeverReturns;Work"}) {
    CheckPath(folded, path.substr(path.rfind(';', path.size() - 6) + 1), main + path);
  }
  CheckPath(folded, "Middle", main + "Prologues;Middle");
  CHECK(folded.Through("Inner") == folded.Through("Middle;Inner"));
  CheckPath(folded, "Handler", main + "Interrupted;raise");
  CHECK(folded.Through("InThread;Work") >= kEnoughSamples);
  CHECK_MESSAGE(folded.Complete() >= folded.total * 99 / 100, folded.text);
}

}  // namespace

TEST_CASE("huge, realigned, hand-written and signal frames are walked") {
  for (const std::string program : {"frames", "frames_static", "frames_clang"}) {
    ForEachUnwinder(program, OddFrames(), [](const Recorded& run) {
      const FoldedStacks folded = run.Folded("samples");
      CheckOddFrames(folded, FromMain(""));
      CHECK(folded.Through(kSignalReturn + ";Handler") == folded.Through("Handler"));
      CheckPath(folded, "InThread", FromThreadStart(folded, "InThread"));
    });
  }
}

#ifdef __aarch64__
TEST_CASE("signed return addresses are walked") {
  ForEachUnwinder("frames_signed", Concat({"generated"}, OddFrames()), [](const Recorded& run) {
    const FoldedStacks folded = run.Folded("samples");
    CheckOddFrames(folded, FromMain(""));
    CheckPath(folded, "Generated", FromMain("Generated"));
  });
}
#endif

TEST_CASE("musl is walked, though it has no call frame information") {
  ForEachUnwinder("frames_musl", OddFrames(), [](const Recorded& run) {
    const FoldedStacks folded = run.Folded("samples");
    const auto in_main = std::find_if(folded.stacks.begin(), folded.stacks.end(),
                                      [](auto& stack) { return Contains(stack.first, ";main;"); });
    REQUIRE(in_main != folded.stacks.end());
    CheckOddFrames(folded, in_main->first.substr(0, in_main->first.find(";main;")) + ";main;");
  });
}

TEST_CASE("stubs and the dynamic linker's resolver are walked") {
  for (const std::string program : {"frames", "frames_clang"}) {
    ForEachUnwinder(program, {"stubs"}, [](const Recorded& run) {
      const FoldedStacks folded = run.Folded("samples");
      CheckPath(folded, "Stubs", FromMain("Stubs"));
      CheckPath(folded, "labs@plt", FromMain("Stubs;labs@plt"));
      CHECK_MESSAGE(folded.Complete() == folded.total, folded.text);
    });
  }
  const auto check_resolver = [](const Recorded& run) {
    const FoldedStacks folded = run.Folded("samples");
    CheckPath(folded, "_dl_fixup", "_start");
    CHECK_MESSAGE(folded.Complete() == folded.total, folded.text);
  };
  ForEachUnwinder("frames", {"stubs"}, check_resolver, {.env = {"LD_BIND_NOT=1"}});
}

TEST_CASE("samples in the vDSO and in the kernel have their user stacks") {
  ForEachUnwinder("frames", {"clock", "kernel"}, [](const Recorded& run) {
    const FoldedStacks folded = run.Folded("samples");
    CheckPath(folded, "Clock", FromMain("Clock"));
    // The handshake reads too, and may be sampled.
    CheckPath(folded, "Kernel;read", FromMain("Kernel;read"));
    CHECK(folded.Through("vfs_read") >= kEnoughSamples);
    CHECK(folded.Through("read") >= folded.Through("vfs_read"));
    CHECK(folded.Through(kSystemCallEntry) >= folded.Through("vfs_read"));
    CHECK_MESSAGE(folded.Complete() == folded.total, folded.text);
    const JsonReport objects = run.Json("samples", {"--by-object"});
    CHECK_MESSAGE(objects.Inclusive("[vdso]") >= kEnoughSamples, objects.text);
    CHECK_MESSAGE(objects.Self("[kernel]") >= kEnoughSamples, objects.text);
  });
}

TEST_CASE("generated code is crossed by its frame pointer") {
  ForEachUnwinder("frames", {"generated"}, [](const Recorded& run) {
    CheckPath(run.Folded("samples"), "Work", FromMain("Generated"));
  });
}

TEST_CASE("fibers, and the call that makes a thread, have whole stacks") {
  ForEachUnwinder("frames", {"fiber", "churn"}, [](const Recorded& run) {
    const FoldedStacks folded = run.Folded("samples");
    CHECK(folded.Through("InFiber;Work") >= kEnoughSamples);
    CHECK_MESSAGE(folded.Complete() >= folded.total * 95 / 100, folded.text);
    CHECK(folded.Through("Churn;pthread_create") > 0);
  });
}

TEST_CASE("a stack of nearly 500 frames is whole") {
  ForEachUnwinder("frames", {"490"}, [](const Recorded& run) {
    CheckPath(run.Folded("samples"), "Work", FromMain(Recursion(490)));
  });
}

TEST_CASE("a stack that is too deep, or cannot be walked, gets no false root") {
  ForEachUnwinder("frames", {"700", "inexpressible"}, [](const Recorded& run) {
    const FoldedStacks folded = run.Folded("samples");
    CheckPath(folded, Recursion(500), "[truncated];Recurse");
    CheckPath(folded, "Inexpressible;Work", "[truncated];Inexpressible;Work");
  });
}

TEST_CASE("a new process has whole stacks from its first instruction") {
  TestDaemon daemon;
  for (const std::string unwind : kUnwindModes) {
    const FoldedStacks folded =
        daemon.Run(CpuOnly(unwind), {Program("frames")}, {.env = {"WORK_BEFORE_MAIN=1"}})
            .Folded("samples");
    // The frame between the two is inlined, and is known only where libc has its DWARF.
    CheckPath(folded, "BeforeMain", "_start;__libc_start_main");
  }
}

TEST_CASE("Go is walked and named, stripped or not") {
  TestDaemon daemon;
  const std::string program = daemon.dir().File("busy");
  for (const std::string flags : {"-ldflags=", "-ldflags=-s -w"}) {
    RunOk({"go", "build", flags, "-o", program, SourcePath("tests/e2e/stacks/programs/busy.go")},
          {.env = {"GOCACHE=" + daemon.dir().File("cache"), "GOPATH=" + daemon.dir().File("go")}});
    for (const std::string unwind : kUnwindModes) {
      INFO(flags, " with --unwind ", unwind);
      const FoldedStacks folded = daemon.Run(CpuOnly(unwind), {program}).Folded("samples");
      CheckPath(folded, "main.work;main.spin", "runtime.goexit");
    }
  }
}

}  // namespace profd::test
