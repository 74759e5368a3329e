#include "tests/support/cgroup.h"

#include <sys/stat.h>

#include <fstream>

#include "common/error.h"

namespace profd::test {

TestCgroup::TestCgroup() {
  const std::string mounts = RunOk({"findmnt", "-n", "-t", "cgroup2", "-o", "TARGET"}).out;
  path_ = mounts.substr(0, mounts.find('\n')) + "/profd-test-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) ThrowErrno("cannot make " + path_);
  chmod(path_.c_str(), 0755);
}

TestCgroup::TestCgroup(const TestCgroup& parent, const std::string& name)
    : path_(parent.path_ + "/" + name) {
  if (mkdir(path_.c_str(), 0755) != 0) ThrowErrno("cannot make " + path_);
}

// A process leaves its cgroup a moment after it has been waited for.
TestCgroup::~TestCgroup() {
  Eventually([this] { return rmdir(path_.c_str()) == 0; }, std::chrono::seconds(5));
}

void TestCgroup::Add(pid_t pid) const {
  if (!(std::ofstream(path_ + "/cgroup.procs") << pid << std::flush)) {
    ThrowErrno("cannot enter " + path_);
  }
}

Args TestCgroup::Around(const Args& command) const {
  return Concat({"/bin/sh", "-c", R"(echo $$ >"$0/cgroup.procs" && exec "$@")", path_}, command);
}

}  // namespace profd::test
