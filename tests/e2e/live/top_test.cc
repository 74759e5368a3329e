// top in tmux, which keeps the screen as a terminal does.

#include <algorithm>

#include "tests/e2e/live/live.h"

namespace profd::test {
namespace {

class Tmux {
 public:
  Tmux(const Args& command, int columns, int lines)
      : server_({"tmux", "-S", dir_.File("tmux"), "-f", "/dev/null", "-D"}) {
    const Args session = {"-N", "new-session",        "-d", "-x", std::to_string(columns),
                          "-y", std::to_string(lines)};
    REQUIRE(Eventually([&] { return RunCommand(Command(Concat(session, command))).status == 0; }));
  }

  void Press(const Args& keys) const { RunOk(Command(Concat({"send-keys"}, keys))); }

  void Resize(int lines) const { RunOk(Command({"resize-window", "-y", std::to_string(lines)})); }

  // The screen, once it shows all the texts.
  std::string Await(const Args& texts) const {
    std::string screen;
    const bool shown = Eventually([&] {
      screen = RunOk(Command({"capture-pane", "-p"})).out;
      return std::ranges::all_of(texts, [&](auto& text) { return Contains(screen, text); });
    });
    REQUIRE_MESSAGE(shown, texts.front(), " is not in:\n", screen);
    return screen;
  }

 private:
  Args Command(const Args& arguments) const {
    return Concat({"tmux", "-S", dir_.File("tmux")}, arguments);
  }

  TempDir dir_;
  Child server_;
};

TEST_CASE("top scrolls, shows a row's callers, gives rates, and has help") {
  const TestDaemon daemon;
  Family family;
  const Tmux top(daemon.ProfctlCommand({"top", std::to_string(family.pid()), "--children",
                                        "--inject", "--interval=100ms", "--freq=0"}),
                 80, 12);
  top.Await({"r1  ", "by the second", "MALLOCS 0/s", "RSS: "});
  family.Do("work");
  top.Press({"a", "i", "m"});
  top.Await({"Inclusive cost in all", "MALLOCS 200,", "1-5 of "});
  top.Press({"Down"});
  top.Await({"> "});
  top.Press({"End"});
  CHECK(!Contains(top.Await({"> main"}), "1-5 of "));
  top.Press({"Escape"});
  top.Await({"1-5 of "});
  top.Resize(17);
  top.Press({"i", "Enter"});
  top.Await({"Self cost", "> Serve", "It allocates at family.c:", "CALLED BY", "Obey"});
  top.Press({"?"});
  top.Await({"Keys", "PgUp"});
  top.Press({"x", "P"});
  top.Await({"family ("});
  top.Press({"q"});
  CHECK(Eventually([&] { return Contains(daemon.ProfctlOk({"list"}), "detached"); }));
}

TEST_CASE("top gives a warning with its remedy, and only shares of windows") {
  const TestDaemon daemon;
  Keeper keeper({"busy"});
  Go(keeper);
  const Tmux top(daemon.ProfctlCommand({"top", std::to_string(keeper.pid()), "--interval=100ms"}),
                 60, 24);
  top.Await({"--inject", "MALLOCS (shares only)", "Churn"});
}

TEST_CASE("top outlives its daemon, and attaches again to the next") {
  TestDaemon daemon;
  Keeper keeper;
  Go(keeper);
  const Tmux top(daemon.ProfctlCommand({"top", std::to_string(keeper.pid()), "--interval=100ms"}),
                 80, 24);
  top.Await({"Remember"});
  daemon.Kill();
  top.Await({"waiting for it to come back"});
  const Child restarted({ProfdPath(), "--socket", daemon.socket(), "--state-dir",
                         daemon.dir().path(), "--config", "/dev/null"});
  top.Await({"r1 (since profd restarted)", "Remember"});
}

}  // namespace
}  // namespace profd::test
