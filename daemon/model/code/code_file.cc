#include "daemon/model/code/code_file.h"

#include <algorithm>
#include <bit>

#include "common/error.h"
#include "daemon/base/log.h"
#include "daemon/base/proc.h"
#include "profile/warning_codes.h"
#include "symbolizer/debug_file_search.h"

namespace profd {

CodeFile::CodeFile(KernelMaps& maps, Workers& workers, const UniqueFd& file,
                   const std::string& path, UniqueFd root, const Credentials& reader)
    : maps_(maps),
      workers_(workers),
      id_(maps.NewId()),
      file_(Duplicate(file)),
      path_(path),
      identity_(IdentityOf(file)),
      recording_handle_(workers.for_recording.Add(Duplicate(file), path, std::move(root), reader)),
      naming_handle_(workers.for_naming.AddFrom(workers.for_recording, recording_handle_)) {}

CodeFile::~CodeFile() {
  DropTable();
  for (const uint64_t address : plan_.inner_returns) maps_.inner_returns.Erase({address, id_});
  workers_.for_recording.Remove(recording_handle_);
  workers_.for_naming.Remove(naming_handle_);
}

std::string CodeFile::ProbePath() const {
  return ProcPath(getpid(), "fd/" + std::to_string(file_.get()));
}

bool CodeFile::Read(uint64_t offset, std::span<uint8_t> bytes) const {
  return pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) ==
         std::ssize(bytes);
}

void CodeFile::Attempt(Retry& retry, Symbolizer& worker, Symbolizer::Handle handle,
                       const std::function<void()>& ask) {
  std::unique_lock lock(retry_mutex_);
  if (!retry.IsDue()) throw WorkerFailure(retry.failure());
  const bool has_failed = !retry.failure().empty();
  lock.unlock();
  if (has_failed) worker.AllowRetry(handle);
  const int64_t began = Now();
  try {
    ask();
  } catch (const WorkerFailure& failure) {
    LogWarning(failure.what());
    lock.lock();
    retry.NoteFailure(failure.what(), began);
    throw;
  }
  lock.lock();
  retry = {};
}

bool CodeFile::ReadSummary() {
  if (has_summary_) return true;
  const std::lock_guard lock(summary_mutex_);
  if (has_summary_) return true;
  try {
    Attempt(summary_retry_, workers_.for_recording, recording_handle_,
            [this] { summary_ = workers_.for_recording.Summarize(recording_handle_); });
  } catch (const WorkerFailure&) {
    return false;
  } catch (const Error& error) {
    LogInfo(error.what());
    summary_error_ = error.what();
  }
  return has_summary_ = true;
}

const ElfSummary& CodeFile::summary() const {
  static const ElfSummary kNone;
  return has_summary_ ? summary_ : kNone;
}

std::string CodeFile::SummaryFailure() const {
  const std::lock_guard lock(retry_mutex_);
  return has_summary_ ? summary_error_ : summary_retry_.failure();
}

void CodeFile::LoadTable() {
  if (table_loaded_) return;
  const std::lock_guard lock(table_mutex_);
  if (table_loaded_) return;
  try {
    Attempt(table_retry_, workers_.for_recording, recording_handle_, [this] {
      workers_.for_recording.ReadUnwindTable(
          recording_handle_, [this](const UnwindTable& piece) { StoreRows(piece); });
    });
  } catch (const WorkerFailure&) {
    return DropTable();
  } catch (const Error& error) {
    LogWarning(path_ + " gets no unwind table: " + error.what());
    table_error_ = error.what();
    DropTable();
  }
  table_loaded_ = true;
}

void CodeFile::StoreRows(const UnwindTable& table) {
  static_assert(kRowsPerPiece % PROFD_ROWS_PER_PAGE == 0);
  // The kernel rounds each entry of the map up to a power of two.
  constexpr size_t kBytesPerPage = std::bit_ceil(sizeof(row_page));
  const size_t pages = (table.rows.size() + PROFD_ROWS_PER_PAGE - 1) / PROFD_ROWS_PER_PAGE;
  if (!table_charge_.TryAdd(pages * kBytesPerPage)) {
    throw WorkerFailure("the memory budget has no room for the unwind table of " + path_ + "; " +
                        std::string(kMemoryRemedy));
  }
  table_base_ = table.base;
  for (size_t first = 0; first < table.rows.size(); first += PROFD_ROWS_PER_PAGE) {
    row_page page;
    for (size_t i = 0; i < PROFD_ROWS_PER_PAGE; i++) {
      page.rows[i] = table.rows[std::min(first + i, table.rows.size() - 1)];
    }
    if (!maps_.row_pages.Set({id_, static_cast<uint32_t>(page_starts_.size())}, page)) {
      // This is worth retrying, because other files' tables may be released.
      throw WorkerFailure("the kernel has no room for the unwind table of " + path_);
    }
    page_starts_.push_back(page.rows[0].pc);
  }
}

