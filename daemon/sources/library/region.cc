#include "daemon/sources/library/region.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <filesystem>

#include "common/unique_fd.h"
#include "daemon/base/proc.h"
#include "daemon/sources/library/waiting.h"

namespace profd {
namespace {

// The kernel's own mount, which holds memory files and anonymous shared memory.
dev_t SharedMemoryDevice() {
  struct stat status {};
  fstat(UniqueFd(memfd_create("probe", MFD_CLOEXEC)).get(), &status);
  return status.st_dev;
}

// The size is read second, since it can still change until the seal is set.
bool IsSealedAtSize(const UniqueFd& memory, size_t bytes) {
  const int seals = fcntl(memory.get(), F_GET_SEALS);
  return seals > 0 && (seals & F_SEAL_SHRINK) != 0 &&
         lseek(memory.get(), 0, SEEK_END) == static_cast<off_t>(bytes);
}

}  // namespace

void RegionUnmapper::operator()(channel::Header* region) const { munmap(region, layout.bytes()); }

MappedRegion MapRegion(pid_t pid, uint64_t tagged_address, uint32_t file) {
  const std::optional<channel::Layout> layout = channel::Layout::In(tagged_address);
  if (!layout) return nullptr;
  const uint64_t address = channel::Layout::AddressIn(tagged_address);
  static const dev_t kDevice = SharedMemoryDevice();
  const std::string link = ProcPath(
      pid, file != 0 ? fmt::format("fd/{}", file - 1)
                     : fmt::format("map_files/{:x}-{:x}", address, address + layout->bytes()));
  // The process may have mapped any file there, so it is checked through O_PATH before it is
  // opened.
  const UniqueFd handle(open(link.c_str(), O_PATH | O_CLOEXEC));
  const std::string path = fmt::format("/proc/self/fd/{}", handle.get());
  struct statx status {};
  std::error_code error;
  if (statx(handle.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, &status) != 0 ||
      makedev(status.stx_dev_major, status.stx_dev_minor) != kDevice ||
      status.stx_size != layout->bytes() ||
      (file == 0 && std::filesystem::read_symlink(path, error) != "/dev/zero (deleted)")) {
    return nullptr;
  }
  const UniqueFd memory(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (file != 0 && !IsSealedAtSize(memory, layout->bytes())) return nullptr;
  void* pages = mmap(nullptr, layout->bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  return MappedRegion(pages == MAP_FAILED ? nullptr : static_cast<channel::Header*>(pages),
                      {*layout});
}

Ownership::Ownership(channel::Header& region, const channel::Settings& settings) : region_(region) {
  size_t size = 0;
  syscall(SYS_get_robust_list, 0, &previous_list_, &size);
  if (region.owner.load() != 0) return;
  entry_.next = &list_.list;
  list_.list.next = &entry_;
  list_.futex_offset =
      reinterpret_cast<intptr_t>(&region.owner) - reinterpret_cast<intptr_t>(&entry_);
  syscall(SYS_set_robust_list, &list_, sizeof(list_));

  region.settings = settings;
  region.heartbeat.store(Heartbeat());
  region.newest_format = channel::RecordFormat::kSharedFrames;
  uint32_t none = 0;
  owned_ = region.owner.compare_exchange_strong(none, gettid());
  FutexWake(region.owner);
}

Ownership::~Ownership() {
  if (owned_) region_.owner.store(FUTEX_OWNER_DIED);
  syscall(SYS_set_robust_list, previous_list_, sizeof(list_));
}

}  // namespace profd
