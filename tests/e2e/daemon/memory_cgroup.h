#pragma once

#include <unistd.h>

#include <fstream>
#include <string>

#include "common/error.h"
#include "tests/support/child.h"
#include "tests/support/files.h"

namespace profd::test {

// A cgroup with a memory limit and no swap. What runs in it must end before it is destroyed.
class MemoryCgroup {
 public:
  explicit MemoryCgroup(uint64_t limit) {
    const auto mount = [](const Args& filter) {
      const std::string out = RunCommand(Concat({"findmnt", "-nfo", "TARGET"}, filter)).out;
      return out.substr(0, out.find('\n'));
    };
    const std::string v1 = mount({"-t", "cgroup", "-O", "memory"});
    is_v1_ = !v1.empty();
    // Version 2 allows no limits below a cgroup that has processes, such as our own.
    path_ =
        is_v1_ ? v1 + After(ReadFile("/proc/self/cgroup"), ":memory:") : mount({"-t", "cgroup2"});
    path_ += "/profd-test-XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) ThrowErrno("cannot make " + path_);
    if (!Set(is_v1_ ? "memory.limit_in_bytes" : "memory.max", limit)) {
      rmdir(path_.c_str());
      throw Error("cannot limit the memory of " + path_);
    }
    Set(is_v1_ ? "memory.swappiness" : "memory.swap.max", 0);
  }
  MemoryCgroup(const MemoryCgroup&) = delete;
  MemoryCgroup& operator=(const MemoryCgroup&) = delete;
  ~MemoryCgroup() {
    Eventually([this] { return rmdir(path_.c_str()) == 0; }, std::chrono::seconds(5));
  }

  const std::string& path() const { return path_; }
  // How many of its processes the kernel has ended for want of memory.
  int Kills() const {
    const std::string file = is_v1_ ? "/memory.oom_control" : "/memory.events";
    return std::stoi(After(ReadFile(path_ + file), "oom_kill "));
  }

 private:
  // The rest of the line.
  static std::string After(const std::string& text, const std::string& label) {
    const std::string rest = text.substr(text.find(label) + label.size());
    return rest.substr(0, rest.find('\n'));
  }

  bool Set(const std::string& file, uint64_t value) const {
    return static_cast<bool>(std::ofstream(path_ + "/" + file) << value << std::flush);
  }

  bool is_v1_ = false;
  std::string path_;
};

}  // namespace profd::test
