#pragma once

#include <doctest/doctest.h>

#include <filesystem>

#include "tests/support/daemon.h"

namespace profd::test {

inline const Args kCpuOnly = {"--heap", "off", "--freq", "999", "--event", "cpu-clock"};

inline std::string ProgramSource(const std::string& name) {
  return SourcePath("tests/e2e/service/programs/" + name);
}

// Runs the script as PID 1 of new PID and mount namespaces, with a /tmp of its own. Its working
// directory keeps its path, even if that is under /tmp.
inline Args InContainer(const std::string& script) {
  const std::string own_tmp = R"(
      mount -t tmpfs none /tmp
      mount --bind --mkdir --no-canonicalize . "$PWD"
      cd "$PWD"
      )";
  return {"unshare",      "--pid", "--fork", "--kill-child",
          "--mount-proc", "bash",  "-ec",    own_tmp + script};
}

// For commands that InContainer runs, as ./NAME.
inline ChildOptions BesidePrograms() {
  return {.directory = std::filesystem::path(Program("any")).parent_path()};
}

inline pid_t OnlyChildOf(pid_t pid) {
  const std::string id = std::to_string(pid);
  return std::stoi(ReadFile("/proc/" + id + "/task/" + id + "/children"));
}

}  // namespace profd::test
