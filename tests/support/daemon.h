#pragma once

// The rig of the end-to-end suites:
//
//   TestDaemon daemon;
//   const Recorded run = daemon.Run({"--freq", "0"}, {Program("list"), "2000"});
//   CHECK(run.Json("alloc_objects").Self("Append") == 2000);

#include <string>

#include "tests/support/child.h"
#include "tests/support/files.h"
#include "tests/support/report.h"

namespace profd::test {

// A recording or a saved profile. Valid while its TestDaemon exists.
struct Recorded {
  // The standard output of `profctl report SOURCE VIEW...`, which must succeed.
  std::string Report(const Args& view = {}) const;
  JsonReport Json(const std::string& metric, const Args& view = {}) const;
  FoldedStacks Folded(const std::string& metric, const Args& view = {}) const;

  std::string socket;
  std::string source;  // An ID or a file.
  Outcome outcome;     // The profiled command's, if it has ended.
};

// Drives a daemon through profctl.
class DaemonClient {
 public:
  // With no socket given, it is one in dir().
  explicit DaemonClient(const std::string& socket = "")
      : socket_(socket.empty() ? dir_.File("profd.sock") : socket) {}

  const TempDir& dir() const { return dir_; }  // Tests may keep their files here too.
  const std::string& socket() const { return socket_; }

  // The command line of a profctl that talks to this daemon, to start as a Child.
  Args ProfctlCommand(const Args& arguments) const;
  // Any status is fine, but a sanitizer's report fails the test.
  Outcome Profctl(const Args& arguments, const ChildOptions& options = {}) const;
  // The standard output of a profctl that must succeed.
  std::string ProfctlOk(const Args& arguments) const;
  // Whether some recording has events that it is slow to handle.
  bool IsBehind() const;
  // Returns once every recording has handled all that happened before the call.
  void CatchUp() const;

  // `profctl run RECORD... -o FILE -- COMMAND...`, which must exit with `status`.
  Recorded Run(const Args& record, const Args& command, const ChildOptions& options = {},
               int status = 0);
  // `profctl attach PID RECORD...`.
  Recorded Attach(pid_t pid, const Args& record = {}) const;
  // Starts a command that calls AwaitGo() (handshake.h), attaches there, and lets it run to its
  // end, which must be a success.
  Recorded AttachAndRun(const Args& record, const Args& command,
                        const ChildOptions& options = {}) const;

 private:
  TempDir dir_;
  std::string socket_;
  int saved_profiles_ = 0;
};

// A real profd on a private socket. Its log is shown if the test case fails. Destruction stops it,
// and fails the test unless it then exits cleanly with no report from a sanitizer.
class TestDaemon : public DaemonClient {
 public:
  explicit TestDaemon(const Args& arguments = {}, const ChildOptions& options = {});
  ~TestDaemon();

  pid_t pid() const { return process_.pid(); }
  std::string Log() const { return process_.Out() + process_.Err(); }
  // Ends it with SIGKILL, which then is no failure.
  void Kill();

 private:
  void Stop();

  Child process_;
  bool killed_ = false;
};

// The test's side of handshake.h.
inline void AwaitReady(Child& program) { program.AwaitLine("ready"); }
inline void Go(Child& program) { program.Write("\n"); }

}  // namespace profd::test
