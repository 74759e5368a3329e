#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

#include "common/error.h"

namespace profd {

struct Unmapper {
  size_t size = 0;
  void operator()(std::byte* pages) const { munmap(pages, size); }
};

using SharedPages = std::unique_ptr<std::byte, Unmapper>;

inline SharedPages MapSharedPages(int fd, size_t offset, size_t size, int protection) {
  void* pages = mmap(nullptr, size, protection, MAP_SHARED, fd, static_cast<off_t>(offset));
  if (pages == MAP_FAILED) ThrowErrno("cannot map one of the kernel's rings");
  return SharedPages(static_cast<std::byte*>(pages), Unmapper{size});
}

}  // namespace profd
