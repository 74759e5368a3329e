#include <doctest/doctest.h>

#include "tests/support/daemon.h"

namespace profd::test {
namespace {

ChildOptions OnOldKernel(const std::string& assume_fix) {
  return {
      .env = {"LD_PRELOAD=" + Program("old_kernel.so"), "PROFD_ASSUME_KERNEL_FIX=" + assume_fix}};
}

}  // namespace

TEST_CASE_FIXTURE(DaemonClient, "a kernel that can deadlock is refused, with the remedy") {
  const Args daemon = {ProfdPath(),  "--socket", socket(),    "--state-dir",
                       dir().path(), "--config", "/dev/null", "--exit-with-stdin"};
  for (const Args& command :
       {daemon, ProfctlCommand({"run", "true"}), ProfctlCommand({"doctor"})}) {
    const Outcome outcome = RunCommand(command, OnOldKernel("0"));
    const std::string said = outcome.out + outcome.err;
    INFO(said);
    CHECK(outcome.status != 0);
    CHECK(Contains(said, "6.1.27) can deadlock"));
    CHECK(Contains(said, "6.1.37-1"));
    CHECK(Contains(said, "PROFD_ASSUME_KERNEL_FIX=1"));
  }
}

TEST_CASE("the override admits it, for a daemon and for run's private one" *
          doctest::test_suite("long")) {
  const DaemonClient alone;
  const Args run = {"run", "--heap", "off", "-o", alone.dir().File("true.pb.gz"), "true"};
  const Outcome outcome = alone.Profctl(run, OnOldKernel("1"));
  CHECK_MESSAGE(outcome.status == 0, outcome.err);

  // As with a service, whose environment the user's shell lacks.
  const TestDaemon daemon({}, OnOldKernel("1"));
  const Outcome doctor = daemon.Profctl({"doctor"}, OnOldKernel(""));
  INFO(doctor.out);
  CHECK(doctor.status == 0);
  CHECK(Contains(doctor.out, "can deadlock unless"));
}

}  // namespace profd::test
