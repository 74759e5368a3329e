// Go moves between a goroutine's stack and its thread's.

#include "tests/e2e/stacks/stack_checks.h"

namespace profd::test {

TEST_CASE("Go is walked from the clock, the system stack, C code and callbacks" *
          doctest::test_suite("long")) {
  TestDaemon daemon;
  const std::string stripped = daemon.dir().File("stripped");
  RunOk({"strip", "-o", stripped, Program("go_switches")});
  for (const std::string& program : {Program("go_switches"), stripped}) {
    INFO(program);
    const FoldedStacks folded = daemon.Run(CpuOnly(), {program}).Folded("samples");
    INFO(folded.text);
    const std::string main = "runtime.goexit;runtime.main;main.main;";
    CheckPath(folded, "main.framed", main + "main.framed");
    CheckPath(folded, "main.calledBack", main + "main.throughC");
    CheckPath(folded, "runtime.gosched_m", "runtime.mcall");
#ifdef __aarch64__
    // Go preempts by signals. A sample can find the kernel halfway through changing the registers.
    const int64_t cut = folded.Through("[truncated];main.leaf");
    CHECK(cut <= folded.Through("main.leaf") / 200);
#else
    const int64_t cut = 0;
#endif
    CHECK(folded.Through("main.leaf") - cut ==
          folded.Through("main.framed;main.leaf") + folded.Through("main.calledBack;main.leaf"));
    for (const std::string work : {"main.ticks", "main.inC", "main.traces"}) {
      CHECK_MESSAGE(folded.Through(main + work) > folded.total / 12, work);
    }
    CHECK(folded.Complete() >= folded.total * 98 / 100);
  }
}

}  // namespace profd::test