void CodeFile::DropTable() {
  for (uint32_t page = 0; page < page_starts_.size(); page++) {
    maps_.row_pages.Erase({id_, page});
  }
  page_starts_.clear();
  table_charge_.Set(0);
}

// Stacks have most of their frames in common, and a search copies a page out of the kernel.
unwind_rule CodeFile::FindRule(uint64_t elf_address) const {
  if (!table_loaded_) return {.kind = UNWIND_UNSUPPORTED};
  struct Known {
    uint64_t address = 0;
    uint32_t file = 0;
    unwind_rule rule{};
  };
  constexpr size_t kKnownRules = 4093;
  thread_local std::vector<Known> known_rules(kKnownRules);
  Known& known = known_rules[elf_address % kKnownRules];
  if (known.file != id_ || known.address != elf_address) {
    known = {elf_address, id_, SearchTable(elf_address)};
  }
  return known.rule;
}

unwind_rule CodeFile::SearchTable(uint64_t elf_address) const {
  const uint64_t pc = elf_address - table_base_;
  const auto next_page = std::ranges::upper_bound(page_starts_, pc);
  if (next_page == page_starts_.begin()) return {};
  const auto index = static_cast<uint32_t>(next_page - page_starts_.begin() - 1);
  const std::optional<row_page> page = maps_.row_pages.Find({id_, index});
  if (!page) return {};
  return std::prev(std::ranges::upper_bound(page->rows, pc, {}, &unwind_row::pc))->rule;
}

const AllocatorPlan& CodeFile::PlanAllocatorProbes() {
  const std::lock_guard lock(plan_mutex_);
  if (!has_plan_) {
    plan_failure_.clear();
    has_plan_ = true;
    try {
      Attempt(plan_retry_, workers_.for_recording, recording_handle_,
              [this] { plan_ = workers_.for_recording.PlanAllocatorProbes(recording_handle_); });
    } catch (const WorkerFailure& failure) {
      plan_failure_ = failure.what();
      has_plan_ = false;
    } catch (const Error& error) {
      plan_failure_ = error.what();
    }
    for (const uint64_t address : plan_.inner_returns) {
      // Without these entries, nested allocator calls would count twice.
      if (!maps_.inner_returns.Set({address, id_}, 1)) plan_failure_ = "too many allocators";
    }
  }
  if (!plan_failure_.empty()) {
    throw Error("cannot probe " + path_ + ": " + plan_failure_ + "; record with --heap off");
  }
  return plan_;
}

std::vector<FunctionEntry> CodeFile::FindFunctions(std::span<const std::string> globs) {
  return workers_.for_recording.FindFunctions(recording_handle_, globs);
}

std::string CodeFile::MissingDebugFile() {
  try {
    return workers_.for_naming.MissingDebugFile(naming_handle_);
  } catch (const Error&) {
    return {};
  }
}

std::vector<SourceFrames> CodeFile::Symbolize(std::span<const uint64_t> elf_addresses) {
  // Without its segments, the addresses are not those of the file.
  if (const std::string failure = SummaryFailure(); !failure.empty()) throw Error(failure);
  if (IdentityOf(file_) != identity_) {
    // If only the file's timestamp has changed, its code is still the same.
    CodeFile reread(maps_, workers_, file_, "", {}, {});
    reread.ReadSummary();
    if (summary_.build_id.empty() || reread.summary_.build_id != summary_.build_id) {
      throw Error("it was overwritten after it was loaded");
    }
  }
  std::vector<SourceFrames> names;
  Attempt(names_retry_, workers_.for_naming, naming_handle_,
          [&] { names = workers_.for_naming.Symbolize(naming_handle_, elf_addresses); });
  return names;
}

std::vector<Caveat> CodeFile::Caveats() {
  std::vector<Caveat> caveats;
  for (const std::string& problem : workers_.for_naming.DebugInfoProblems(naming_handle_)) {
    caveats.push_back({.code = warning_code::kDebugInfoMissing,
                       .text = "names or lines are missing for " + path_ + ": " + problem});
  }
  const std::lock_guard lock(retry_mutex_);
  if (table_loaded_ && !table_error_.empty()) {
    caveats.push_back(
        {.code = warning_code::kCallersGuessed,
         .text = "callers in " + path_ + " are guessed from frame pointers: " + table_error_});
  } else if (!table_loaded_ && !table_retry_.failure().empty()) {
    caveats.push_back({.code = warning_code::kUnwindTableMissing,
                       .text = "stacks end at " + path_ + ": " + table_retry_.failure()});
  }
  return caveats;
}

}  // namespace profd
