#include "symbolizer/resident_memory.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>

#include "common/unique_fd.h"

namespace profd {

ResidentMemory ReadResidentMemory() {
  static const UniqueFd kStatm(open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  std::array<char, 128> text{};
  uint64_t resident = 0;
  uint64_t shared = 0;
  if (pread(kStatm.get(), text.data(), text.size() - 1, 0) <= 0 ||
      std::sscanf(text.data(), "%*u %" SCNu64 " %" SCNu64, &resident, &shared) != 2) {
    return {};
  }
  const uint64_t page = getpagesize();
  return {(resident - shared) * page, shared * page};
}

}  // namespace profd
