// No user may learn from a file that they cannot read, or control the names in another user's
// report.

#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "tests/e2e/service/sandbox.h"

namespace profd::test {
namespace {

constexpr gid_t kProjectGroup = 61100;
const Args kAsMember = {"setpriv", "--reuid=61001", "--regid=61001", "--clear-groups"};
const Args kAsProjectMember = {"setpriv", "--reuid=61001", "--regid=61001", "--groups=61100"};

// A daemon that all may use, and a stripped `app` whose function Spin is named in app.debug.
struct Neighbours : TestDaemon {
  Neighbours() {
    chmod(socket().c_str(), 0666);
    Shell("cp " + ProfctlPath() + " " + Program("jit") + " .; objcopy --only-keep-debug " +
          Program("spinner") + " app.debug; objcopy --redefine-sym Spin=Forged app.debug forged; " +
          "objcopy -S --add-gnu-debuglink=app.debug " + Program("spinner") + " app");
  }

  void Shell(const std::string& script) const {
    RunOk({"bash", "-ec", script}, {.directory = dir().path()});
  }

  Args RunAs(const Args& user, const Args& command) const {
    const Args run = Concat({dir().File("profctl"), "--socket", socket(), "run"}, kCpuOnly);
    return Concat(Concat(Concat(user, run), {"--"}), command);
  }

  JsonReport Latest() { return Recorded{socket(), "r" + std::to_string(++runs)}.Json("samples"); }

  JsonReport Samples(const Args& user, const Args& command) {
    RunOk(RunAs(user, command), {.directory = dir().path()});
    return Latest();
  }

  const Args app = {dir().File("app"), "100"};
  int runs = 0;
};

}  // namespace

TEST_CASE_FIXTURE(Neighbours, "a debug file gives names only to those who may read it") {
  REQUIRE(chown(dir().File("app.debug").c_str(), 0, kProjectGroup) == 0);
  Shell("chmod 640 app.debug");
  CHECK(Samples({}, app).Has("Spin"));
  const JsonReport refused = Samples(kAsMember, app);
  INFO(refused.text);
  CHECK(refused.SelfContaining("app+0x") > refused.total / 2);
  CHECK(refused.Warns("app.debug was not used: you may not read it"));
  CHECK(Samples(kAsProjectMember, app).Has("Spin"));
}

TEST_CASE_FIXTURE(Neighbours, "a mapped file gives names only to those who may read it" *
                                  doctest::test_suite("long")) {
  Shell("cp " + Program("libspin.so") + " secret.so");
  const Args command = {"env", "LD_PRELOAD=./secret.so", "./app", "100", "./secret.so"};
  CHECK(Samples(kAsMember, command).Has("LibrarySpin"));
  // The daemon is stopped while the process maps the file. The user then loses access to the file.
  Child run(
      RunAs(kAsMember, Concat({"bash", "-c", "echo started; read; exec \"$@\"", "-"}, command)),
      {.directory = dir().path()});
  run.AwaitLine("started");
  kill(pid(), SIGSTOP);
  Go(run);
  AwaitReady(run);
  Shell("chmod 600 secret.so");
  kill(pid(), SIGCONT);
  REQUIRE(run.Wait().status == 0);
  const JsonReport report = Latest();
  INFO(report.text);
  CHECK_FALSE(report.Has("LibrarySpin"));
  CHECK(report.Warns("secret.so: you may not read it"));
}

TEST_CASE_FIXTURE(Neighbours, "one mount namespace does not choose another's debug file") {
  const Args forge = {"unshare", "-m", "bash", "-ec", "mount --bind forged app.debug; \"$@\"", "-"};
  Child lasting(Concat(forge, app), {.directory = dir().path()});
  AwaitReady(lasting);
  const std::string forger = std::to_string(lasting.pid());
  CHECK(Samples({}, Concat({"nsenter", "-m", "-t", forger}, app)).Has("Forged"));
  CHECK(Samples({}, app).Has("Spin"));
  // This namespace is gone by the time of the report.
  const Args brief = {"bash", "-c", "\"$@\"; sleep 0.2", "-"};
  CHECK(Samples({}, Concat(forge, Concat(brief, app))).Has("Forged"));
}

TEST_CASE_FIXTURE(Neighbours, "a debug file that a stranger put in an open folder is not used" *
                                  doctest::test_suite("long")) {
  Shell("chmod 1777 .; rm app.debug; mkdir .debug; mv forged .debug/app.debug; chown 61002 .debug");
  const JsonReport report = Samples({}, app);
  INFO(report.text);
  CHECK_FALSE(report.Has("Forged"));
  CHECK(report.Warns("another user put it"));
}

TEST_CASE_FIXTURE(Neighbours, "a file that was unmapped is not mistaken for its replacement") {
  // The first file of each new tmpfs has the same inode number.
  Shell("mkdir a b");
  for (const std::string swap : {"ln -sf ../b/lib.so a/lib.so", "mount --bind b a"}) {
    const std::string script = "mount -t tmpfs none a; mount -t tmpfs none b; cp $0 a/lib.so; " +
                               ("cp $1 b/lib.so; ./app 100 $PWD/a/lib.so; " + swap) +
                               "; echo swapped; read";
    Child run(RunAs({}, {"unshare", "-m", "bash", "-ec", script, Program("libspin.so"),
                         Program("libother.so")}),
              {.directory = dir().path()});
    AwaitReady(run);
    CatchUp();
    kill(pid(), SIGSTOP);
    REQUIRE(waitpid(pid(), nullptr, WUNTRACED) == pid());
    Go(run);
    run.AwaitLine("swapped");
    kill(pid(), SIGCONT);
    CatchUp();
    Go(run);
    REQUIRE(run.Wait().status == 0);
    const JsonReport report = Latest();
    INFO(swap, report.text);
    CHECK_FALSE(report.Has("OtherSpin"));
    CHECK(report.Warns("a/lib.so: it was gone"));
  }
}

TEST_CASE_FIXTURE(Neighbours, "root's perf map serves only its own namespace, and its readers") {
  const auto record = [&](const Args& profctl_user, const Args& command, const std::string& mode) {
    Child run(RunAs(profctl_user, command), {.directory = dir().path()});
    const std::string map = "/tmp/perf-" + run.ReadLine() + ".map";
    AwaitReady(run);
    Shell("echo '10000000 b Roots' >map; install -m " + mode + " map " + map);
    CatchUp();
    Go(run);
    run.Wait();
    std::filesystem::remove(map);
    return Latest();
  };
  const Args jit = {"bash", "-c", "echo $$; exec ./jit"};
  CHECK(record(kAsMember, jit, "644").Has("Roots"));
  const JsonReport unreadable = record(kAsMember, jit, "600");
  CHECK_FALSE(unreadable.Has("Roots"));
  CHECK_MESSAGE(unreadable.Warns("you may not read it"), unreadable.text);

  // Whoever creates a namespace can choose a PID in it. We choose the one that we have outside, so
  // the map's name cannot clash with another process's.
  const Args nested = {"unshare",
                       "-Urpf",
                       "--mount-proc",
                       "bash",
                       "-ec",
                       "echo " + std::to_string(getpid() - 1) +
                           " >/proc/sys/kernel/ns_last_pid; bash -c 'echo $$; exec ./jit'; true"};
  const JsonReport foreign = record({}, Concat(kAsMember, nested), "644");
  CHECK_FALSE(foreign.Has("Roots"));
  CHECK_MESSAGE(foreign.Warns("belongs to another user"), foreign.text);
}

}  // namespace profd::test
