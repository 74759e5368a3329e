#include <doctest/doctest.h>
#include <sys/stat.h>

#include <filesystem>

#include "tests/e2e/daemon/obedient.h"
#include "tests/support/cgroup.h"

namespace profd::test {
namespace {

const ChildOptions kFirstUser{.user = 61001};
const ChildOptions kSecondUser{.user = 61002};

// The daemon alone sees this value of kernel.yama.ptrace_scope, whatever the machine's is.
ChildOptions UnderYama(int scope) {
  const std::string script = R"(
    cd /proc/sys && mount -t tmpfs none kernel && mkdir kernel/yama &&
    echo "$0" >kernel/yama/ptrace_scope && cd / && exec "$@")";
  return {.wrapper = {"unshare", "--mount", "sh", "-c", script, std::to_string(scope)}};
}

// A daemon whose socket everyone may use, as members of its group may, with programs that they
// can run wherever the build is.
struct SharedDaemon : TestDaemon {
  explicit SharedDaemon(int ptrace_scope = 0) : TestDaemon({}, UnderYama(ptrace_scope)) {
    chmod(socket().c_str(), 0666);
    std::filesystem::copy_file(ProfctlPath(), profctl);
    std::filesystem::copy_file(Program("obedient"), obedient);
  }

  Outcome As(const ChildOptions& user, const Args& arguments) const {
    return RunCommand(Concat({profctl, "--socket", socket()}, arguments), user);
  }

  bool Refuses(const ChildOptions& user, const Args& arguments, std::string_view reason) const {
    const Outcome outcome = As(user, arguments);
    return outcome.status == 1 && Contains(outcome.err, reason);
  }

  const std::string profctl = dir().File("profctl");
  const std::string obedient = dir().File("obedient");
};

TEST_CASE("a user may profile only what they could ptrace") {
  const SharedDaemon daemon;
  const Obedient roots({daemon.obedient});
  const Obedient others({daemon.obedient}, kSecondUser);
  Obedient hidden({daemon.obedient}, kFirstUser);
  hidden.Do("hide");
  const Obedient contained({"unshare", "--user", "--map-root-user", daemon.obedient});
  for (const std::string& pid : {roots.id(), others.id(), hidden.id(), contained.id()}) {
    CHECK(daemon.Refuses(kFirstUser, {"attach", pid}, "permission denied"));
  }
  CHECK(daemon.Refuses(kFirstUser, {"attach", "--all"}, "only root"));
  CHECK_FALSE(Contains(daemon.ProfctlOk({"list"}), "r1"));

  const Outcome own = daemon.As(
      kFirstUser, {"run", "--format", "json", "--alloc-objects", daemon.obedient, "allocate", "5"});
  INFO(own.err);
  CHECK(own.status == 0);
  CHECK(Recorded{daemon.socket(), "r1"}.Json("alloc_objects").Self("Often") == 15);
}

TEST_CASE("a user's later program is not injected once it has made itself undumpable") {
  const SharedDaemon daemon;
  Obedient program({daemon.obedient}, kFirstUser);
  REQUIRE(daemon.As(kFirstUser, {"attach", program.id(), "--children", "--inject"}).status == 0);
  REQUIRE(program.Do("exec " + daemon.obedient + "\nhide") == "ready");
  program.ReadLine();
  CHECK(Eventually([&] { return Contains(daemon.ProfctlOk({"report", "r1"}), "only root"); }));
  CHECK_FALSE(Contains(ReadFile("/proc/" + program.id() + "/maps"), "profd_preload"));
}

TEST_CASE("a user sees only their own recordings, and no kernel address") {
  const SharedDaemon daemon;
  const Outcome run = daemon.As(kFirstUser, {"run", "--heap", "off", "/bin/dd", "if=/dev/zero",
                                             "of=/dev/null", "bs=1M", "count=3000"});
  REQUIRE(run.status == 0);

  CHECK(Contains(daemon.As(kFirstUser, {"list"}).out, "r1"));
  CHECK(Contains(daemon.ProfctlOk({"list"}), "r1"));
  CHECK_FALSE(Contains(daemon.As(kSecondUser, {"list"}).out, "r1"));
  CHECK(Contains(daemon.As(kSecondUser, {"status"}).out, "0 stored"));
  CHECK(daemon.Refuses(kSecondUser, {"report", "r1"}, "no recording r1"));
  CHECK(daemon.Refuses(kSecondUser, {"detach", "r1"}, "no recording r1"));
  CHECK(daemon.Refuses(kSecondUser, {"report"}, "nothing has been recorded"));

  const Outcome saved = daemon.As(kFirstUser, {"report", "--format", "pprof"});
  const std::string raw =
      RunOk({"go", "tool", "pprof", "-raw", daemon.dir().Write("dd.pb.gz", saved.out)}).out;
  CHECK(Contains(raw, "vfs_read"));
  CHECK_FALSE(Contains(raw, "0xffff"));
}

TEST_CASE("one user can take neither every connection nor every CPU") {
  const SharedDaemon daemon;
  const std::string hold = R"(
import socket, sys
held = [socket.socket(socket.AF_UNIX) for _ in range(130)]
for connection in held: connection.connect(sys.argv[1])
print("ready", flush=True)
sys.stdin.read())";
  Child hog({"/usr/bin/python3", "-c", hold, daemon.socket()}, kSecondUser);
  AwaitReady(hog);
  CHECK(daemon.Refuses(kSecondUser, {"list"}, "too many clients"));
  CHECK(daemon.Profctl({"list"}).status == 0);

