#pragma once

#include <elf.h>
#include <fcntl.h>

#include <array>
#include <cstring>
#include <string>

#include "common/unique_fd.h"

namespace profd {

// Looks only at the file's first bytes. False if they cannot be read.
inline bool Is32BitElf(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::array<char, EI_NIDENT> ident{};
  return pread(file.get(), ident.data(), ident.size(), 0) == EI_NIDENT &&
         std::memcmp(ident.data(), ELFMAG, SELFMAG) == 0 && ident[EI_CLASS] == ELFCLASS32;
}

}  // namespace profd
