#include <csignal>
#include <filesystem>

#include "tests/e2e/client/expectations.h"

namespace profd::test {
namespace {

std::string ReadyPid(Child& program) {
  AwaitReady(program);
  return std::to_string(program.pid());
}

void DoRound(Child& program) {
  Go(program);
  AwaitReady(program);
}

int64_t AllocationsIn(const TestDaemon& daemon, const Args& sources) {
  const Args report = Concat({"report", "--alloc-objects", "--format", "json"}, sources);
  return JsonReport::Parse(daemon.ProfctlOk(report)).Self("Allocate");
}

TEST_CASE("several recordings are listed, read, detached and merged on their own") {
  const TestDaemon daemon;
  Child first({Program("busy"), "9"});
  Child second({Program("busy"), "3"});
  const std::string first_pid = ReadyPid(first);
  CHECK(daemon.ProfctlOk({"attach", first_pid, "--heap", "exact"}) == "r1\n");
  CHECK(daemon.ProfctlOk({"attach", "--heap=exact", ReadyPid(second)}) == "r2\n");
  DoRound(first);
  DoRound(second);
  CHECK(HasLine(daemon.ProfctlOk({"status"}), "recordings", "2 active, 0 stored"));
  CHECK(daemon.ProfctlOk({"detach", first_pid}) == "r1\n");
  DoRound(first);
  CHECK(second.Wait().status == 0);

  CHECK(Eventually([&] { return HasLine(daemon.ProfctlOk({"list"}), "r2", "exited"); }));
  CHECK(HasLine(daemon.ProfctlOk({"list"}), "r1", "detached  " + first_pid));
  CHECK(Contains(daemon.ProfctlOk({"list", "--format", "json"}), R"("state": "detached")"));
  CHECK(Contains(daemon.ProfctlOk({"status", "--format", "json"}),
                 R"("pid": )" + std::to_string(daemon.pid())));
  CHECK(AllocationsIn(daemon, {first_pid}) == 100);
  CHECK(AllocationsIn(daemon, {}) == 300);
  CHECK(AllocationsIn(daemon, {"r1", "r2"}) == 400);

  const Outcome gate = daemon.Profctl({"diff", "r1", "r2", "--alloc_objects", "--fail-above=50"});
  CHECK(gate.status == 1);
  CHECK(Contains(gate.out, "Allocate"));
  CHECK(daemon.Profctl({"diff", "r2", "r1", "--alloc_objects", "--fail-above=50"}).status == 0);
}

TEST_CASE("detach stops what still records, though a later recording has ended") {
  const TestDaemon daemon;
  Child program({Program("busy")});
  const std::string pid = ReadyPid(program);
  for (int i = 0; i < 3; ++i) daemon.ProfctlOk({"attach", pid, "--heap", "off"});
  CHECK(daemon.ProfctlOk({"detach"}) == "r3\n");
  CHECK(daemon.ProfctlOk({"detach", pid}) == "r2\n");
  CHECK(daemon.ProfctlOk({"detach"}) == "r1\n");
  CHECK(daemon.ProfctlOk({"detach"}) == "r3\n");
}

TEST_CASE("attach --duration detaches when it cannot print") {
  const TestDaemon daemon;
  Child program({Program("busy")});
  const Args attach = daemon.ProfctlCommand({"attach", ReadyPid(program), "--duration=1h"});
  CHECK(RunCommand(Concat({"sh", "-c", R"("$@" >/dev/full)", "sh"}, attach)).status == 1);
  CHECK(HasLine(daemon.ProfctlOk({"list"}), "r1", "detached"));
}

TEST_CASE("one recording takes several processes, and reads back from a file with no daemon") {
  const TestDaemon daemon;
  Child first({Program("busy")});
  Child second({Program("busy")});
  daemon.ProfctlOk({"attach", ReadyPid(first), ReadyPid(second), "--heap", "exact"});
  first.Wait();
  second.Wait();
  CHECK(AllocationsIn(daemon, {}) == 200);
  const std::string file = daemon.dir().File("both.pb.gz");
  CHECK(daemon.ProfctlOk({"report", "-o", file}).empty());
  const Args view = {"--format", "folded", "--by-process"};
  CHECK(RunOk(Alone(Concat({"report", file}, view))).out ==
        daemon.ProfctlOk(Concat({"report"}, view)));
}

TEST_CASE("attach --duration reports and saves, however it ends") {
  const TestDaemon daemon;
  Child program({Program("busy"), "2"});
  const std::string pid = ReadyPid(program);
  const std::string file = daemon.dir().File("saved");
  const auto attach = [&](const std::string& duration) {
    return daemon.ProfctlCommand(
        {"attach", pid, "--heap=exact", "--duration", duration, "-o", file});
  };
  CHECK(RunOk(attach("50ms")).out.starts_with("r1\n"));
  CHECK(HasLine(daemon.ProfctlOk({"list"}), "r1", "detached"));

  Child interrupted(attach("1h"));
  interrupted.AwaitLine("r2");
  DoRound(program);
  interrupted.Signal(SIGTERM);
  CHECK(Contains(interrupted.Wait().out, "Allocate"));
  CHECK(AllocationsIn(daemon, {file}) == 100);

  Child outlived(daemon.ProfctlCommand({"attach", pid, "--duration=1h", "--format=json"}));
  REQUIRE(Eventually([&] { return Contains(outlived.Err(), "r3\n"); }));
  program.Wait();
  CHECK(JsonReport::Parse(outlived.Wait().out).Inclusive("Spin") > 0);
}

TEST_CASE("each mistake gives one line with the remedy, and starts no recording") {
  const TestDaemon daemon;
  Child program({Program("busy")});
  const std::string pid = ReadyPid(program);
  CheckRefusal(RunCommand(Alone({"list"})), 1, "systemctl start profd");
  CheckRefusal(daemon.Profctl({"attach", "2147483647"}), 1, "2147483647");
  CheckRefusal(daemon.Profctl({"attach", "redis"}), 2, "pidof");
  CheckRefusal(daemon.Profctl({"attach"}), 2, "PIDs");
  CheckRefusal(daemon.Profctl({"attach", pid, "--heap", "lots"}), 2, "exact|count");
  CheckRefusal(daemon.Profctl({"attach", pid, "-o", "x.pb.gz"}), 2, "--duration");
  CheckRefusal(daemon.Profctl({"attach", pid, "--duration=1h", "-o", "/nonexistent/x"}), 1, "-o");
  CheckRefusal(daemon.Profctl({"attach", pid, "--duration=1h", "--focus", "("}), 2, "--focus");
  CheckRefusal(daemon.Profctl({"attach", "--name", "("}), 2, "--name");
  CheckRefusal(daemon.Profctl({"attach", "--unit", "none", "--children"}), 2, "by PID");
  CheckRefusal(daemon.Profctl({"run", "--heap=count", "--leaks", "true"}), 2, "--heap exact");
  CheckRefusal(daemon.Profctl({"report"}), 1, "attach");
  CheckRefusal(daemon.Profctl({"report", "r9"}), 1, "r9");
  CheckRefusal(daemon.Profctl({"detach", "everything"}), 2, "profctl list");
  CheckRefusal(daemon.Profctl({"report", "no\nsuch\033file"}), 1, "no\\x0asuch\\x1bfile");
  CHECK(daemon.ProfctlOk({"list", "--format", "json"}) == "[]\n");
}

TEST_CASE("a user without privileges is told to use sudo") {
  const TestDaemon daemon;
  // The build may lie in a folder that the user cannot enter.
  const std::string profctl = daemon.dir().File("profctl");
  std::filesystem::copy(ProfctlPath(), profctl);
  std::filesystem::copy(ProfdPath(), daemon.dir().File("profd"));
  const ChildOptions nobody = {.env = {"TMPDIR"}, .directory = "/", .user = 65534};
  CheckRefusal(RunCommand({profctl, "--socket", daemon.socket(), "list"}, nobody), 1, "sudo");
  CheckRefusal(RunCommand({profctl, "--socket=/nonexistent", "run", "echo"}, nobody), 1, "sudo");
}

TEST_CASE("inside a PID namespace, profctl's own PIDs are understood") {
  const TestDaemon daemon;
  const std::string script = R"(
    mkfifo in out
    "$0" 2 <in >out &
    exec 3>in 4<out
    read ready <&4
    "$1" attach $! --heap exact >&2
    echo >&3
    read ready <&4
    "$1" list | grep -q "recording $! " || exit 1
    "$1" report $! --alloc-objects --format json)";
  // LeakSanitizer cannot work with another namespace's /proc.
  const Outcome outcome =
      RunOk({"unshare", "--pid", "--fork", "sh", "-ec", script, Program("busy"), ProfctlPath()},
            {.env = {"PROFD_SOCKET=" + daemon.socket(), "ASAN_OPTIONS=detect_leaks=0"},
             .directory = daemon.dir().path()});
  CHECK(JsonReport::Parse(outcome.out).Self("Allocate") == 100);
}

}  // namespace
}  // namespace profd::test