  const Args run = {"--socket", daemon.socket(), "run", "--heap=off", "--freq=6000"};
  const Obedient first(Concat(Concat({daemon.profctl}, run), {daemon.obedient}), kFirstUser);
  CHECK(daemon.Refuses(kFirstUser, {"run", "--freq=6000", "true"}, "Hz together"));

  const Obedient second({daemon.obedient}, kFirstUser);
  const std::string pid = std::to_string(second.pid());
  CHECK(daemon.Refuses(kFirstUser, {"attach", pid, "--freq=6000", "--inject"}, "Hz together"));
  CHECK_FALSE(Contains(ReadFile("/proc/" + pid + "/maps"), "libprofd"));
}

TEST_CASE("a user loses a target that starts a setuid program") {
  const SharedDaemon daemon;
  const std::string setuid = daemon.dir().File("setuid");
  std::filesystem::copy_file(daemon.obedient, setuid);
  chmod(setuid.c_str(), 04755);
  Child run({daemon.profctl, "--socket", daemon.socket(), "run", daemon.obedient}, kFirstUser);
  AwaitReady(run);
  run.Write("exec " + setuid + "\nroot\nspin 100\nallocate 5\n");
  const Outcome outcome = run.Wait();
  REQUIRE(Contains(outcome.out, "yes"));

  const Recorded recording{daemon.socket(), "r1"};
  const JsonReport samples = recording.Json("samples");
  INFO(samples.text);
  CHECK(samples.Warns("setuid"));
  CHECK_FALSE(samples.Has("Spin"));
  CHECK_FALSE(recording.Json("alloc_objects").Has("Often"));
}

TEST_CASE("under Yama, a user may profile only what they start") {
  const SharedDaemon daemon(/*ptrace_scope=*/1);
  const TestCgroup cgroup;
  const Obedient own({daemon.obedient}, kFirstUser);
  CHECK(daemon.Refuses(kFirstUser, {"attach", own.id()}, "permission denied"));
  CHECK(daemon.Refuses(kFirstUser, {"attach", "--cgroup", cgroup.path()}, "ptrace_scope"));
  CHECK(daemon.As(kFirstUser, {"run", daemon.obedient, "allocate", "5"}).status == 0);
  CHECK(Recorded{daemon.socket(), "r1"}.Json("alloc_objects").Self("Often") == 15);
}

TEST_CASE("in a cgroup, a user gets their own processes and nobody else's") {
  const SharedDaemon daemon;
  const TestCgroup cgroup;
  Obedient own({daemon.obedient}, kFirstUser);
  Obedient others({daemon.obedient}, kSecondUser);
  Obedient roots({daemon.obedient});
  for (const Obedient* program : {&own, &others, &roots}) cgroup.Add(program->pid());
  const Outcome attach = daemon.As(kFirstUser, {"attach", "--cgroup", cgroup.path(), "--freq=999"});
  REQUIRE_MESSAGE(attach.status == 0, attach.err);
  Obedient own_later({daemon.obedient}, kFirstUser);
  cgroup.Add(own_later.pid());
  for (Obedient* program : {&own_later, &others, &roots}) program->Do("exec " + daemon.obedient);
  for (Obedient* program : {&own, &own_later, &others, &roots}) program->Do("spin 50");

  const JsonReport processes = Recorded{daemon.socket(), "r1"}.Json("samples", {"--by-process"});
  INFO(processes.text);
  CHECK(processes.SelfContaining(own.id()) > 0);
  CHECK(processes.SelfContaining(own_later.id()) > 0);
  CHECK(processes.SelfContaining(own.id()) + processes.SelfContaining(own_later.id()) ==
        processes.total);
}

}  // namespace
}  // namespace profd::test
