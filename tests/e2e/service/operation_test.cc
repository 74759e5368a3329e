#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>

#include "tests/e2e/service/sandbox.h"

namespace profd::test {
namespace {

// Stands in for systemd.
class NotifySocket {
 public:
  NotifySocket() : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path().copy(address.sun_path, sizeof address.sun_path - 1);
    REQUIRE(bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
  }

  std::string path() const { return dir_.File("notify"); }

  // Empty after a silence of that length.
  std::string Receive(Timeout silence) const {
    pollfd readable{.fd = socket_.get(), .events = POLLIN};
    if (poll(&readable, 1, static_cast<int>(silence.count())) != 1) return "";
    std::array<char, 256> message{};
    recv(socket_.get(), message.data(), message.size() - 1, 0);
    return message.data();
  }

 private:
  TempDir dir_;
  UniqueFd socket_;
};

pid_t WorkerOf(pid_t daemon) {
  return std::stoi(RunOk({"sh", "-c", "cat /proc/$0/task/*/children", std::to_string(daemon)}).out);
}

}  // namespace

TEST_CASE("the watchdog is fed only while recordings are kept up with") {
  const NotifySocket systemd;
  TestDaemon daemon({}, {.env = {"NOTIFY_SOCKET=" + systemd.path(), "WATCHDOG_USEC=2000000"}});
  const auto is_fed = [&] { return systemd.Receive(std::chrono::seconds(1)) == "WATCHDOG=1"; };
  Child loader({Program("spinner"), "200", Program("libspin.so")});
  AwaitReady(loader);
  daemon.Attach(loader.pid(), kCpuOnly);
  CHECK(Eventually(is_fed));

  const pid_t worker = WorkerOf(daemon.pid());
  kill(worker, SIGSTOP);
  Go(loader);
  CHECK(Eventually([&] { return systemd.Receive(std::chrono::seconds(1)).empty(); }));
  kill(worker, SIGCONT);
  CHECK(loader.Wait().status == 0);
  CHECK(Eventually(is_fed));
}

TEST_CASE_FIXTURE(TestDaemon, "doctor passes a healthy machine") {
  const std::string findings = ProfctlOk({"doctor"});
  for (const char* check : {"kernel", "BTF", "uprobes", "privileges", "library", "socket"}) {
    CHECK_MESSAGE(Contains(findings, std::string("ok    ") + check), findings);
  }
  CHECK(Contains(findings, "cycle counter"));
}

TEST_CASE_FIXTURE(DaemonClient, "doctor says how to mend each fault, without a daemon") {
  const auto check = [&](const Args& wrapper, const std::string& name, const std::string& remedy) {
    const Outcome outcome = RunCommand(Concat(wrapper, ProfctlCommand({"doctor"})));
    INFO(outcome.out, outcome.err);
    CHECK(outcome.status == 1);
    const size_t line = outcome.out.find("FAIL  " + name);
    REQUIRE(line != std::string::npos);
    CHECK(outcome.out.find(remedy, line) < outcome.out.find('\n', line));
  };
  const Args without_sys = {"unshare", "-m", "sh", "-c", R"(mount -t tmpfs none /sys && "$@")",
                            "sh"};
  check({}, "socket", "systemctl start profd");
  check({"setarch", "--uname-2.6"}, "kernel", "6.1 or later");
  check(without_sys, "BTF", "CONFIG_DEBUG_INFO_BTF");
  check(without_sys, "uprobes", "CONFIG_UPROBE_EVENTS");
  check({"setpriv", "--bounding-set=-sys_admin", "--inh-caps=-all"}, "privileges", "CAP_SYS_ADMIN");
}

TEST_CASE("what cmake installs does the main job with the build and the sources gone") {
  const TempDir prefix;
  RunOk({"cmake", "--install", BuildPath(""), "--prefix", prefix.path()});
  CHECK(Contains(ReadFile(prefix.File("lib/systemd/system/profd.service")),
                 "ExecStart=" + prefix.File("bin/profd\n")));
  std::filesystem::copy(Program("spinner"), prefix.path());
  const Outcome outcome = RunOk(
      {"unshare", "-m", "sh", "-ec",
       R"(for gone; do mount -t tmpfs none "$gone"; done; bin/profctl run -o run.pb.gz ./spinner 100)",
       "sh", BuildPath(""), SourcePath("")},
      {.env = {"PROFD_SOCKET=" + prefix.File("none.sock")}, .directory = prefix.path()});
  const std::string report = Recorded{"", prefix.File("run.pb.gz")}.Report();
  CHECK(Contains(report, "Spin"));
  CHECK_FALSE(Contains(outcome.err, "uprobes"));
}

}  // namespace profd::test
