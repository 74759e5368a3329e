#include <csignal>
#include <filesystem>

#include "tests/e2e/client/expectations.h"
#include "tests/e2e/client/pseudo_terminal.h"

namespace profd::test {
namespace {

// The heap is off, because a run without probes ends sooner.
Args RunShell(const TestDaemon& daemon, const std::string& script) {
  return daemon.ProfctlCommand({"run", "--heap", "off", "--", "sh", "-c", script});
}

JsonReport SavedAllocations(const std::string& file) {
  return JsonReport::Parse(RunOk(Alone({"report", file, "--alloc-objects", "--format=json"})).out);
}

TEST_CASE("run passes on streams, arguments and environment, and reports on standard error") {
  const TestDaemon daemon;
  Child run(Concat(RunShell(daemon, R"(cat; printf '%s|' "$WORD" "$@"; echo oops >&2; exit 3)"),
                   {"sh", "[a,b]", "", "--", "--help"}),
            {.env = {"WORD=two words"}});
  run.Write("input\n");
  const Outcome outcome = run.Wait();
  CHECK(outcome.status == 3);
  CHECK(outcome.out == "input\ntwo words|[a,b]||--|--help|");
  CHECK(outcome.err.starts_with("oops\n"));
  CHECK(HasLine(outcome.err, "real ", "peak RSS"));
}

TEST_CASE("the command finds its descriptors and signals as it would without profctl") {
  const Args setting = {"env", "--ignore-signal=HUP,CHLD", "--block-signal=USR1"};
  for (const Args& probe : {Args{"grep", "-E", "^(Sig(Blk|Ign)|TracerPid)", "/proc/self/status"},
                            Args{"ls", "/proc/self/fd"}}) {
    const Args profiled = Concat(Alone({"run", "--heap=off"}), probe);
    CHECK(RunOk(Concat(setting, profiled)).out == RunOk(Concat(setting, probe)).out);
  }
}

TEST_CASE("run passes on signals, and ends by the one that ended the command") {
  const TestDaemon daemon;
  Child run(RunShell(daemon, "trap 'echo got' USR1; echo ready; read line; exec sleep 1000"));
  AwaitReady(run);
  run.Signal(SIGUSR1);
  run.AwaitLine("got");
  run.Signal(SIGTERM);
  const Outcome outcome = run.Wait();
  CHECK(outcome.signal == SIGTERM);
  CHECK(Contains(outcome.err, "peak RSS"));
  CHECK(RunCommand(RunShell(daemon, "kill -KILL $$")).signal == SIGKILL);
}

TEST_CASE("Ctrl-C ends the command but neither the private daemon nor the report") {
  PseudoTerminal terminal(Alone({"run", "--heap=off", "--", Program("busy"), "2"}));
  terminal.Await("ready");
  terminal.Type("\n");
  terminal.Await("ready");
  terminal.Type("\003");
  CHECK(terminal.Wait() == 128 + SIGINT);
  CHECK(Contains(terminal.output(), "Spin"));
}

TEST_CASE("a command that cannot be run or recorded does not run") {
  const TestDaemon daemon;
  const std::string mark = daemon.dir().File("mark");
  CheckRefusal(daemon.Profctl({"run", "--", "no-such-command"}), 127, "PATH");
  CheckRefusal(daemon.Profctl({"run", "--", daemon.dir().Write("text", "")}), 126, "executable");
  CheckRefusal(daemon.Profctl({"run", "-o", daemon.dir().path(), "touch", mark}), 1, "directory");
  CheckRefusal(daemon.Profctl({"run", "--count-calls", "*", "touch", mark}), 1, "--count-calls");
  CHECK(!std::filesystem::exists(mark));
}

TEST_CASE("run sees what constructors allocate before main") {
  TestDaemon daemon;
  for (const std::string program : {"early", "early_static"}) {
    CAPTURE(program);
    const Recorded run = daemon.Run({"--heap-source", "uprobes"}, {Program(program)});
    CHECK(run.Json("alloc_objects").Self("AllocateEarly") == 7);
  }
}

TEST_CASE("run works where it may not trace, as under strace -f") {
  const TestDaemon daemon;
  const Outcome outcome =
      RunCommand(Concat({"strace", "-f", "-o", "/dev/null"},
                        daemon.ProfctlCommand({"run", "--heap=off", "--", Program("busy")})),
                 {.env = {"ASAN_OPTIONS=detect_leaks=0"}});
  CHECK(outcome.status == 0);
  CHECK(Contains(outcome.err, "Spin"));
}

TEST_CASE("a private daemon leaves nothing behind") {
  const TempDir temporary;
  const TempDir results;
  const ChildOptions options = {.env = {"TMPDIR=" + temporary.path()}};
  RunOk(Alone({"run", "-o", results.File("busy.pb.gz"), "--", Program("busy")}), options);
  CHECK(std::filesystem::is_empty(temporary.path()));
  CHECK(SavedAllocations(results.File("busy.pb.gz")).Self("Allocate") == 100);

  Child killed(Alone({"run", "--", Program("busy")}), options);
  AwaitReady(killed);
  CHECK(!std::filesystem::is_empty(temporary.path()));
  killed.Signal(SIGKILL);
  CHECK(Eventually([&] { return std::filesystem::is_empty(temporary.path()); }));
  Go(killed);
}

TEST_CASE("run works inside a PID namespace") {
  const TestDaemon daemon;
  const std::string file = daemon.dir().File("busy.pb.gz");
  const Args run = {"run", "-o", file, "--", Program("busy")};
  Args profctl;
  SUBCASE("with a daemon outside") { profctl = daemon.ProfctlCommand(run); }
  SUBCASE("with its private daemon") { profctl = Alone(run); }
  RunOk(Concat({"unshare", "--pid", "--fork", "--mount-proc"}, profctl));
  CHECK(SavedAllocations(file).Self("Allocate") == 100);
}

TEST_CASE("a daemon's death costs the report, not the command") {
  TestDaemon daemon;
  Child run(RunShell(daemon, "echo ready; read line; echo done; exit 5"));
  AwaitReady(run);
  daemon.Kill();
  const Outcome outcome = run.Wait();
  CHECK(outcome.status == 5);
  CHECK(outcome.out == "ready\ndone\n");
  CHECK(Contains(outcome.err, "no daemon listens"));
}

TEST_CASE("after a daemon's restart, run leaves alone the new recording with its ID") {
  TestDaemon daemon;
  Child run(RunShell(daemon, "echo ready; read line; true"));
  AwaitReady(run);
  daemon.Kill();
  Child restarted({ProfdPath(), "--socket", daemon.socket(), "--state-dir", daemon.dir().path(),
                   "--config", "/dev/null"});
  REQUIRE(Eventually([&] { return daemon.Profctl({"list"}).status == 0; }));
  Child other({Program("busy")});
  AwaitReady(other);
  CHECK(daemon.Attach(other.pid(), {"--heap", "off"}).source == "r1");
  const Outcome outcome = run.Wait();
  CHECK(outcome.status == 1);
  CHECK(Contains(outcome.err, "restart"));
  CHECK(HasLine(daemon.ProfctlOk({"list"}), "r1", "recording"));
}

TEST_CASE("run fails if its only report cannot be made") {
  const TestDaemon daemon;
  CHECK(daemon.Profctl({"run", "--heap=off", "--metric", "absent", "true"}).status == 1);
}

}  // namespace
}  // namespace profd::test
