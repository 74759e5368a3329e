#include <fcntl.h>
#include <sched.h>

#include <csignal>

#include "tests/e2e/service/sandbox.h"

namespace profd::test {
namespace {

// debuginfod listens on every address, so the test gives it a network that has only loopback.
class LoopbackOnly {
 public:
  LoopbackOnly() : outer_(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC)) {
    REQUIRE(unshare(CLONE_NEWNET) == 0);
    RunOk({"ip", "link", "set", "lo", "up"});
  }
  ~LoopbackOnly() { setns(outer_.get(), CLONE_NEWNET); }

 private:
  UniqueFd outer_;
};

struct DebugServer : LoopbackOnly {
  static constexpr const char* kUrl = "http://127.0.0.1:8002";

  DebugServer() {
    std::filesystem::create_directory(files.File("served"));
    RunOk({"objcopy", "--only-keep-debug", Program("spinner"), files.File("served/spinner.debug")});
    RunOk({"objcopy", "-S", Program("spinner"), stripped});
  }

  void Serve() {
    server.emplace(Args{"debuginfod", "-p8002", "-d:memory:", "-F", files.File("served")},
                   ChildOptions{.env = {"DEBUGINFOD_URLS"}});
    const ChildOptions client{.env = {std::string("DEBUGINFOD_URLS=") + kUrl, "no_proxy=*"}};
    int attempt = 0;
    REQUIRE(Eventually([&] {
      // The client remembers its failures.
      const std::string cache = "DEBUGINFOD_CACHE_PATH=" + files.File(std::to_string(attempt++));
      return RunCommand({"env", cache, "debuginfod-find", "debuginfo", stripped}, client).status ==
             0;
    }));
  }

  Args Configured() const {
    return {"--config",
            files.Write("profd.toml", std::string("[debuginfod]\nurl = '") + kUrl + "'")};
  }

  JsonReport Profile(TestDaemon& daemon) const {
    return daemon.Run(kCpuOnly, {stripped, "100"}).Json("samples");
  }

  TempDir files;
  std::string stripped = files.File("spinner");
  std::optional<Child> server;
};

}  // namespace

TEST_CASE_FIXTURE(DebugServer,
                  "debuginfod gives names if the config, not the environment, says so") {
  Serve();
  TestDaemon unconfigured({}, {.env = {std::string("DEBUGINFOD_URLS=") + kUrl}});
  CHECK_FALSE(Profile(unconfigured).Has("Spin"));
  TestDaemon daemon(Configured());
  const JsonReport report = Profile(daemon);
  INFO(report.text);
  CHECK(report.Inclusive("Spin") > report.total / 2);
  CHECK_FALSE(report.Warns("debuginfod"));
}

TEST_CASE_FIXTURE(DebugServer, "a file with another build ID is refused") {
  const std::string notes = RunOk({"readelf", "-n", stripped}).out;
  const std::string id = notes.substr(notes.find("Build ID: ") + 10, 40);
  files.Write("web/buildid/" + id + "/debuginfo", ReadFile(Program("jit")));
  server.emplace(
      Args{"python3", "-um", "http.server", "-b127.0.0.1", "-d", files.File("web"), "8002"});
  server->AwaitLine("Serving");
  TestDaemon daemon(Configured());
  for (int round = 0; round < 2; round++) {
    const JsonReport report = Profile(daemon);
    INFO(report.text);
    CHECK(report.Warns("another build ID"));
    CHECK_FALSE(report.Has("main"));
  }
}

TEST_CASE_FIXTURE(DebugServer, "a dead or stalled server costs only its names") {
  {
    TestDaemon daemon(Configured());
    const JsonReport report = Profile(daemon);
    CHECK(report.Warns("debuginfod"));
    CHECK(report.total > 20);
  }
  Serve();
  server->Signal(SIGSTOP);
  TestDaemon daemon(Configured());
  const Recorded first = daemon.AttachAndRun(kCpuOnly, {stripped, "100"});
  const Recorded meanwhile = daemon.AttachAndRun(kCpuOnly, {Program("spinner"), "100"});
  CHECK(first.Json("samples").Warns("the server is slow"));
  CHECK(meanwhile.Json("samples").Inclusive("Spin") > 20);
  server->Signal(SIGCONT);
  CHECK(Eventually([&] { return Profile(daemon).Has("Spin"); }));
}

}  // namespace profd::test
