#include <csignal>

#include "tests/e2e/client/expectations.h"
#include "tests/e2e/client/pseudo_terminal.h"

namespace profd::test {
namespace {

constexpr std::string_view kScreenStart = "\033[H";
constexpr std::string_view kScreenLeft = "\033[?1049l";

// The next whole screen that shows `text`.
std::string AwaitScreen(PseudoTerminal& top, std::string_view text) {
  std::string screen = top.Await(text);
  screen += top.Await("q quit");
  return screen.substr(screen.rfind(kScreenStart));
}

TEST_CASE("top attaches, follows the work, obeys its keys, and detaches") {
  const TestDaemon daemon;
  Child program({Program("busy"), "9"});
  AwaitReady(program);
  PseudoTerminal top(daemon.ProfctlCommand(
      {"top", std::to_string(program.pid()), "--heap=exact", "--interval=100ms"}));
  AwaitScreen(top, "r1  ");
  CHECK(!top.Echoes());
  Go(program);
  CHECK(Contains(AwaitScreen(top, "IN USE 6.25 KiB"), "Allocate"));
  CHECK(Contains(AwaitScreen(top, "MALLOCS 0/s,"), "IN USE 6.25 KiB"));

  top.Type("a");
  CHECK(Contains(AwaitScreen(top, "MALLOCS 100,"), "Allocate"));
  top.Type("m");
  const std::string by_mallocs = AwaitScreen(top, "*MALLOCS");
  CHECK(by_mallocs.find("Allocate") < by_mallocs.find("Spin"));
  top.Type("i");
  CHECK(Contains(AwaitScreen(top, "Inclusive"), "main"));
  top.Type("o ");
  CHECK(Contains(AwaitScreen(top, "paused"), "libc.so.6"));
  top.Resize(80, 9);
  CHECK(std::ranges::count(AwaitScreen(top, "paused"), '\n') == 8);

  top.Type("q");
  CHECK(top.Wait() == 0);
  CHECK(top.Echoes());
  CHECK(HasLine(daemon.ProfctlOk({"list"}), "r1", "detached"));
}

TEST_CASE("top gives the terminal back, and leaves alone a recording that it found") {
  TestDaemon daemon;
  Child program({Program("busy")});
  AwaitReady(program);
  daemon.Attach(program.pid(), {"--heap=off"});
  PseudoTerminal top(daemon.ProfctlCommand({"top", "--interval=100ms"}));
  AwaitScreen(top, "r1  ");
  SUBCASE("on Ctrl-C") {
    top.Type("\003");
    CHECK(top.Wait() == 128 + SIGINT);
    CHECK(HasLine(daemon.ProfctlOk({"list"}), "r1", "recording"));
  }
  SUBCASE("on Ctrl-Z") {
    top.Type("\032");
    top.Await(kScreenLeft);
    CHECK(top.Echoes());
    CHECK(Eventually([&] { return kill(top.pid(), SIGCONT) == 0 && !top.Echoes(); }));
    program.Wait();
    AwaitScreen(top, "(ended)");
    top.Type("q");
    CHECK(top.Wait() == 0);
  }
  SUBCASE("when the process ends while the daemon is away") {
    daemon.Kill();
    AwaitScreen(top, "waiting for it");
    program.Wait();
    const Child restarted({ProfdPath(), "--socket", daemon.socket(), "--state-dir",
                           daemon.dir().path(), "--config", "/dev/null"});
    top.Await(kScreenLeft);
    top.Await("profctl: ");
    CHECK(top.Wait() == 1);
  }
  CHECK(top.Echoes());
}

TEST_CASE("after a daemon's restart, top does not show a stranger's recording with its ID") {
  TestDaemon daemon;
  Child program({Program("busy")});
  AwaitReady(program);
  Args watched = {std::to_string(program.pid()), "--heap=off"};
  bool is_reused = true;
  SUBCASE("of its own recording") {}
  SUBCASE("of a recording that it found") {
    daemon.Attach(program.pid(), {"--heap=off"});
    watched = {"r1"};
  }
  SUBCASE("when no recording has that ID") { is_reused = false; }
  PseudoTerminal top(daemon.ProfctlCommand(Concat({"top", "--interval=100ms"}, watched)));
  AwaitScreen(top, "r1  ");
  top.Type(" ");
  AwaitScreen(top, "paused");
  daemon.Kill();
  Child restarted({ProfdPath(), "--socket", daemon.socket(), "--state-dir", daemon.dir().path(),
                   "--config", "/dev/null"});
  REQUIRE(Eventually([&] { return daemon.Profctl({"list"}).status == 0; }));
  Child stranger({"sleep", "600"});
  if (is_reused) CHECK(daemon.Attach(stranger.pid(), {"--heap=off"}).source == "r1");
  top.Type(" ");
  const std::string screen = AwaitScreen(top, "since profd restarted");
  CHECK(Contains(screen, is_reused ? "r2 (since" : "r1 (since"));
  CHECK(!Contains(top.output(), "sleep 600"));
  top.Type("q");
  CHECK(top.Wait() == 0);
  CHECK(HasLine(daemon.ProfctlOk({"list"}), "r1", "recording") == is_reused);
}

TEST_CASE("top refuses a pipe") { CheckRefusal(RunCommand(Alone({"top"})), 2, "profctl report"); }

TEST_CASE("colour is only for a terminal, and not under NO_COLOR") {
  const TempDir dir;
  const Args report = Alone({"report", dir.Write("cpu.folded", "main;work 5\n")});
  const auto on_terminal = [](const Args& command) {
    PseudoTerminal terminal(command);
    CHECK(terminal.Wait() == 0);
    CHECK(Contains(terminal.output(), "work"));
    return terminal.output();
  };
  CHECK(Contains(on_terminal(report), "\033[0m"));
  CHECK(!Contains(on_terminal(Concat({"env", "NO_COLOR=1"}, report)), "\033[0m"));
  CHECK(!Contains(RunOk(report).out, "\033"));
  CHECK(RunOk(Concat(report, {"-o", "/dev/stdout"})).out == RunOk(report).out);
}

TEST_CASE("a long wait has a progress line, on a terminal only") {
  const TestDaemon daemon;
  Child program({Program("busy")});
  AwaitReady(program);
  const Args attach =
      daemon.ProfctlCommand({"attach", std::to_string(program.pid()), "--heap=off"});
  CHECK(!Contains(RunOk(Concat(attach, {"--duration=1.2s"})).err, "..."));
  PseudoTerminal terminal(Concat(attach, {"--duration=1h"}));
  terminal.Await("reports now... 1 s");
  terminal.Type("\003");
  terminal.Await("\r\033[K");
  CHECK(terminal.Wait() == 0);
}

}  // namespace
}  // namespace profd::test
