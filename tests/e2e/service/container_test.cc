#include "tests/e2e/service/sandbox.h"
#include "tests/support/cgroup.h"

namespace profd::test {
namespace {

// Its root is an overlay, where /app holds files that exist nowhere else.
Args InOverlay(const std::string& command) {
  return InContainer(R"(
      mkdir -p /tmp/{lower/app,lower/usr,upper,work,root}
      cp spinner libspin.so /tmp/lower/app
      ln -s usr/{bin,lib,lib64} /tmp/lower
      mount -t overlay -o lowerdir=/tmp/lower,upperdir=/tmp/upper,workdir=/tmp/work none /tmp/root
      mount --rbind /usr /tmp/root/usr
      cp libother.so /tmp/root/app
      cd /tmp/root; mkdir old; pivot_root . old; cd /app
      )" + command);
}

}  // namespace

TEST_CASE_FIXTURE(TestDaemon, "a process on an overlay is named from both layers, after its end") {
  for (const auto& [library, function] :
       {std::pair{"libspin.so", "LibrarySpin"}, std::pair{"libother.so", "OtherSpin"}}) {
    Child container(InOverlay(std::string("exec ./spinner 200 /app/") + library), BesidePrograms());
    AwaitReady(container);
    const Recorded recorded =
        Attach(OnlyChildOf(container.pid()), {"--freq", "999", "--heap", "exact"});
    Go(container);
    REQUIRE(container.Wait().status == 0);
    const FoldedStacks samples = recorded.Folded("samples");
    INFO(samples.text);
    CHECK(samples.Through(std::string("main;Enter;") + function) > samples.total * 8 / 10);
    CHECK(recorded.Json("samples", {"--by-object"}).Has(std::string("/app/") + library));
    CHECK(recorded.Json("alloc_objects").Inclusive("main") > 0);
  }
}

TEST_CASE_FIXTURE(TestDaemon, "a container's short processes have names and its labels") {
  const std::string id(64, 'c');
  const TestCgroup parent;
  const TestCgroup cgroup(parent, "docker-" + id + ".scope");
  ProfctlOk(Concat({"attach", "--cgroup", parent.path()}, kCpuOnly));
  Child container(
      cgroup.Around(InOverlay(
          "for i in {1..100}; do ./spinner 3 /app/libspin.so <&-; done; echo spun; read || true")),
      BesidePrograms());
  container.AwaitLine("spun");
  // The daemon finds their files through the shell's root, so it must catch up while the shell is
  // alive.
  ProfctlOk({"detach"});
  REQUIRE(container.Wait().status == 0);
  const Recorded recorded{socket(), "r1"};
  const FoldedStacks samples = recorded.Folded("samples");
  INFO(samples.text);
  CHECK(samples.Through("main;Enter;LibrarySpin") > 150);
  CHECK_FALSE(recorded.Json("samples").Warns("/app/"));
  const auto labelled = [&](const std::string& key, const std::string& value) {
    return recorded.Json("samples", {"--by-label", key}).SelfContaining(value);
  };
  CHECK(labelled("container", id) == samples.total);
  CHECK(labelled("unit", "docker-" + id + ".scope") == samples.total);
  CHECK(labelled("cgroup", cgroup.path().substr(parent.path().rfind('/'))) == samples.total);
}

// Only a daemon in the same PID namespace sees the PID come back.
TEST_CASE("a reused PID never inherits another's stacks") {
  const TempDir scratch;
  const std::string script = R"(
      export PROFD_SOCKET=$2/profd.sock
      "$0" --state-dir "$2" &
      until "$1" status >/dev/null 2>&1; do sleep 0.05; done
      as_1000() { echo 999 >/proc/sys/kernel/ns_last_pid; "$@" </dev/null >/dev/null & }
      twice() {
        for library in libspin.so libother.so; do
          until as_1000 setarch -R ./spinner 200 ./$library; wait $!; (($! == 1000)); do :; done
        done
      }
      export -f as_1000 twice
      "$1" run --heap off -o "$2/both.pb.gz" -- bash -c twice
      kill %1; wait %1)";
  RunOk({"unshare", "-pf", "--kill-child", "--mount-proc", "bash", "-ec", script, ProfdPath(),
         ProfctlPath(), scratch.path()},
        BesidePrograms());
  const FoldedStacks samples = Recorded{"", scratch.File("both.pb.gz")}.Folded("samples");
  INFO(samples.text);
  CHECK(samples.Through("main;Enter;LibrarySpin") > samples.total / 5);
  CHECK(samples.Through("main;Enter;OtherSpin") > samples.total / 5);
}

}  // namespace profd::test
