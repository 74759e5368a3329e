#include "preload/footprint.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>

#include "preload/announce.h"
#include "preload/objects.h"
#include "preload/system.h"

namespace profd::preload {
namespace {

using channel::Layout;

// A region takes at most this part of a limit on address space.
constexpr uint64_t kShareOfLimit = 128;

int least_halvings;

}  // namespace

// mlockall(MCL_CURRENT) fills every mapping, and fails if they pass RLIMIT_MEMLOCK together.
void ChooseFootprint() {
  size_t loaded_bytes = 0;
  bool may_lock = false;
  FindObject([&](const LoadedObject& object) {
    loaded_bytes += object.Extent().end - object.Extent().begin;
    may_lock |= object.Imports("mlockall");
    return false;
  });
  if (!may_lock) return;
  // If the loaded objects alone pass the limit, mlockall can succeed only with CAP_IPC_LOCK, and
  // then the limit does not apply.
  const uint64_t limit = ResourceLimit(RLIMIT_MEMLOCK);
  const bool limited = loaded_bytes < limit && limit / kShareOfLimit < Layout::Halved(2).bytes();
  least_halvings = limited ? Layout::kMaxHalvings : 2;
}

Region MapRegion(Region previous) {
  const auto map = [&](Layout layout, int flags) {
    return Region{static_cast<channel::Header*>(MapPages(layout.bytes(), flags, previous.header)),
                  layout};
  };
  if (previous.header != nullptr) return map(previous.layout, MAP_SHARED | MAP_FIXED);

  const uint64_t share =
      std::min(ResourceLimit(RLIMIT_AS), ResourceLimit(RLIMIT_DATA)) / kShareOfLimit;
  for (int halvings = least_halvings; halvings <= Layout::kMaxHalvings; ++halvings) {
    const Layout layout = Layout::Halved(halvings);
    const bool fits = layout.bytes() <= share &&
                      (!HasAnnounceSocket() || layout.bytes() <= ResourceLimit(RLIMIT_FSIZE));
    if (!fits && halvings < Layout::kMaxHalvings) continue;
    if (const Region region = map(layout, MAP_SHARED); region.header != nullptr) return region;
  }
  return {};
}

long BackWithFile(Region region) {
  const size_t bytes = region.layout.bytes();
  // Passing this limit would raise SIGXFSZ.
  if (bytes > ResourceLimit(RLIMIT_FSIZE)) return -1;
  const long file =
      SystemCall(SYS_memfd_create, AddressOf("profd"), MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0) return file;
  if (SystemCall(SYS_ftruncate, file, bytes) == 0 &&
      SystemCall(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
      SystemCall(SYS_mmap, AddressOf(region.header), bytes, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_FIXED, file) >= 0) {
    SystemCall(SYS_madvise, AddressOf(region.header), bytes, MADV_DONTDUMP);
    return file;
  }
  SystemCall(SYS_close, file);
  return -1;
}

}  // namespace profd::preload
