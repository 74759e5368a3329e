#pragma once

#include <sys/stat.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/unique_fd.h"
#include "daemon/kernel/programs.h"
#include "symbolizer/symbolizer.h"

namespace profd {

// A long report must not hold up what a recording is waiting for, so each has a worker.
struct Workers {
  Symbolizer for_recording;
  Symbolizer for_naming;
};

// One ELF file, however many processes map it. Each thing about it is worked out once, when first
// needed. A file that cannot be read has no table. Thread-safe.
class CodeFile {
 public:
  CodeFile(Programs& programs, Workers& workers, UniqueFd file, const std::string& path,
           UniqueFd root);
  CodeFile(const CodeFile&) = delete;
  CodeFile& operator=(const CodeFile&) = delete;
  ~CodeFile();

  uint32_t id() const { return id_; }
  const ElfSummary& summary() const { return summary_; }
  // Names this very file, even if it is deleted or in another mount namespace.
  std::string ProbePath() const;

  // Puts the unwind table into the kernel.
  void LoadTable();
  bool table_loaded() const { return table_loaded_; }
  size_t table_bytes() const { return table_loaded_ ? page_starts_.size() * sizeof(row_page) : 0; }
  // These need the table to be loaded.
  size_t page_count() const { return page_starts_.size(); }
  uint64_t table_base() const { return table_base_; }
  unwind_rule FindRule(uint64_t elf_address) const;

  // These throw an Error if the file cannot be decoded.
  const AllocatorPlan& PlanAllocatorProbes();
  std::vector<FunctionEntry> FindFunctions(std::span<const std::string> globs);
  // See Symbolizer. A bad file misses nothing.
  std::string MissingDebugFile();
  bool SupplyDebugFile(UniqueFd candidate) {
    return workers_.for_naming.SupplyDebugFile(naming_handle_, std::move(candidate));
  }
  // Throws an Error that says why the file gives no names.
  std::vector<SourceFrames> Symbolize(std::span<const uint64_t> elf_addresses);

 private:
  unwind_rule SearchTable(uint64_t elf_address) const;
  void StoreRows(const UnwindTable& table);
  void DropTable();

  Programs& programs_;
  Workers& workers_;
  const uint32_t id_;
  const UniqueFd file_;
  const std::string path_;
  struct stat status_ {};
  Symbolizer::Handle recording_handle_;
  Symbolizer::Handle naming_handle_;
  ElfSummary summary_;

  std::once_flag table_once_;
  std::atomic<bool> table_loaded_ = false;
  uint64_t table_base_ = 0;
  std::vector<uint32_t> page_starts_;  // The rows themselves are only in the kernel.

  std::once_flag plan_once_;
  AllocatorPlan plan_;
  std::string plan_failure_;
};

}  // namespace profd
