#include "daemon/base/memory_gauge.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <bpf/bpf.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include "common/io.h"
#include "common/kernel.h"
#include "daemon/base/proc.h"

namespace profd {
namespace {

constexpr std::string_view kBpfMapPath = "anon_inode:bpf-map";
// What a hash map spends beyond its keys and values.
constexpr uint64_t kBytesPerBucket = 16;
constexpr uint64_t kBytesPerEntry = 56;

struct Residence {
  uint64_t all = 0;
  uint64_t anonymous = 0;
};

std::vector<uint64_t> NumbersIn(const std::string& text) {
  std::vector<uint64_t> numbers;
  for (const auto word : absl::StrSplit(text, absl::ByAnyChar(" \t\n"))) {
    if (uint64_t number = 0; absl::SimpleAtoi(word, &number)) numbers.push_back(number);
  }
  return numbers;
}

uint64_t NumberAfter(std::string_view text, std::string_view label) {
  text.remove_prefix(std::min(text.find(label), text.size()));
  const std::vector<uint64_t> numbers = NumbersIn(std::string(text.substr(0, text.find('\n'))));
  return numbers.empty() ? 0 : numbers.front();
}

Residence ResidenceOf(pid_t pid) {
  const std::vector<uint64_t> pages = NumbersIn(TryReadFile(ProcPath(pid, "statm")).value_or(""));
  if (pages.size() < 3) return {};
  const uint64_t page = getpagesize();
  return {pages[1] * page, (pages[1] - pages[2]) * page};
}

uint64_t CountEntries(int map, const bpf_map_info& info) {
  std::vector<char> key(info.key_size);
  uint64_t entries = 0;
  // Iteration restarts if the current key is erased meanwhile, so the count needs a bound.
  while (entries < info.max_entries &&
         bpf_map_get_next_key(map, entries == 0 ? nullptr : key.data(), key.data()) == 0) {
    ++entries;
  }
  return entries;
}

// Before Linux 6.4, the kernel's figure is the size of the keys and values of a full map.
uint64_t BytesOfMap(int map) {
  static const bool kKernelCounts = KernelIsAtLeast(6, 4);
  bpf_map_info info{};
  uint32_t size = sizeof(info);
  if (!kKernelCounts && bpf_obj_get_info_by_fd(map, &info, &size) == 0) {
    if (info.type == BPF_MAP_TYPE_RINGBUF) return info.max_entries;
    if (info.type == BPF_MAP_TYPE_HASH || info.type == BPF_MAP_TYPE_LRU_HASH) {
      const bool grows = (info.map_flags & BPF_F_NO_PREALLOC) != 0;
      const uint64_t entries = grows ? CountEntries(map, info) : info.max_entries;
      return info.max_entries * kBytesPerBucket +
             entries * (kBytesPerEntry + info.key_size + info.value_size);
    }
  }
  const std::string path = ProcPath(getpid(), "fdinfo/" + std::to_string(map));
  return NumberAfter(TryReadFile(path).value_or(""), "memlock:");
}

}  // namespace

uint64_t ReadOwnHeapBytes() { return ResidenceOf(getpid()).anonymous; }

MemoryGauge::MemoryGauge() {
  std::error_code error;
  std::vector<uint32_t> seen;
  for (const auto& entry : std::filesystem::directory_iterator(ProcPath(getpid(), "fd"), error)) {
    if (std::filesystem::read_symlink(entry, error) != kBpfMapPath) continue;
    const int map = std::stoi(entry.path().filename());
    bpf_map_info info{};
    uint32_t size = sizeof(info);
    if (bpf_obj_get_info_by_fd(map, &info, &size) != 0 || std::ranges::count(seen, info.id) > 0) {
      continue;
    }
    seen.push_back(info.id);
    maps_.push_back(map);
  }
  // The ring, which is nearly all of this, is resident from the start.
  const std::string areas = TryReadFile(ProcPath(getpid(), "smaps")).value_or("");
  for (size_t at = 0; (at = areas.find(kBpfMapPath, at + 1)) != std::string::npos;) {
    mapped_map_bytes_ += NumberAfter(std::string_view(areas).substr(at), "Rss:") * 1024;
  }
}

MemoryUse MemoryGauge::Read() const {
  const Residence own = ResidenceOf(getpid());
  MemoryUse use{.daemon = own.all - std::min(own.all, mapped_map_bytes_),
                .unreclaimable = own.anonymous};
  for (const pid_t child : ListChildren(getpid())) {
    const Residence worker = ResidenceOf(child);
    use.workers += worker.all;
    use.unreclaimable += worker.anonymous;
  }
  for (const int map : maps_) use.bpf_maps += BytesOfMap(map);
  use.unreclaimable += use.bpf_maps;
  return use;
}

}  // namespace profd
