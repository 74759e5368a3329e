#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/model/code/code_files.h"
#include "daemon/model/code/past_mappings.h"

namespace profd {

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
  // is the last time at which code is known to have gone. Returns the live mappings that result.
  //
  // It then adds `reports`, which must be all that are unread since before the scan. They correct
  // its guesses of when code came before any stack can be placed by those.
  std::vector<Mapping> Replace(std::span<const MappedCode> mappings, int64_t scan_began,
                               int64_t unmapped_at, std::span<const MappingReport> reports = {});
  // Tries again, if it is time, to read the files that the worker failed on.
  void RetryUnreadFiles();
  void Inherit(const AddressSpace& parent, int64_t forked_at);
  // The root directory leads to the files of a process that is gone by the time we hear of them.
  void InheritRoot(const AddressSpace& previous);
  void ForgetRoot();

  std::optional<Placement> Place(uint64_t address, int64_t time) const;
  std::optional<Mapping> Find(uint64_t address, int64_t time) const;
  // Any mapping of the CodeFile that has this ID.
  std::optional<Mapping> FindFile(uint32_t file_id) const;
  // The live mappings and the ended ones that are remembered, in no order.
  std::vector<Mapping> History() const;
  // In the order of their addresses.
  std::vector<Mapping> Live() const;
  bool HasGeneratedCode() const;
  // Grows when the set of mappings changes. It takes no lock, and nor does the next.
  uint64_t version() const { return version_; }
  // Grows whenever an answer of Place may change.
  uint64_t edits() const { return edits_; }

 private:
  void AddReported(const MappedCode& code, int64_t time);
  std::vector<Mapping> LiveLocked() const;
  void AddScanned(const MappedCode& code, int64_t unmapped_at, std::shared_ptr<CodeFile> copy_of);
  // The mapping that began last of those that overlap the code, or null.
  Mapping* Latest(const MappedCode& code, int64_t until);
  // Opens the code's file, unless that is given.
  Mapping Describe(const MappedCode& code, std::shared_ptr<CodeFile> file = nullptr);
  void EndOverlapping(const MappedCode& code);
  // Keeps `history_` short, since every report and scan searches it.
  void ArchiveEnded();
  int Root();

  CodeFiles& files_;
  const pid_t pid_;
  const Credentials reader_;
  mutable std::mutex mutex_;
  std::vector<Mapping> history_;  // The live mappings, and those that ended last.
  PastMappings past_;
  std::atomic<uint64_t> edits_ = 0;
  std::atomic<uint64_t> version_ = 0;
  // The last scan saw each mapping as it was at some moment between these two.
  int64_t scan_began_ = 0;
  int64_t scan_ended_ = 0;
  bool has_unread_files_ = false;
  std::shared_ptr<const UniqueFd> root_;
  bool sought_root_ = false;
};

}  // namespace profd
