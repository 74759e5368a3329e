#include "daemon/base/memory_limit.h"

#include <doctest/doctest.h>

#include <filesystem>

#include "tests/support/files.h"

namespace profd::test {
namespace {

// A machine of 8 GiB, whose process 1 is our parent.
class FakeCgroups {
 public:
  FakeCgroups(const std::string& mount, const std::string& own, const std::string& parent) {
    Write("proc/meminfo", "MemTotal:        8388608 kB\n");
    Write("proc/self/status", "Name:\tprofd\nPPid:\t1\n");
    Write("proc/self/mountinfo", "22 1 0:20 / /proc rw - proc proc rw\n" + mount + "\n");
    Write("proc/self/cgroup", own);
    Write("proc/1/cgroup", parent);
  }

  void Write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_.File(path)).parent_path());
    root_.Write(path, text);
  }
  uint64_t Limit() const { return ReadMemoryLimit(root_.path()); }

 private:
  TempDir root_;
};

constexpr const char* kUnifiedMount = "30 1 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw";

}  // namespace

TEST_CASE("the memory limit is the lowest above the daemon, or else a quarter of the machine") {
  const FakeCgroups machine(kUnifiedMount, "0::/system.slice/profd.service\n", "0::/init.scope\n");
  machine.Write("cg/system.slice/profd.service/memory.max", "max\n");
  CHECK(machine.Limit() == uint64_t{2} << 30);
  machine.Write("cg/system.slice/profd.service/memory.max", "3000000000\n");
  CHECK(machine.Limit() == 3'000'000'000);
  machine.Write("cg/system.slice/memory.high", "500000000\n");
  CHECK(machine.Limit() == 500'000'000);
}

TEST_CASE("a daemon in its parent's cgroup takes half of the memory limit") {
  const FakeCgroups container(kUnifiedMount, "0::/\n", "0::/\n");
  container.Write("cg/memory.max", "1000000000\n");
  CHECK(container.Limit() == 500'000'000);
}

TEST_CASE("the memory limit is found in a partly mounted tree of cgroup version 1") {
  const FakeCgroups container("30 1 0:26 /docker/a /cg/memory rw - cgroup cgroup rw,memory",
                              "4:memory:/docker/a/profd\n0::/\n", "4:memory:/docker/a\n0::/\n");
  container.Write("cg/memory/memory.limit_in_bytes", "700000000\n");
  container.Write("cg/memory/profd/memory.limit_in_bytes", "9223372036854771712\n");
  CHECK(container.Limit() == 700'000'000);
}

}  // namespace profd::test
