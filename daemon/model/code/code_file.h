#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/unique_fd.h"
#include "daemon/base/kernel_maps.h"
#include "daemon/base/memory_budget.h"
#include "daemon/model/caveat.h"
#include "daemon/model/code/mapped_file.h"
#include "daemon/model/code/retry.h"
#include "symbolizer/symbolizer.h"

namespace profd {

// The workers that one user's files share. Reports and recordings have separate ones, so that a
// long report cannot delay a recording.
struct Workers {
  Workers(const std::string& program, MemoryBudget& memory, uid_t user)
      : for_recording(program), for_naming(program), table_budget(memory.OpenRecording(user)) {}

  Symbolizer for_recording;
  Symbolizer for_naming;
  const std::shared_ptr<RecordingBudget> table_budget;
};

// One ELF file, however many processes map it. Each fact about it is computed once, on first use,
// and retried later if the worker failed. A file that cannot be read has an empty summary and no
// table. Thread-safe.
class CodeFile {
 public:
  CodeFile(KernelMaps& maps, Workers& workers, const UniqueFd& file, const std::string& path,
           UniqueFd root, const Credentials& reader);
  CodeFile(const CodeFile&) = delete;
  CodeFile& operator=(const CodeFile&) = delete;
  ~CodeFile();

  uint32_t id() const { return id_; }
  const FileIdentity& identity() const { return identity_; }
  // Returns false while the worker fails on this file. The summary is empty until it succeeds.
  bool ReadSummary();
  bool has_summary() const { return has_summary_; }
  const ElfSummary& summary() const;
  // Why the summary is empty.
  std::string SummaryFailure() const;
  bool Read(uint64_t offset, std::span<uint8_t> bytes) const;
  // Names this very file, even if it is deleted or in another mount namespace.
  std::string ProbePath() const;

  // Loads the unwind table into the kernel. After a temporary failure it stays unloaded, and a
  // later call retries.
  void LoadTable();
  bool table_loaded() const { return table_loaded_; }
  size_t table_bytes() const { return table_loaded_ ? table_charge_.bytes() : 0; }
  // These need the table to be loaded.
  size_t page_count() const { return page_starts_.size(); }
  uint64_t table_base() const { return table_base_; }
  // UNWIND_UNSUPPORTED while the table is not loaded.
  unwind_rule FindRule(uint64_t elf_address) const;

  // These throw an Error if the file cannot be decoded.
  const AllocatorPlan& PlanAllocatorProbes();
  std::vector<FunctionEntry> FindFunctions(std::span<const std::string> globs);
  // See Symbolizer. For an unreadable file, this returns an empty string.
  std::string MissingDebugFile();
  bool SupplyDebugFile(UniqueFd candidate) {
    return workers_.for_naming.SupplyDebugFile(naming_handle_, std::move(candidate));
  }
  // Throws an Error that says why the file gives no names.
  std::vector<SourceFrames> Symbolize(std::span<const uint64_t> elf_addresses);
  // Returns the caveats about anything that this file's stacks and names lack.
  std::vector<Caveat> Caveats();

 private:
  // Runs `ask` unless it failed too recently. Throws a WorkerFailure for either failure.
  void Attempt(Retry& retry, Symbolizer& worker, Symbolizer::Handle handle,
               const std::function<void()>& ask);
  unwind_rule SearchTable(uint64_t elf_address) const;
  void StoreRows(const UnwindTable& table);
  void DropTable();

  KernelMaps& maps_;
  Workers& workers_;
  const uint32_t id_;
  const UniqueFd file_;
  const std::string path_;
  const FileIdentity identity_;
  Symbolizer::Handle recording_handle_;
  Symbolizer::Handle naming_handle_;

  mutable std::mutex retry_mutex_;  // Never held while a worker is asked.
  Retry summary_retry_;
  Retry table_retry_;
  Retry plan_retry_;
  Retry names_retry_;

  std::mutex summary_mutex_;
  std::atomic<bool> has_summary_ = false;
  ElfSummary summary_;
  std::string summary_error_;

  std::mutex table_mutex_;
  std::string table_error_;
  std::atomic<bool> table_loaded_ = false;
  uint64_t table_base_ = 0;
  std::vector<uint32_t> page_starts_;  // The rows themselves are only in the kernel.
  MemoryCharge table_charge_{workers_.table_budget, MemoryAccount::kUnwindTables};

  std::mutex plan_mutex_;
  bool has_plan_ = false;
  AllocatorPlan plan_;
  std::string plan_failure_;
};

}  // namespace profd
