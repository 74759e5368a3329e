// What a profctl leaves behind when it dies or is stopped.

#include <csignal>
#include <filesystem>

#include "tests/e2e/client/expectations.h"
#include "tests/e2e/client/pseudo_terminal.h"

namespace profd::test {
namespace {

constexpr Timeout kSoon = std::chrono::seconds(30);

bool BecomesListed(const TestDaemon& daemon, const std::string& id, const std::string& state) {
  return Eventually([&] { return HasLine(daemon.ProfctlOk({"list"}), id, state); }, kSoon);
}

bool AwaitsReply(const Child& client) {
  const std::string folder = "/proc/" + std::to_string(client.pid());
  std::error_code not_yet;
  // System call 0 is read.
  const std::string call = ReadFile(folder + "/syscall");
  return call.starts_with("0 0x") &&
         std::filesystem::is_socket(
             folder + "/fd/" + std::to_string(std::stoi(call.substr(2), nullptr, 16)), not_yet);
}

TEST_CASE("a recording that is for one client ends when that client is killed") {
  const TestDaemon daemon;
  Child program({Program("busy")});
  AwaitReady(program);
  const std::string pid = std::to_string(program.pid());

  Child attach(daemon.ProfctlCommand({"attach", pid, "--heap=off", "--duration=1h"}));
  attach.AwaitLine("r1");
  attach.Signal(SIGKILL);
  CHECK(BecomesListed(daemon, "r1", "detached"));

  PseudoTerminal top(daemon.ProfctlCommand({"top", pid, "--heap=off"}));
  top.Await("r2  ");
  kill(top.pid(), SIGUSR1);
  CHECK(BecomesListed(daemon, "r2", "detached"));

  Child run(daemon.ProfctlCommand({"run", "--", Program("busy"), "2"}));
  AwaitReady(run);
  run.Signal(SIGKILL);
  CHECK(BecomesListed(daemon, "r3", "detached"));
  Go(run);
  CHECK(Eventually([&] { return run.Out() == "ready\nready\n"; }, kSoon));

  CHECK(daemon.ProfctlOk({"attach", pid, "--heap=off"}) == "r4\n");
  Go(program);
  CHECK(BecomesListed(daemon, "r4", "exited"));
}

TEST_CASE("a duration ends while its client is stopped" * doctest::test_suite("long")) {
  const TestDaemon daemon;
  Child program({Program("busy")});
  AwaitReady(program);
  Child attach(daemon.ProfctlCommand(
      {"attach", std::to_string(program.pid()), "--heap=off", "--duration=500ms"}));
  attach.AwaitLine("r1");
  attach.Signal(SIGSTOP);
  CHECK(BecomesListed(daemon, "r1", "detached"));
  attach.Signal(SIGCONT);
  CHECK(attach.Wait().status == 0);
}

TEST_CASE("a client that dies before its attach is done leaves no recording") {
  const TestDaemon daemon;
  Child program({Program("busy")});
  AwaitReady(program);
  kill(daemon.pid(), SIGSTOP);
  Child attach(daemon.ProfctlCommand({"attach", std::to_string(program.pid()), "--heap=off"}));
  CHECK(Eventually([&] { return AwaitsReply(attach); }));
  SUBCASE("before the daemon has begun") {
    attach.Signal(SIGKILL);
    attach.Wait();
    kill(daemon.pid(), SIGCONT);
  }
  SUBCASE("with the reply unread") {
    attach.Signal(SIGSTOP);
    CHECK(Eventually([&] {
      return Contains(ReadFile("/proc/" + std::to_string(attach.pid()) + "/stat"), ") T ");
    }));
    kill(daemon.pid(), SIGCONT);
    CHECK(BecomesListed(daemon, "r1", "recording"));
    attach.Signal(SIGKILL);
  }
  CHECK(Eventually([&] { return Contains(daemon.Log(), "client left"); }, kSoon));
  CHECK(daemon.ProfctlOk({"list", "--format", "json"}) == "[]\n");
}

TEST_CASE("a client that is killed while it saves leaves no temporary file" *
          doctest::test_suite("long")) {
  const TempDir input;
  const std::string profile = input.Write("cpu.folded", "main;work 5\n");
  for (const std::string call : {"write", "fsync", "rename"}) {
    CAPTURE(call);
    const TempDir output;
    const std::string file = output.Write("saved.json", "old");
    const Args strace = {"strace", "-o", "/dev/null", "-e", "inject=" + call + ":signal=KILL"};
    CHECK(RunCommand(Concat(strace, Alone({"report", profile, "-o", file}))).signal == SIGKILL);
    const auto files = [&] {
      return std::distance(std::filesystem::directory_iterator(output.path()), {});
    };
    CHECK(Eventually([&] { return files() == 1; }, kSoon));
    CHECK(ReadFile(file) == "old");
  }
}

TEST_CASE("a view that the heap mode cannot give is refused before recording") {
  const auto attach = [](const Args& arguments) {
    return RunCommand(Alone(Concat({"attach", "--duration=1h"}, arguments)));
  };
  CheckRefusal(attach({"1", "--heap=sampled", "--leaks"}), 2, "--heap exact");
  for (const char* view : {"--leaks", "--sizes", "--timeline", "--format=massif"}) {
    CheckRefusal(attach({"--unit", "none", view}), 2, "--heap exact");
  }
}

TEST_CASE("a metric that the options do not record is refused before recording") {
  const TempDir dir;
  const Args touch = {"--", "touch", dir.File("ran")};
  const auto run = [&](const Args& options) {
    return RunCommand(Alone(Concat(Concat({"run"}, options), touch)));
  };
  CheckRefusal(run({"--calls"}), 2, "--count-calls GLOB");
  CheckRefusal(run({"--heap=sampled", "--inuse-objects"}), 2, "--heap exact");
  CheckRefusal(run({"--freq=0", "--cpu", "-o", dir.File("cpu.json")}), 2, "--freq above 0");
  CHECK(!std::filesystem::exists(dir.File("ran")));
  CheckRefusal(RunCommand(Alone({"attach", "--duration=1h", "--unit=none", "--alloc-space"})), 2,
               "--heap count or exact");
}

}  // namespace
}  // namespace profd::test
