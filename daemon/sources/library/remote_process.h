#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/unique_fd.h"
#include "daemon/base/proc.h"

namespace profd {

inline bool IsLibc(const MappedCode& area) { return area.name().starts_with("libc.so.6"); }

// Another process's memory. It stays bound to the program that ran when it was opened: after an
// exec or exit, every access fails. Nothing that is read from it is trusted.
class RemoteProcess {
 public:
  explicit RemoteProcess(pid_t pid);

  pid_t pid() const { return pid_; }
  std::vector<MappedCode> Areas() const { return ReadMappings(LiveThread(pid_)); }
  bool Ended() const;

  bool Read(uint64_t address, std::span<std::byte> bytes) const;
  bool Write(uint64_t address, std::span<const std::byte> bytes) const;
  template <typename T>
  std::optional<T> Read(uint64_t address) const {
    T value{};
    if (!Read(address, std::as_writable_bytes(std::span(&value, 1)))) return std::nullopt;
    return value;
  }
  template <typename T>
  bool WriteValue(uint64_t address, const T& value) const {
    return Write(address, std::as_bytes(std::span(&value, 1)));
  }

  // The address of a dynamic symbol of the shared object whose first page is at `base`, or 0.
  uint64_t FindSymbol(uint64_t base, std::string_view name) const;
  // Likewise, the address of its Elf64_Sym.
  uint64_t FindSymbolEntry(uint64_t base, std::string_view name) const;

 private:
  pid_t pid_;
  UniqueFd memory_;
};

}  // namespace profd
