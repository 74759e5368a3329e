#pragma once

#include <string>
#include <string_view>

#include "common/unique_fd.h"
#include "tests/support/child.h"

namespace profd::test {

// A command that leads a session on a terminal of 100 by 24. It is killed on destruction.
class PseudoTerminal {
 public:
  explicit PseudoTerminal(const Args& command);
  ~PseudoTerminal();

  pid_t pid() const { return pid_; }
  void Type(std::string_view keys) const;
  void Resize(uint16_t columns, uint16_t rows) const;
  bool Echoes() const;

  // Returns the output from the end of the last wait through the next `text`.
  std::string Await(std::string_view text);
  // The exit status, as a shell gives it.
  int Wait();
  const std::string& output() const { return output_; }

 private:
  bool ReadMore();

  UniqueFd master_;
  pid_t pid_ = -1;
  std::string output_;
  size_t awaited_ = 0;
};

}  // namespace profd::test
