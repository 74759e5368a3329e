#include <sys/stat.h>

#include <csignal>

#include "tests/e2e/live/live.h"

namespace profd::test {
namespace {

TEST_CASE("one attach to stock PostgreSQL under pgbench says where the CPU goes and who allocates" *
          doctest::test_suite("long")) {
  const TestDaemon daemon;
  const TempDir dir;
  chmod(dir.path().c_str(), 0777);
  const ChildOptions as_nobody{.directory = dir.path(), .user = 65534};
  const std::string bin =
      RunOk({"sh", "-c", "printf %s $(ls -d /usr/lib/postgresql/*/bin/ | tail -n 1)"}).out;
  RunOk({bin + "initdb", "--no-sync", "--username", "bench", "data"}, as_nobody);
  Child server({bin + "postgres", "-D", "data", "-F", "-h", "", "-k", dir.path()}, as_nobody);
  const Args pgbench = {bin + "pgbench", "-h", dir.path(), "-U", "bench", "postgres"};
  REQUIRE(Eventually([&] { return RunCommand(Concat(pgbench, {"-i"})).status == 0; }));
  const Args attach = {"attach", std::to_string(server.pid()), "--duration", "1500ms"};
  {
    Child load(Concat(pgbench, {"-c", "4", "-T", "600"}));
    CheckHas(daemon.ProfctlOk(attach), {"attach with --children"});
    for (const Args& mode : {Args{}, Args{"--inject"}}) {
      const std::string screen = daemon.ProfctlOk(Concat(Concat(attach, {"--children"}), mode));
      CheckHas(screen,
               {" processes, ", mode.empty() ? "shares only" : " malloc calls, ", "postgres\n"});
      const JsonReport cpu =
          Recorded{daemon.socket(), screen.substr(0, screen.find('\n'))}.Json("cpu");
      CHECK(cpu.Inclusive("PostgresMain") > cpu.total * 8 / 10);
      const JsonReport calls =
          Recorded{daemon.socket(), screen.substr(0, screen.find('\n'))}.Json("alloc_objects");
      CHECK(calls.Inclusive("PostgresMain") > calls.total * 9 / 10);
      CheckHas(screen, {calls.rows.at(0).name, "called by "});
    }
    // All clients update the one branch's row.
    const std::string screen =
        daemon.ProfctlOk(Concat(attach, {"--children", "--wall", "--heap=off"}));
    const Recorded waits{daemon.socket(), screen.substr(0, screen.find('\n'))};
    const JsonReport for_rows = waits.Json("wait", {"--focus=^ProcSleep$"});
    CHECK(for_rows.Self("[wait: lock]") > 0);
    CHECK(for_rows.Self("[wait: idle]") == 0);
    CHECK(load.Running());
  }
  server.Signal(SIGINT);
  CHECK(server.Wait().status == 0);
}

}  // namespace
}  // namespace profd::test
