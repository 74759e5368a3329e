#include "daemon/base/memory_limit.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "common/io.h"

namespace profd {
namespace {

std::string FirstMatch(const std::string& path, const std::string& pattern) {
  std::string found;
  RE2::PartialMatch(TryReadFile(path).value_or(""), "(?m)" + pattern, &found);
  return found;
}

uint64_t NumberOr(const std::string& text, uint64_t otherwise) {
  uint64_t number = 0;
  return absl::SimpleAtoi(text, &number) ? number : otherwise;
}

// The memory controller is in a cgroup v1 tree of its own, or else in the v2 tree.
struct MemoryCgroup {
  bool is_v1 = false;
  std::string path;
};

MemoryCgroup MemoryCgroupOf(const std::string& process) {
  const std::string v1 = FirstMatch(process + "/cgroup", R"(^\d+:(?:\w+,)*memory(?:,\w+)*:(.*))");
  return {!v1.empty(), v1.empty() ? FirstMatch(process + "/cgroup", "^0::(.*)") : v1};
}

uint64_t LowestLimit(const std::string& root, const MemoryCgroup& cgroup) {
  const std::string type = cgroup.is_v1 ? R"(cgroup \S+ \S*\bmemory\b)" : "cgroup2 ";
  const std::vector<std::string> mount = absl::StrSplit(
      FirstMatch(root + "/proc/self/mountinfo", R"(^\S+ \S+ \S+ (\S+ \S+) .* - )" + type), ' ');
  if (mount.size() != 2) return UINT64_MAX;
  // A container may have only its own part of the tree mounted.
  const auto inside = std::filesystem::path(cgroup.path).lexically_relative(mount[0]);
  uint64_t lowest = UINT64_MAX;
  std::filesystem::path directory = root + mount[1];
  for (const std::filesystem::path& step : "." / inside) {
    if (step == "..") break;
    directory /= step;
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      lowest = std::min(lowest, NumberOr(TryReadFile(directory / file).value_or(""), lowest));
    }
  }
  return lowest;
}

}  // namespace

uint64_t ReadMemoryLimit(const std::string& root) {
  const std::string proc = root + "/proc/";
  const uint64_t machine = NumberOr(FirstMatch(proc + "meminfo", R"(^MemTotal:\s*(\d+))"), 0) << 10;
  const MemoryCgroup own = MemoryCgroupOf(proc + "self");
  const uint64_t limit = LowestLimit(root, own);
  if (limit >= machine) return machine / 4;
  const std::string parent = FirstMatch(proc + "self/status", R"(^PPid:\s*(\d+))");
  return MemoryCgroupOf(proc + parent).path == own.path ? limit / 2 : limit;
}

}  // namespace profd
