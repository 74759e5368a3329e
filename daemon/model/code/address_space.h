#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/model/code/code_files.h"

namespace profd {

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t bias = 0;  // An address here, less the ELF address.
  uint64_t inode = 0;
  std::string path;                // Empty for anonymous code.
  std::shared_ptr<CodeFile> file;  // May be null.
  int64_t since = 0;
  int64_t scanned_at = 0;  // If not 0, only a scan has seen it, and `since` is a guess.
  uint64_t device = 0;
  bool live = true;
  bool moved = false;     // It is a copy of the file's code, where uprobes have no effect.
  bool in_doubt = false;  // It took a file's place, and a scan must tell whether it is such a copy.
  // A file whose headers the worker has failed to read so far. Without them the bias is unknown.
  std::shared_ptr<CodeFile> unread_file;
  std::string open_failure;

  bool Contains(uint64_t address) const { return start <= address && address < end; }
  // The kernel's half has one page of code without a file, which is no compiler's.
  bool IsGenerated() const { return path.empty() && static_cast<int64_t>(start) >= 0; }
};

// The mapping that held the address at that time, or null.
const Mapping* FindMapping(std::span<const Mapping> history, uint64_t address, int64_t time);

// The code that one process has mapped, and had mapped: an address means nothing without its time.
// It learns from the kernel's reports, which are exact but late, and from scans of /proc, which
// show the present and so may be ahead of the reports. Thread-safe.
class AddressSpace {
 public:
  // Files are opened with the rights of `reader`.
  AddressSpace(CodeFiles& files, pid_t pid, Credentials reader)
      : files_(files), pid_(pid), reader_(std::move(reader)) {}

  // From the kernel's reports, in their order.
  void Add(const MappedCode& code, int64_t time);
  // Takes `mappings`, which were read between `scan_began` and now, as all there is. `unmapped_at`
  // is the last time at which code is known to have gone.
  void Replace(std::span<const MappedCode> mappings, int64_t scan_began, int64_t unmapped_at);
  // Tries again, if it is time, to read the files that the worker failed on.
  void RetryUnreadFiles();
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
  void AddScanned(const MappedCode& code, int64_t unmapped_at, std::shared_ptr<CodeFile> copy_of);
  // The mapping that began last of those that overlap the code, or null.
  Mapping* Latest(const MappedCode& code, int64_t until);
  // Opens the code's file, unless that is given.
  Mapping Describe(const MappedCode& code, std::shared_ptr<CodeFile> file = nullptr);
  void EndOverlapping(const MappedCode& code);
  int Root();

  CodeFiles& files_;
  const pid_t pid_;
  const Credentials reader_;
  mutable std::mutex mutex_;
  std::vector<Mapping> history_;
  uint64_t version_ = 0;
  // The last scan saw each mapping as it was at some moment between these two.
  int64_t scan_began_ = 0;
  int64_t scan_ended_ = 0;
  bool has_unread_files_ = false;
  std::shared_ptr<const UniqueFd> root_;
  bool sought_root_ = false;
};

}  // namespace profd
