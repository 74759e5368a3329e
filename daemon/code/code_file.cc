#include "daemon/code/code_file.h"

#include <fcntl.h>

#include <algorithm>

#include "common/error.h"
#include "daemon/log.h"
#include "daemon/proc.h"

namespace profd {
namespace {

// The answer, or an empty one if the file is bad.
template <typename Question>
std::invoke_result_t<Question> AnswerOrNothing(const std::string& path, Question ask) {
  try {
    return ask();
  } catch (const Error& error) {
    LogInfo(path + ": " + error.what());
    return {};
  }
}

UniqueFd Duplicate(const UniqueFd& fd) { return UniqueFd(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0)); }

}  // namespace

CodeFile::CodeFile(Programs& programs, Workers& workers, UniqueFd file, const std::string& path,
                   UniqueFd root)
    : programs_(programs),
      workers_(workers),
      id_(programs.NewId()),
      file_(std::move(file)),
      path_(path),
      recording_handle_(workers.for_recording.Add(Duplicate(file_), path, Duplicate(root))),
      naming_handle_(workers.for_naming.Add(Duplicate(file_), path, std::move(root))),
      summary_(AnswerOrNothing(
          path, [this] { return workers_.for_recording.Summarize(recording_handle_); })) {
  fstat(file_.get(), &status_);
}

CodeFile::~CodeFile() {
  DropTable();
  for (const uint64_t address : plan_.inner_returns) programs_.inner_returns.Erase({address, id_});
  workers_.for_recording.Remove(recording_handle_);
  workers_.for_naming.Remove(naming_handle_);
}

std::string CodeFile::ProbePath() const {
  return ProcPath(getpid(), "fd/" + std::to_string(file_.get()));
}

void CodeFile::LoadTable() {
  std::call_once(table_once_, [this] {
    try {
      workers_.for_recording.ReadUnwindTable(
          recording_handle_, [this](const UnwindTable& piece) { StoreRows(piece); });
    } catch (const Error& error) {
      LogWarning(path_ + " gets no unwind table: " + error.what());
      DropTable();
    }
    table_loaded_ = true;
  });
}

void CodeFile::StoreRows(const UnwindTable& table) {
  static_assert(kRowsPerPiece % PROFD_ROWS_PER_PAGE == 0);
  table_base_ = table.base;
  for (size_t first = 0; first < table.rows.size(); first += PROFD_ROWS_PER_PAGE) {
    row_page page;
    for (size_t i = 0; i < PROFD_ROWS_PER_PAGE; i++) {
      page.rows[i] = table.rows[std::min(first + i, table.rows.size() - 1)];
    }
    if (!programs_.row_pages.Set({id_, static_cast<uint32_t>(page_starts_.size())}, page)) {
      throw Error("the kernel has no room for it");
    }
    page_starts_.push_back(page.rows[0].pc);
  }
}

void CodeFile::DropTable() {
  for (uint32_t page = 0; page < page_starts_.size(); page++) {
    programs_.row_pages.Erase({id_, page});
  }
  page_starts_.clear();
}

// Stacks have most of their frames in common, and a search copies a page out of the kernel.
unwind_rule CodeFile::FindRule(uint64_t elf_address) const {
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
  const std::optional<row_page> page = programs_.row_pages.Find({id_, index});
  if (!page) return {};
  return std::prev(std::ranges::upper_bound(page->rows, pc, {}, &unwind_row::pc))->rule;
}

const AllocatorPlan& CodeFile::PlanAllocatorProbes() {
  std::call_once(plan_once_, [this] {
    try {
      plan_ = workers_.for_recording.PlanAllocatorProbes(recording_handle_);
    } catch (const Error& error) {
      plan_failure_ = error.what();
    }
    for (const uint64_t address : plan_.inner_returns) {
      // Without them, nested calls would count twice.
      if (!programs_.inner_returns.Set({address, id_}, 1)) plan_failure_ = "too many allocators";
    }
  });
  if (!plan_failure_.empty()) {
    throw Error("cannot probe " + path_ + ": " + plan_failure_ + "; record with --heap off");
  }
  return plan_;
}

std::vector<FunctionEntry> CodeFile::FindFunctions(std::span<const std::string> globs) {
  return workers_.for_recording.FindFunctions(recording_handle_, globs);
}

std::string CodeFile::MissingDebugFile() {
  return AnswerOrNothing(path_,
                         [this] { return workers_.for_naming.MissingDebugFile(naming_handle_); });
}

std::vector<SourceFrames> CodeFile::Symbolize(std::span<const uint64_t> elf_addresses) {
  struct stat now {};
  if (fstat(file_.get(), &now) != 0 || now.st_size != status_.st_size ||
      now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec) {
    // A mere touch leaves the code as it was.
    const CodeFile reread(programs_, workers_, Duplicate(file_), path_, {});
    if (summary_.build_id.empty() || reread.summary_.build_id != summary_.build_id) {
      throw Error("it was overwritten after it was loaded");
    }
  }
  return workers_.for_naming.Symbolize(naming_handle_, elf_addresses);
}

}  // namespace profd
