#include <doctest/doctest.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <filesystem>
#include <list>
#include <sstream>

#include "common/io.h"
#include "tests/e2e/daemon/obedient.h"
#include "tests/support/held_thread.h"

namespace profd::test {
namespace {

// Speaks to the daemon as a script would.
class RawClient {
 public:
  explicit RawClient(const TestDaemon& daemon) : socket_(socket(AF_UNIX, SOCK_STREAM, 0)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    daemon.socket().copy(address.sun_path, sizeof(address.sun_path) - 1);
    REQUIRE(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0);
  }

  // The daemon may hang up before all is sent.
  void Send(const std::string& bytes) {
    send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  std::string Ask(const std::string& line) {
    Send(line + "\n");
    std::string reply;
    for (char byte = 0; read(socket_.get(), &byte, 1) == 1 && byte != '\n';) reply += byte;
    return reply;
  }

 private:
  UniqueFd socket_;
};

std::vector<pid_t> ChildrenOf(pid_t pid) {
  std::vector<pid_t> children;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/task")) {
    std::istringstream listed(TryReadFile(task.path() / "children").value_or(""));
    for (pid_t child = 0; listed >> child;) children.push_back(child);
  }
  return children;
}

TEST_CASE("a script can drive the daemon with lines of JSON") {
  const TestDaemon daemon;
  Obedient program;
  RawClient client(daemon);
  const std::string attach = R"({"version":1,"command":"attach","options":{"heap":"count"},)";
  CHECK(Contains(client.Ask(attach + R"("later":true,"pids":[)" + program.id() + "]}\r"),
                 R"("id":"r1")"));
  program.Do("allocate 2");
  const std::string detached = client.Ask(R"({"version":1,"command":"detach","recording":"r1"})");
  CHECK(Contains(detached, R"("allocations":8)"));
  CHECK(Contains(detached, R"("state":"detached")"));
}

TEST_CASE("malformed, huge, slow and idle clients hold up nobody") {
  const TestDaemon daemon;
  const RawClient idle(daemon);
  RawClient slow(daemon);
  slow.Send(R"({"version":1,"comm)");
  RawClient deaf(daemon);
  for (int i = 0; i < 100; i++) deaf.Send("{\"version\":1,\"command\":\"status\"}\n");

  RawClient clumsy(daemon);
  CHECK(Contains(clumsy.Ask("status"), "one JSON object"));
  CHECK(Contains(clumsy.Ask(R"({"version":2,"command":"list"})"), "version"));
  CHECK(Contains(clumsy.Ask(R"({"version":1,"command":"attach","pids":[-1]})"), "pids"));
  CHECK(Contains(clumsy.Ask(std::string(200'000, '[')), "one JSON object"));
  CHECK(Contains(clumsy.Ask(std::string(2 << 20, ' ')), "1 MiB"));

  CHECK(Contains(daemon.ProfctlOk({"status"}), "0 active"));
  CHECK(Contains(slow.Ask(R"(and":"list"})"), R"("recordings":[])"));
}

TEST_CASE("connections past the limit are told so, and room comes back") {
  const TestDaemon daemon;
  std::list<RawClient> idle;
  for (int i = 0; i < 128; i++) idle.emplace_back(daemon);
  CHECK(Contains(RawClient(daemon).Ask(""), "too many clients"));
  idle.clear();
  CHECK(Eventually([&] { return daemon.Profctl({"status"}).status == 0; }));
}

TEST_CASE("a second daemon leaves a live socket alone, and takes over a stale one") {
  TestDaemon first;
  const Args second = {ProfdPath(), "--socket", first.socket(), "--state-dir", first.dir().path()};
  CHECK(Contains(RunCommand(second).err, "another profd"));
  first.Kill();
  const Child successor(second);
  CHECK(Eventually([&] { return first.Profctl({"status"}).status == 0; }));
}

TEST_CASE("probes leave a process on detach, on the daemon's death, and in a forked child") {
  TestDaemon daemon;
  Obedient program;
  daemon.Attach(program.pid(), {"--heap", "exact"});
  CHECK(program.Do("probed") == "yes");
  CHECK(program.Do("fork") == "clean");
  daemon.ProfctlOk({"detach"});
  CHECK(Eventually([&] { return program.Do("probed") == "no"; }));

  daemon.Attach(program.pid(), {"--heap", "exact"});
  program.Write("flood 300\n");
  daemon.Kill();
  CHECK(program.ReadLine() == "done");
  CHECK(Eventually([&] { return program.Do("probed") == "no"; }));
}

TEST_CASE("probes leave a process on detach while its events wait for a stalled worker") {
  const TestDaemon daemon;
  Obedient program;
  const Recorded recorded = daemon.Attach(program.pid(), {"--heap", "exact"});
  std::list<HeldThread> workers = HoldWorkers(daemon);
  REQUIRE(program.Do("through " + Program("libdamaged.so")) == "done");
  REQUIRE(Eventually([&] { return daemon.IsBehind(); }));
  REQUIRE(program.Do("allocate 10") == "done");
  Child detach(daemon.ProfctlCommand({"detach"}));
  CHECK(Eventually([&] { return program.Do("probed") == "no"; }));
  CHECK(daemon.IsBehind());
  workers.clear();
  CHECK(detach.Wait().status == 0);
  const JsonReport report = recorded.Json("alloc_objects");
  CHECK_MESSAGE(report.Self("Often") == 30, report.text);
  CHECK_MESSAGE(report.accuracy == "exact", report.text);
}

TEST_CASE("injection does not fill the memory of a process that locks its pages") {
  const TestDaemon daemon;
  Obedient program;
  REQUIRE(program.Do("lock") == "done");
  for (int round = 0; round < 3; round++) {
    const Recorded recording = daemon.Attach(program.pid(), {"--inject"});
    program.Do("allocate 10");
    daemon.ProfctlOk({"detach"});
    program.Do("allocate 10");
    CHECK(recording.Json("alloc_objects").Self("Often") == 30);
  }
  const std::string status = ReadFile("/proc/" + program.id() + "/status");
  CHECK(std::stol(status.substr(status.find("VmHWM:") + 6)) < 20'000);
}

TEST_CASE("a damaged file costs only its own names, and a killed worker nothing") {
  const TestDaemon daemon;
  // The dynamic linker ignores section headers, so the damaged library still loads.
  std::string bytes = ReadFile(Program("libdamaged.so"));
  bytes.replace(0x28, 8, 8, '\x7f');
  const std::string library = daemon.dir().Write("libdamaged.so", bytes);
  Obedient program;
  const Recorded recording = daemon.Attach(program.pid(), {"--freq", "999", "--heap", "off"});
  program.Do("through " + library);
  program.Do("spin 100");
  recording.Report();
  const std::vector<pid_t> workers = ChildrenOf(daemon.pid());
  REQUIRE_FALSE(workers.empty());
  for (const pid_t worker : workers) kill(worker, SIGKILL);

  const FoldedStacks stacks = recording.Folded("samples");
  INFO(stacks.text);
  CHECK(stacks.Through("Spin") > 100);
  CHECK(stacks.Through("Obey;Spin") > 50);
}

}  // namespace
}  // namespace profd::test
