#include "daemon/sources/library/inject/library_image.h"

#include <elf.h>

#include <cstring>

#include "common/error.h"
#include "common/io.h"
#include "preload/injection.h"

namespace profd {
namespace {

template <typename T>
T StructAt(const std::string& file, size_t offset) {
  T value{};
  file.copy(reinterpret_cast<char*>(&value), sizeof(value), offset);
  return value;
}

}  // namespace

LibraryImage ReadLibraryImage(const std::string& path) {
  const std::optional<std::string> file = TryReadFile(path);
  if (!file) ThrowErrno("cannot read " + path);
  if (file->find(injection::kMark, 0, sizeof(injection::kMark)) == std::string::npos) {
    throw Error(path + " is of another version than the daemon; restart profd");
  }
  const auto header = StructAt<Elf64_Ehdr>(*file, 0);
  LibraryImage image{.entry = header.e_entry};
  for (size_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = StructAt<Elf64_Phdr>(*file, header.e_phoff + index * sizeof(Elf64_Phdr));
    // The loader has no variables.
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    image.bytes.resize(segment.p_vaddr);
    image.bytes.append(*file, segment.p_offset, segment.p_filesz);
  }
  image.file_offset = image.bytes.size();
  image.bytes += *file;
  return image;
}

}  // namespace profd
