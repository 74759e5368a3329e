#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/code/code_files.h"

namespace profd {

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t bias = 0;  // An address here, less the ELF address.
  uint64_t inode = 0;
  std::string path;                // Empty for anonymous code.
  std::shared_ptr<CodeFile> file;  // May be null.
  int64_t since = 0;
  bool reported = true;  // By the kernel, so that `since` is exact.
  bool live = true;

  bool Contains(uint64_t address) const { return start <= address && address < end; }
  // The kernel's half has one page of code without a file, which is no compiler's.
  bool IsGenerated() const { return path.empty() && static_cast<int64_t>(start) >= 0; }
};

// The mapping that held the address at that time, or null.
const Mapping* FindMapping(std::span<const Mapping> history, uint64_t address, int64_t time);

// The code that one image has mapped, and had mapped: an address means nothing without its time.
// Thread-safe.
class AddressSpace {
 public:
  AddressSpace(CodeFiles& files, pid_t pid) : files_(files), pid_(pid) {}

  void Add(const MappedCode& code, int64_t time);
  // Takes `present` as all there is. Whatever it replaces is taken to have gone at `unmapped_at`.
  void Replace(std::span<const MappedCode> present, int64_t unmapped_at);
  // As it is, with no look at any process.
  void Insert(Mapping mapping);
  void Inherit(const AddressSpace& parent, int64_t forked_at);
  // The root directory leads to the files of a process that is gone by the time we hear of them.
  void InheritRoot(const AddressSpace& previous);
  void ForgetRoot();

  std::optional<Mapping> Find(uint64_t address, int64_t time) const;
  std::vector<Mapping> History() const;
  // In the order of their addresses.
  std::vector<Mapping> Live() const;
  bool HasGeneratedCode() const;
  // Grows with every change.
  uint64_t version() const;

 private:
  void AddLocked(const MappedCode& code, int64_t time, bool reported);
  int Root();

  CodeFiles& files_;
  const pid_t pid_;
  mutable std::mutex mutex_;
  std::vector<Mapping> history_;  // Of two that overlap, the later comes later.
  uint64_t version_ = 0;
  std::shared_ptr<const UniqueFd> root_;
  bool sought_root_ = false;
};

}  // namespace profd
