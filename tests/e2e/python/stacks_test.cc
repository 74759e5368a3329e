#include "tests/e2e/live/live.h"
#include "tests/e2e/python/python.h"
#include "tests/e2e/waits/waiters.h"

namespace profd::test {
namespace {

const Args kWithUprobes{"--heap-source=uprobes"};

// Versions before 3.12 ignore the option.
Args UnderPerf() { return {Python(), "-X", "perf"}; }

TEST_CASE_FIXTURE(TestDaemon, "allocations have Python's frames among the native ones" *
                                  doctest::test_suite("long")) {
  Args record{"--freq=0"};
  Args interpreter{Python()};
  SUBCASE("from the library") {}
  SUBCASE("from uprobes") { record = Concat(record, kWithUprobes); }
  SUBCASE("from the library, under -X perf") { interpreter = UnderPerf(); }
  CheckShapes(Run(record, Script("shapes", interpreter)));
}

TEST_CASE_FIXTURE(TestDaemon,
                  "a live script's CPU time goes to its functions" * doctest::test_suite("long")) {
  Args record{"--freq=999", "--heap=off"};
  Args interpreter{Python()};
  SUBCASE("walked in the kernel") {}
  SUBCASE("copied") { record.emplace_back("--unwind=copy"); }
  SUBCASE("under -X perf") { interpreter = UnderPerf(); }
  const Recorded recorded = AttachAndRun(record, Script("spin", interpreter));
  CheckShares(recorded);

  const JsonReport rows = recorded.Json("samples");
  CHECK(rows.Self("burn") + rows.Self("step") > rows.Inclusive("heavy"));
  CHECK(rows.Inclusive("_PyEval_EvalFrameDefault") <= rows.total / 200);
  CheckHas(recorded.Report(), {"Python, with its library calls: ", "burn (script.py)"});
  CheckHas(recorded.Report({"--source=^heavy$"}), {"burn(0.03)  # heavy"});
  CHECK(recorded.Json("samples", {"--by-file"}).Self(ScriptPath()) > rows.total / 2);
  CHECK(recorded.Json("samples", {"--by-object"}).Self("[python]") > rows.total / 2);
  const JsonReport native = recorded.Json("samples", {"--no-python"});
  CHECK(native.total == rows.total);
  CHECK_FALSE(native.Has("burn"));
  CHECK(native.Inclusive("_PyEval_EvalFrameDefault") > rows.total * 9 / 10);
}

TEST_CASE_FIXTURE(TestDaemon, "a code object's address is reused, and its name is not" *
                                  doctest::test_suite("long")) {
  Args record{"--freq=0"};
  SUBCASE("in the library") {}
  SUBCASE("under uprobes") { record = Concat(record, kWithUprobes); }
  const JsonReport bytes = Run(record, Script("churn")).Json("alloc_space", {"--focus=^Allocate$"});
  int wrong = 0;
  for (const int first : {1000, 2000}) {
    for (int i = first; i < first + 300; ++i)
      wrong += bytes.Inclusive("f" + std::to_string(i)) != i ? 1 : 0;
  }
  CHECK_MESSAGE(wrong == 0, bytes.text);
}

TEST_CASE_FIXTURE(TestDaemon, "short processes get their names" * doctest::test_suite("long")) {
  const std::string script = dir().Write("brief.py", R"(
import time
def brief():
    end = max(0.03, 3 * time.process_time())
    while time.process_time() < end: sum(range(1000))
brief()
)");
  // Frames are missing while the daemon reads an interpreter's file for the first time.
  Run({"--freq=999", "--heap=off"}, {Python(), script});
  const Recorded run = Run({"--freq=999", "--heap=off"},
                           {"sh", "-c", "for i in $(seq 12); do $0 -S $1; done", Python(), script});
  const JsonReport samples = run.Json("samples");
  INFO(samples.text);
  CHECK(samples.Inclusive("brief") > samples.total / 3);
  CHECK(samples.Inclusive("[unknown]") < samples.total / 20);
}

TEST_CASE_FIXTURE(TestDaemon, "a corrupt chain of frames is cut there, and harms nobody") {
  Args record{"--freq=999"};
  SUBCASE("in the library") {}
  SUBCASE("under uprobes") { record = Concat(record, kWithUprobes); }
  const Recorded run = Run(record, Script("corrupt"));
  CHECK(Contains(run.outcome.out, "unharmed"));
  for (const char* metric : {"alloc_objects", "samples"}) {
    const FoldedStacks stacks =
        Keeping(run.Folded(metric, {"--focus=^(Allocate|Spin)$"}),
                {"[truncated]", "corrupt", "with_bad_caller", "WhileCorrupt"});
    INFO(stacks.text);
    CHECK(stacks.total >= 5);
    CHECK(stacks.Through("[truncated];with_bad_caller") == stacks.total);
    CHECK(stacks.EndingIn("with_bad_caller;WhileCorrupt") == stacks.total);
  }
}

TEST_CASE_FIXTURE(TestDaemon, "waits have Python's frames, and the GIL is a cause of its own") {
  const Waiters program(Script("waits"));
  const Recorded recorded = RecordWaits(*this, program.pid(), "1s");
  const FoldedStacks waits = recorded.Folded("wait");
  const auto waited = [&](const std::string& function, const std::string& cause) {
    return static_cast<double>(WaitedIn(waits, function + ";", cause)) / 1e9;
  };
  INFO(Keeping(waits, {"hold", "want", "rest", "rest_simply", "compete", "[wait: lock]",
                       "[wait: idle]", "[wait: gil]", "[wait: sleep]"})
           .text);
  // On a busy machine it may spend most of its time waiting for a CPU, or for the GIL.
  CHECK(waited("want", "lock") > 0.05);
  CHECK(waited("want", "idle") == 0);
  CHECK(waited("hold", "sleep") > 0.3);
  CHECK(waited("rest", "idle") > 0.9);
  CHECK(waited("rest_simply", "idle") > 0.9);
  CHECK(waited("compete", "lock") + waited("compete", "idle") < 0.05);
  CHECK((waited("compete", "gil") > 0.3) == HasGil());
  CHECK(waits.Complete() > waits.total * 98 / 100);
  const JsonReport blocking = recorded.Json("blocking", {"--own-code"});
  CHECK_MESSAGE(blocking.SelfContaining("hold") > blocking.total / 2, blocking.text);
}

TEST_CASE_FIXTURE(TestDaemon, "counted calls have Python's frames" * doctest::test_suite("long")) {
  const Recorded run = Run({"--freq=0", "--heap=off", "--count-calls=getppid"},
                           {Python(), "-c",
                            "import os\ndef convert():\n"
                            " for _ in range(500): os.getppid()\nconvert()"});
  CHECK(run.Json("calls").Inclusive("convert") == 500);
}

TEST_CASE_FIXTURE(TestDaemon,
                  "--no-python records only native frames" * doctest::test_suite("long")) {
  const Recorded run = Run({"--no-python", "--freq=999"}, Script("churn"));
  for (const char* metric : {"samples", "alloc_objects"}) {
    const JsonReport objects = run.Json(metric, {"--by-object"});
    CHECK(objects.total > 0);
    CHECK_FALSE(objects.Has("[python]"));
  }
}

}  // namespace
}  // namespace profd::test
