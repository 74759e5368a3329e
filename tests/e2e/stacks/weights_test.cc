// How much each stack and thread is charged.

#include "tests/e2e/stacks/stack_checks.h"

namespace profd::test {
namespace {

double HeavyPercent(const JsonReport& report) {
  const auto heavy = static_cast<double>(report.Inclusive("Heavy"));
  return 100 * heavy / (heavy + static_cast<double>(report.Inclusive("Light")));
}

double RealFrequency(const JsonReport& report) {
  const std::string key = R"("real_freq":)";
  return std::stod(report.text.substr(report.text.find(key) + key.size()));
}

}  // namespace

TEST_CASE("two functions that share the CPU 3:1 are reported so") {
  const TestDaemon daemon;
  for (const std::string unwind : kUnwindModes) {
    const JsonReport report =
        daemon.AttachAndRun(CpuOnly(unwind), {Program("weights"), "cpu"}).Json("cpu");
    INFO(report.text);
    CHECK(std::abs(HeavyPercent(report) - 75) <= 3);
    // It spins for 0.96 s by its own clock. An emulator drops ticks, which the report's rate shows,
    // and cpu-clock runs on while a hypervisor is busy.
    CHECK(static_cast<double>(report.total) * 999 / RealFrequency(report) > 800e6);
    CHECK(report.total < 1'500'000'000);
  }
}

// The kernel varies this event's period to hold the frequency, as it does for cycles.
TEST_CASE("each sample weighs as much as its period") {
  const TestDaemon daemon;
  const Recorded run = daemon.AttachAndRun(Concat(CpuOnly(), {"--event", "page-faults"}),
                                           {Program("weights"), "faults"});
  const JsonReport faults = run.Json("page_faults");
  INFO(faults.text);
  CHECK(std::abs(faults.total - 240'000) < 24'000);
  CHECK(std::abs(HeavyPercent(faults) - 75) <= 5);
  CHECK(run.Json("samples").total < faults.total / 4);
}

TEST_CASE("threads are covered, present and future, also after the main thread's exit") {
  const TestDaemon daemon;
  for (const std::string unwind : kUnwindModes) {
    INFO("--unwind ", unwind);
    const Recorded run = daemon.AttachAndRun(CpuOnly(unwind), {Program("threads")});
    const FoldedStacks folded = run.Folded("samples");
    for (const std::string thread : {"Present", "Future", "Survivor"}) {
      CheckPath(folded, thread, FromThreadStart(folded, thread));
    }
    const JsonReport threads = run.Json("samples", {"--by-thread"});
    CHECK_MESSAGE(threads.SelfContaining("present") >= kEnoughSamples, threads.text);
    CHECK_MESSAGE(threads.SelfContaining("future") >= kEnoughSamples, threads.text);
  }
}

TEST_CASE("16,384 different stacks are all kept" * doctest::test_suite("long")) {
  const TestDaemon daemon;
  const Recorded run =
      daemon.AttachAndRun({"--heap", "count", "--freq", "0"}, {Program("weights"), "paths"});
  const FoldedStacks folded = run.Folded("alloc_objects");
  CHECK(folded.stacks.size() == 16384);
  CHECK(folded.Complete() == 16384);
  CHECK(run.Json("alloc_objects").accuracy == "exact");
}

}  // namespace profd::test
