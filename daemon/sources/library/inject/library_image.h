#pragma once

#include <cstdint>
#include <string>

namespace profd {

// What goes into a process's scratch pages; see preload/injection.h.
struct LibraryImage {
  std::string bytes;
  uint64_t entry = 0;
  uint64_t file_offset = 0;
};

// Throws an Error if the file is not the library of this version.
LibraryImage ReadLibraryImage(const std::string& path);

}  // namespace profd
