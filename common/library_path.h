#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace profd {

inline constexpr std::string_view kLibraryName = "libprofd_preload.so";

// Where the in-process library should be, relative to the running program.
inline std::string LibraryPath() {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  return program.parent_path().parent_path() / "lib/profd" / kLibraryName;
}

}  // namespace profd
