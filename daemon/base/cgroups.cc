#include "daemon/base/cgroups.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <re2/re2.h>
#include <sys/vfs.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <memory>
#include <sstream>

#include "common/error.h"
#include "common/io.h"
#include "daemon/base/proc.h"

namespace profd {
namespace {

// Empty if the tree is not mounted.
const std::string& CgroupRoot() {
  static const std::string kRoot = []() -> std::string {
    const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"),
                                                      endmntent);
    while (const mntent* mount = table ? getmntent(table.get()) : nullptr) {
      if (std::string_view(mount->mnt_type) == "cgroup2") return mount->mnt_dir;
    }
    return "";
  }();
  return kRoot;
}

bool IsCgroup(const std::string& path) {
  struct statfs system {};
  std::error_code absent;
  return statfs(path.c_str(), &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC &&
         std::filesystem::is_directory(path, absent);
}

// Returns the directory and all below it, the shallowest first. Cgroups may disappear during the
// walk.
std::vector<std::filesystem::path> CgroupsBelow(const std::string& directory) {
  std::vector<std::filesystem::path> found{directory};
  for (size_t next = 0; next < found.size(); next++) {
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(found[next], gone), end; entry != end;
         entry.increment(gone)) {
      if (entry->is_directory(gone)) found.push_back(entry->path());
    }
  }
  return found;
}

std::string PathOfCgroup(const UniqueFd& root, uint64_t id) {
  constexpr int kKernfsHandleType = 0xfe;
  alignas(file_handle) std::array<std::byte, sizeof(file_handle) + sizeof(id)> bytes{};
  auto* handle = reinterpret_cast<file_handle*>(bytes.data());
  handle->handle_bytes = sizeof(id);
  handle->handle_type = kKernfsHandleType;
  std::memcpy(&bytes[sizeof(file_handle)], &id, sizeof(id));
  const UniqueFd directory(open_by_handle_at(root.get(), handle, O_PATH | O_CLOEXEC));
  std::error_code gone;
  const std::string path = WithoutDeletedMark(
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(directory.get()), gone)
          .native());
  if (path.empty() || !path.starts_with(CgroupRoot())) return "";
  return path == CgroupRoot() ? "/" : path.substr(CgroupRoot().size());
}

}  // namespace

std::string FindCgroup(const std::string& path) {
  for (const std::string& candidate : {path, CgroupRoot() + "/" + path}) {
    // The path is opened again later, so it must not contain a symbolic link that the user could
    // change.
    std::error_code absent;
    std::string real = std::filesystem::canonical(candidate, absent);
    const bool in_tree = (real + "/").starts_with(CgroupRoot() + "/");
    if (candidate.starts_with('/') && in_tree && IsCgroup(real)) return real;
  }
  throw Error(path + " is not a cgroup v2 directory; " +
              (CgroupRoot().empty() ? "mount cgroup2 first" : "give one below " + CgroupRoot()));
}

std::string FindUnitCgroup(std::string unit) {
  if (!RE2::PartialMatch(unit, R"(\.(service|scope|slice|socket|mount|swap)$)")) unit += ".service";
  for (const std::filesystem::path& cgroup : CgroupsBelow(FindCgroup(""))) {
    if (cgroup.filename() == unit) return cgroup;
  }
  throw Error("unit " + unit + " is not running; `systemctl list-units` shows those that are");
}

std::vector<pid_t> ProcessesIn(const std::string& directory) {
  std::vector<pid_t> pids;
  for (const std::filesystem::path& cgroup : CgroupsBelow(directory)) {
    std::istringstream listed(TryReadFile(cgroup / "cgroup.procs").value_or(""));
    for (pid_t pid = 0; listed >> pid;) pids.push_back(pid);
  }
  return pids;
}

Labels LabelsOfCgroupPath(const std::string& path) {
  if (path.empty()) return {};
  // These match the innermost unit and container. Docker, containerd, CRI-O and Podman all put the
  // container's ID in the path.
  static const RE2 kUnit(R"(.*/([^/]+\.(?:service|scope))(?:/|$))");
  static const RE2 kContainer(R"(.*[-/:]([0-9a-f]{64})(?:[./]|$))");
  Labels labels{{"cgroup", path}};
  if (std::string unit; RE2::PartialMatch(path, kUnit, &unit)) labels["unit"] = unit;
  if (std::string id; RE2::PartialMatch(path, kContainer, &id)) labels["container"] = id;
  return labels;
}

Labels LabelsOfProcess(pid_t pid) {
  std::istringstream lines(TryReadFile(ProcPath(pid, "cgroup")).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("0::")) return LabelsOfCgroupPath(line.substr(3));
  }
  return {};
}

CgroupLabels::CgroupLabels()
    : root_(open(CgroupRoot().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

Labels CgroupLabels::Of(uint64_t id) {
  constexpr size_t kMaxKnown = 4096;
  const std::lock_guard lock(mutex_);
  if (known_.size() > kMaxKnown) known_.clear();
  const auto [entry, is_new] = known_.try_emplace(id);
  if (is_new) entry->second = LabelsOfCgroupPath(PathOfCgroup(root_, id));
  return entry->second;
}

}  // namespace profd
