#pragma once

#include <string>

#include "tests/support/child.h"

namespace profd::test {

// A cgroup of the test's own. Whatever runs in it must have ended before it is destroyed.
class TestCgroup {
 public:
  // Below `parent`, or below the tree's root with a name that no other test has.
  TestCgroup();
  TestCgroup(const TestCgroup& parent, const std::string& name);
  TestCgroup(const TestCgroup&) = delete;
  TestCgroup& operator=(const TestCgroup&) = delete;
  ~TestCgroup();

  const std::string& path() const { return path_; }
  void Add(pid_t pid) const;
  // The command, made to enter the cgroup before it starts.
  Args Around(const Args& command) const;

 private:
  std::string path_;
};

}  // namespace profd::test
