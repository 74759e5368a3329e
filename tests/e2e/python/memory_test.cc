#include "tests/e2e/live/live.h"
#include "tests/e2e/python/python.h"

namespace profd::test {
namespace {

constexpr int64_t kObjects = 200'000;
constexpr const char* kUncounted = "small objects are not in these figures";

int64_t AllocatedBy(const Recorded& recorded, const std::string& function, const char* metric) {
  return recorded.Json(metric).Inclusive(function);
}

TEST_CASE_FIXTURE(TestDaemon,
                  "--python-objects counts each object once" * doctest::test_suite("long")) {
  const Args record{"--freq=0", "--python-objects"};
  Recorded recorded;
  SUBCASE("under run") { recorded = Run(record, Script("objects")); }
  SUBCASE("after an injection") {
    recorded = AttachAndRun(Concat(record, {"--inject"}), Script("objects"));
  }
  SUBCASE("when Python passes them to malloc") {
    recorded = Run(record, Script("objects"), {.env = {HasGil() ? "PYTHONMALLOC=malloc" : "X=1"}});
  }
  // The loop makes an integer each time too, unless it can reuse the last.
  const JsonReport lines = recorded.Json("alloc_objects", {"--by-line"});
  CHECK(lines.Self(ScriptPath() + ":" + LineOf("objects")) == kObjects);
  // From 3.12 the table of interned strings holds a pointer to malloc, which an injection misses.
  CHECK((lines.accuracy == "exact" || (PythonMinor() >= 12 && lines.Warns("saved pointers"))));
  CHECK_FALSE(lines.Warns(kUncounted));
  CHECK(AllocatedBy(recorded, "make_large", "alloc_space") ==
        doctest::Approx(100 * 100'000).epsilon(0.001));
  CHECK(AllocatedBy(recorded, "make_objects", "peak_space") >= kObjects * 15);
  CHECK(AllocatedBy(recorded, "make_objects", "inuse_space") < 1000);
}

TEST_CASE_FIXTURE(TestDaemon,
                  "or samples them, with an exact total" * doctest::test_suite("long")) {
  const Args record{"--freq=0", "--python-objects"};
  const ChildOptions same_hashes{.env = {"PYTHONHASHSEED=1"}};
  const JsonReport exact = Run(record, Script("objects"), same_hashes).Json("alloc_objects");
  const JsonReport sampled =
      Run(Concat(record, {"--heap=sampled", "--sample-bytes=2048"}), Script("objects"), same_hashes)
          .Json("alloc_objects");
  CHECK(sampled.total == doctest::Approx(exact.total).epsilon(0.002));
  CHECK(sampled.Inclusive("make_objects") ==
        doctest::Approx(exact.Inclusive("make_objects")).epsilon(0.15));
}

TEST_CASE_FIXTURE(TestDaemon, "without it the report says that they are missing" *
                                  doctest::test_suite("long")) {
  const JsonReport pooled = Run({"--freq=0"}, Script("objects")).Json("alloc_objects");
  CHECK(pooled.Inclusive("make_objects") < 100);
  CHECK(pooled.Warns(kUncounted));

  Child script(Script("objects"));
  AwaitReady(script);
  const Outcome refused = Profctl({"attach", std::to_string(script.pid()), "--python-objects"});
  CHECK(refused.status != 0);
  CHECK(Contains(refused.err, "add --inject"));
}

TEST_CASE_FIXTURE(TestDaemon, "a later recording without it leaves the objects alone" *
                                  doctest::test_suite("long")) {
  Child script({Python(), "-c", R"(
import sys
def churn(): [object() for _ in range(50000)]
print("ready", flush=True)
for line in sys.stdin:
    bytearray(10000); __import__("zlib").compress(b""); churn(); print("done", flush=True)
)"});
  AwaitReady(script);
  const auto count = [&](const Args& record) {
    const Recorded recorded = Attach(script.pid(), Concat({"--freq=0", "--inject"}, record));
    script.Write("\n");
    script.AwaitLine("done");
    ProfctlOk({"detach", recorded.source});
    return AllocatedBy(recorded, "churn", "alloc_objects");
  };
  CHECK(count({"--python-objects"}) >= 50'000);
  CHECK(count({}) < 1000);
  CHECK(count({"--python-objects"}) >= 50'000);
}

TEST_CASE_FIXTURE(TestDaemon, "hooks that tracemalloc could remove make the counts partial" *
                                  doctest::test_suite("long")) {
  const Recorded recorded = AttachAndRun({"--freq=0", "--inject", "--python-objects"},
                                         Script("objects", {Python(), "-X", "tracemalloc"}));
  CHECK(recorded.Json("inuse_space").Warns("tracemalloc"));
}

TEST_CASE_FIXTURE(TestDaemon,
                  "leaks and RSS point at a line of the script" * doctest::test_suite("long")) {
  Args record{"--resident", "--freq=0"};
  SUBCASE("from the library") { record.emplace_back("--inject"); }
  SUBCASE("from uprobes") { record.emplace_back("--heap=exact"); }
  Child script(Script("leak"));
  AwaitReady(script);
  const Recorded recorded = Attach(script.pid(), record);
  script.Write("\n");
  const std::string line = ScriptPath() + ":" + LineOf("leak");
  CHECK(Eventually(
      [&] { return recorded.Json("resident", {"--by-line"}).Inclusive(line) > 20'000'000; }));
  CheckHas(recorded.Report({"--leaks", "--alloc-fn=Leak"}),
           {"  remember ", "script.py:" + LineOf("leak")});
}

TEST_CASE_FIXTURE(TestDaemon, "allocations of the standard library go to the script's own line" *
                                  doctest::test_suite("long")) {
  const std::string script = dir().Write("pack.py", R"(import gzip
def pack():
    for _ in range(20): gzip.compress(b"x")
pack()
)");
  const Recorded run = Run({"--freq=0"}, {Python(), script});
  const JsonReport own = run.Json("alloc_space", {"--own-code"});
  CHECK(own.rows.at(0).name == "pack");
  CHECK(own.Self("pack") == own.Inclusive("pack"));
  CheckHas(run.Report({"--alloc-space"}), {"pack (pack.py)", "at pack.py:3 (compress)"});
}

}  // namespace
}  // namespace profd::test
