// Code that is replaced, moved or shared.

#include "tests/e2e/stacks/stack_checks.h"

namespace profd::test {
namespace {

void CheckTurns(const FoldedStacks& folded) {
  CheckPath(folded, "FirstWork", FromMain("UseFirst;Use;Enter;FirstWork"));
  CheckPath(folded, "OtherWork", FromMain("UseOther;Use;Enter;OtherWork"));
}

}  // namespace

TEST_CASE_FIXTURE(TestDaemon, "libraries that take turns quickly keep their own callers" *
                                  doctest::test_suite("long")) {
  constexpr int kRounds = 150;
  const Args turns = {Program("turns"), std::to_string(kRounds), Program("first_turn.so"),
                      Program("other_turn.so")};
  CheckTurns(AttachAndRun(CpuOnly(), turns).Folded("samples"));
  const Args both = {"--heap", "exact", "--freq", "999"};
  for (const Recorded& run : {AttachAndRun(both, turns), Run(both, turns)}) {
    CheckTurns(run.Folded("samples"));
    CHECK_FALSE(run.Json("samples").Warns("fixed address"));
    CheckTurns(run.Folded("alloc_objects"));
    const JsonReport bytes = run.Json("alloc_space");
    CHECK(bytes.Self("FirstWork") == kRounds * 200);
    CHECK(bytes.Self("OtherWork") == kRounds * 600);
  }
}

TEST_CASE_FIXTURE(TestDaemon, "libraries that take turns at a fixed address are noticed") {
  const Args turns = {Program("turns"), "150", Program("first_fixed.so"),
                      Program("other_fixed.so")};
  const Recorded copied = AttachAndRun(CpuOnly("copy"), turns);
  CheckTurns(copied.Folded("samples"));
  CHECK_FALSE(copied.Json("samples").Warns("fixed address"));

  const Recorded walked = AttachAndRun(CpuOnly(), turns);
  const FoldedStacks folded = walked.Folded("samples");
  INFO(folded.text);
  const int64_t right = folded.Through("main;UseFirst;Use;Enter;FirstWork") +
                        folded.Through("main;UseOther;Use;Enter;OtherWork");
  const int64_t all = folded.Through("FirstWork") + folded.Through("OtherWork");
  CHECK(right > all * 8 / 10);
  CHECK((right == all || walked.Json("samples").Warns("fixed address")));
}

TEST_CASE_FIXTURE(TestDaemon, "code that was moved to other memory keeps its names and stacks") {
  const auto record = [&](const Args& command, const Args& options) {
    Child program(command);
    AwaitReady(program);
    Recorded run = Attach(program.pid(), options);
    Go(program);
    AwaitReady(program);
    ProfctlOk({"detach"});
    return run;
  };
  for (const std::string how : {"anonymous", "memfd", "part", "overwrite"}) {
    for (const std::string when : {"early", "late"}) {
      const std::string program =
          when == "early" && (how == "memfd" || how == "part") ? "moved_lld" : "moved";
      INFO(program, " ", how, " ", when);
      const FoldedStacks folded =
          record({Program(program), how, when}, CpuOnly()).Folded("samples");
      CheckPath(folded, "Hot", FromMain("Hot"));
      CHECK_MESSAGE(folded.Through("[unknown]") == 0, folded.text);
    }
  }
  const JsonReport calls =
      record({Program("moved"), "anonymous", "early"}, {"--heap", "off", "--count-calls", "Hot"})
          .Json("calls");
  CHECK(calls.accuracy == "partial");
  CHECK_MESSAGE(calls.Warns("uprobes cannot reach"), calls.text);
}

TEST_CASE_FIXTURE(TestDaemon, "a row that stands for several functions says so") {
  const JsonReport report = Run(CpuOnly(), {Program("folded")}).Json("samples");
  INFO(report.text);
  CHECK(report.Warns(report.Has("Left") ? "Left is also Right" : "Right is also Left"));
  CHECK(report.warnings.size() == 1);
}

}  // namespace profd::test
