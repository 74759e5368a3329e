// Runs inside the guest, against the installed service. See boot.sh.

#include "common/kernel.h"
#include "tests/e2e/guest/known_answers.h"
#include "tests/e2e/guest/service.h"
#include "tests/e2e/resident/occupant.h"
#include "tests/e2e/waits/waiters.h"

namespace profd::test {

TEST_CASE_FIXTURE(Service, "the service starts on the kernel that was asked for") {
  const std::string series = getenv("PROFD_GUEST_KERNEL");
  CHECK((series == "newest" ? KernelIsAtLeast(6, 13) : KernelRelease().starts_with(series + ".")));
  CHECK(RunOk({"systemctl", "is-active", "profd"}).out == "active\n");
  CHECK(RunCommand({"profctl", "status"}).status == 0);
}

TEST_CASE_FIXTURE(Service, "stacks are complete without frame pointers") {
  for (const char* unwind : {"kernel", "copy"}) {
    const Args record = {"--heap", "off", "--unwind", unwind};
    CheckSpin(AttachAndRun(record, KnownAnswers("spin")), "main;Outer;Spin");
  }
}

TEST_CASE_FIXTURE(Service, "uprobes count the allocations of four threads exactly") {
  CheckHeap(AttachAndRun({"--heap", "exact"}, KnownAnswers("heap")), 4);
}

TEST_CASE_FIXTURE(Service, "doctor finds no private stack, with the unit's capabilities") {
  CHECK(Contains(ProfctlOk({"doctor"}), "checked to have no private stack"));
}

TEST_CASE_FIXTURE(Service, "run counts them exactly too") {
  CheckHeap(Run({"--freq", "99"}, KnownAnswers("heap")), 4);
}

TEST_CASE_FIXTURE(Service, "a thread stays profiled after main has left by pthread_exit") {
  Child program(KnownAnswers("orphan"));
  AwaitReady(program);
  const Recorded recorded = Attach(program.pid(), {"--heap", "exact"});
  Go(program);
  AwaitReady(program);
  CheckSpin(recorded, "OutliveMain;Outer;Spin");

  int64_t allocated = 0;
  const auto churn_once_more = [&] {
    Go(program);
    AwaitReady(program);
    allocated += 500;
    return recorded.Json("alloc_objects");
  };
  // On kernels where probes die with the main thread, the daemon needs a moment to restore them.
  REQUIRE(Eventually([&] { return churn_once_more().Self("Churn") > 0; }));
  const int64_t before = churn_once_more().Self("Churn");
  const JsonReport calls = churn_once_more();
  INFO(calls.text);
  CHECK(calls.Self("Churn") == before + 500);
  CHECK((calls.Self("Churn") == allocated || calls.accuracy == "partial"));
}

TEST_CASE_FIXTURE(Service,
                  "blocked threads have their stacks and causes, and locks their holders") {
  const Waiters blocked({Program("waiters"), "causes"});
  CheckCauses(RecordWaits(*this, blocked.pid(), "3s"), /*is_emulated=*/true);
  const Waiters contending({Program("waiters"), "locks"});
  const FoldedStacks blocking = RecordWaits(*this, contending.pid(), "2s").Folded("blocking");
  INFO(blocking.text);
  CHECK(blocking.Through("HoldMutex()") > blocking.total / 3);
}

TEST_CASE_FIXTURE(Service, "RSS is split into its parts") {
  Child program({Program("occupant"), "parts"});
  AwaitReady(program);
  CheckLateAttach(*this, program, program.pid(), {});
}

TEST_CASE_FIXTURE(Service, "Python's frames are in samples, waits and allocations") {
  const Waiters script({"/usr/bin/python3", "-S", "-c", R"(
import _thread, sys, time
def nap(): time.sleep(1000)
def work():
    while True: bytearray(10000); sum(range(100000))
_thread.start_new_thread(nap, ())
_thread.start_new_thread(work, ())
print("ready", flush=True)
sys.stdin.readline()
)"});
  const Recorded recorded = Attach(script.pid(), {"--wall", "--heap=count"});
  CHECK(Eventually([&] {
    return recorded.Json("samples").Inclusive("work") > 20 &&
           recorded.Json("alloc_objects").Inclusive("work") > 0 &&
           recorded.Json("wait").Inclusive("nap") > 0;
  }));
}

TEST_CASE_FIXTURE(Service, "calls are counted exactly") {
  const Args record = {"--freq", "0", "--heap", "off", "--count-calls", "Counted"};
  CHECK(Run(record, KnownAnswers("calls")).Folded("calls").EndingIn("main;Counted") == 1234);
}

}  // namespace profd::test
