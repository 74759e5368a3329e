#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>

#include "tests/e2e/service/sandbox.h"
#include "tests/support/held_thread.h"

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

pid_t ThreadNamed(pid_t process, const std::string& name) {
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/" + std::to_string(process) + "/task")) {
    if (RunCommand({"cat", task.path() / "comm"}).out == name + "\n") {
      return std::stoi(task.path().filename());
    }
  }
  FAIL("no thread is named ", name);
  return 0;
}

}  // namespace

TEST_CASE("the watchdog is fed only while the loop turns") {
  const NotifySocket systemd;
  const TestDaemon daemon({},
                          {.env = {"NOTIFY_SOCKET=" + systemd.path(), "WATCHDOG_USEC=2000000"}});
  const auto is_fed = [&] { return systemd.Receive(std::chrono::seconds(1)) == "WATCHDOG=1"; };
  CHECK(Eventually(is_fed));
  {
    const HeldThread loop(ThreadNamed(daemon.pid(), "profd-loop"));
    CHECK(Eventually([&] { return systemd.Receive(std::chrono::seconds(1)).empty(); }));
  }
  CHECK(Eventually(is_fed));
}

TEST_CASE("a stalled worker holds up only the process that waits for it, and loses nothing") {
  const NotifySocket systemd;
  TestDaemon daemon({}, {.env = {"NOTIFY_SOCKET=" + systemd.path(), "WATCHDOG_USEC=2000000"}});
  Child loader({Program("spinner"), "200", Program("libspin.so")});
  AwaitReady(loader);
  const Recorded stalled = daemon.Attach(loader.pid(), kCpuOnly);
  {
    const auto workers = HoldWorkers(daemon);
    Go(loader);
    CHECK(loader.Wait().status == 0);
    REQUIRE(Eventually([&] { return daemon.IsBehind(); }));

    const Recorded other = daemon.AttachAndRun(kCpuOnly, {Program("spinner_lld"), "100"});
    CHECK(other.Folded("samples").Through("__libc_start_call_main;main;Spin") > 20);
    CHECK(Contains(daemon.ProfctlOk({"status"}), "2 stored"));
    while (!systemd.Receive(Timeout(0)).empty()) continue;
    CHECK(systemd.Receive(std::chrono::seconds(10)) == "WATCHDOG=1");
    CHECK(daemon.IsBehind());
  }
  const JsonReport report = stalled.Json("samples");
  CHECK_MESSAGE(stalled.Folded("samples").Through("main;Enter;LibrarySpin") > report.total * 3 / 4,
                report.text);
}

TEST_CASE_FIXTURE(TestDaemon, "a worker that has been stopped is replaced") {
  Child loader({Program("spinner"), "200", Program("libspin.so")});
  AwaitReady(loader);
  const Recorded recorded = Attach(loader.pid(), kCpuOnly);
  for (const pid_t worker : WorkersOf(*this)) kill(worker, SIGSTOP);
  Go(loader);
  CHECK(loader.Wait().status == 0);
  CatchUp();
  const JsonReport report = recorded.Json("samples");
  CHECK(recorded.Folded("samples").Through("main;Enter;LibrarySpin") > report.total * 3 / 4);
  CHECK_MESSAGE(!report.Warns("symbol worker"), report.text);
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
