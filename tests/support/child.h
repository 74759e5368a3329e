#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/unique_fd.h"

namespace profd::test {

using Args = std::vector<std::string>;
using Timeout = std::chrono::milliseconds;

// Only a hang takes this long, even on a loaded machine.
inline constexpr Timeout kPatience = std::chrono::seconds(120);

Args Concat(Args first, const Args& second);

// Polls the condition every few milliseconds. Returns false if the time ran out.
bool Eventually(const std::function<bool()>& condition, Timeout timeout = kPatience);

struct ChildOptions {
  std::vector<std::string> env;  // NAME=VALUE sets and NAME unsets.
  std::string directory;
  std::optional<uid_t> user;    // Its group has the same number.
  Timeout timeout = kPatience;  // For each wait.
  std::string cgroup;           // The directory of one that it starts in.
  Args wrapper;                 // Put before the command, which it must exec.
};

struct Outcome {
  int status = 0;  // As a shell gives it: 128 plus the signal, if one ended the process.
  int signal = 0;
  std::string out;
  std::string err;
};

// A process in a group of its own, which is killed on destruction. Its output goes to memory
// files, so it never blocks on a reader. A wait that runs out throws, with that output.
class Child {
 public:
  explicit Child(const Args& command, const ChildOptions& options = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  bool Running() const;
  void Signal(int signal) const;

  void Write(std::string_view input);
  void CloseInput() { in_.Reset(); }
  // The next line of standard output, without its newline.
  std::string ReadLine();
  // Skips the lines before the next that starts with `prefix`, and returns that one.
  std::string AwaitLine(std::string_view prefix);
  // All that it has written so far.
  std::string Out() const;
  std::string Err() const;

  // Closes the input and waits for the end.
  Outcome Wait();
  // The command and its output, for a failure's message.
  std::string Describe() const;

 private:
  Args command_;
  Timeout timeout_;
  UniqueFd in_;
  UniqueFd out_;
  UniqueFd err_;
  pid_t pid_ = -1;
  size_t out_read_ = 0;
};

Outcome RunCommand(const Args& command, const ChildOptions& options = {});
// Throws unless the command exits with 0.
Outcome RunOk(const Args& command, const ChildOptions& options = {});

}  // namespace profd::test
