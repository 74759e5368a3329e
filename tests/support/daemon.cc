#include "tests/support/daemon.h"

#include <doctest/doctest.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <csignal>

#include "common/error.h"
#include "tests/support/failure_notes.h"

namespace profd::test {
namespace {

bool Accepts(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const UniqueFd client(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return connect(client.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
}

void CheckSanitizersAreSilent(const std::string& output) {
  if (Contains(output, "Sanitizer") || Contains(output, ": runtime error: ")) FAIL_CHECK(output);
}

// A test's daemon must not run the schedules in the machine's own config.
Args WithOwnConfig(const Args& arguments) {
  if (std::ranges::count(arguments, "--config") > 0) return arguments;
  return Concat({"--config", "/dev/null"}, arguments);
}

Args ProfctlAt(const std::string& socket, const Args& arguments) {
  return Concat({"env", "PROFD_SOCKET=" + socket, ProfctlPath()}, arguments);
}

}  // namespace

std::string Recorded::Report(const Args& view) const {
  return RunOk(ProfctlAt(socket, Concat({"report", source}, view))).out;
}

JsonReport Recorded::Json(const std::string& metric, const Args& view) const {
  return JsonReport::Parse(Report(Concat({"--format", "json", "--metric", metric}, view)));
}

FoldedStacks Recorded::Folded(const std::string& metric, const Args& view) const {
  return FoldedStacks::Parse(Report(Concat({"--format", "folded", "--metric", metric}, view)));
}

TestDaemon::TestDaemon(const Args& arguments, const ChildOptions& options)
    : process_(Concat({ProfdPath(), "--socket", socket(), "--state-dir", dir().File("state")},
                      WithOwnConfig(arguments)),
               options) {
  if (!Eventually([&] { return !process_.Running() || Accepts(socket()); }) ||
      !process_.Running()) {
    throw Error("the daemon did not start: " + process_.Describe());
  }
}

TestDaemon::~TestDaemon() {
  try {
    Stop();
  } catch (const std::exception& error) {
    FAIL_CHECK(std::string(error.what()));
  }
}

void TestDaemon::Stop() {
  process_.Signal(SIGTERM);
  const int status = process_.Wait().status;
  ShowOnFailure("--- profd's log\n" + Log());
  CheckSanitizersAreSilent(Log());
  if (!killed_) CHECK_MESSAGE(status == 0, "profd did not exit cleanly");
}

void TestDaemon::Kill() {
  REQUIRE(process_.Running());
  killed_ = true;
  process_.Signal(SIGKILL);
  process_.Wait();
}

Args DaemonClient::ProfctlCommand(const Args& arguments) const {
  return ProfctlAt(socket_, arguments);
}

Outcome DaemonClient::Profctl(const Args& arguments, const ChildOptions& options) const {
  Outcome outcome = RunCommand(ProfctlCommand(arguments), options);
  CheckSanitizersAreSilent(outcome.err);
  return outcome;
}

std::string DaemonClient::ProfctlOk(const Args& arguments) const {
  return RunOk(ProfctlCommand(arguments)).out;
}

bool DaemonClient::IsBehind() const {
  return Contains(ProfctlOk({"list", "--format", "json"}), "events_pending");
}

void DaemonClient::CatchUp() const {
  REQUIRE(Eventually([this] { return !IsBehind(); }));
}

Recorded DaemonClient::Run(const Args& record, const Args& command, const ChildOptions& options,
                           int status) {
  const std::string file = dir_.File("run" + std::to_string(++saved_profiles_) + ".pb.gz");
  const Outcome outcome =
      Profctl(Concat(Concat({"run", "-o", file}, record), Concat({"--"}, command)), options);
  REQUIRE_MESSAGE(outcome.status == status, command[0], "\n", outcome.out, outcome.err);
  return {socket_, file, outcome};
}

Recorded DaemonClient::Attach(pid_t pid, const Args& record) const {
  const std::string out = ProfctlOk(Concat({"attach", std::to_string(pid)}, record));
  return {socket_, out.substr(0, out.find('\n'))};
}

Recorded DaemonClient::AttachAndRun(const Args& record, const Args& command,
                                    const ChildOptions& options) const {
  Child program(command, options);
  AwaitReady(program);
  Recorded recorded = Attach(program.pid(), record);
  Go(program);
  recorded.outcome = program.Wait();
  REQUIRE_MESSAGE(recorded.outcome.status == 0, program.Describe());
  return recorded;
}

}  // namespace profd::test
