#include "symbolizer/answer_checks.h"

#include <algorithm>

#include "common/error.h"

namespace profd {
namespace {

void Require(bool holds, const char* what) {
  if (!holds) throw Error(std::string("the symbol worker gave a bad ") + what);
}

void CheckExit(const ExitPoint& exit, uint64_t file_size) {
  Require(exit.point.file_offset < file_size && exit.result_register < UNWIND_REGISTER_COUNT &&
              exit.condition <= kAlways,
          "exit probe");
}

}  // namespace

void CheckAnswer(const ElfSummary& summary) {
  Require(summary.allocator <= Allocator::kOther, "allocator");
  Require(summary.build_id.find_first_not_of("0123456789abcdef") == std::string::npos, "build ID");
  for (const Segment& segment : summary.code_segments) {
    Require(segment.address + segment.size >= segment.address &&
                segment.file_offset + segment.size >= segment.file_offset,
            "segment");
  }
}

void CheckAnswer(const UnwindTable& table, std::optional<unwind_row> previous, bool is_last) {
  for (const unwind_row& row : table.rows) {
    Require((!previous || row.pc > previous->pc) && row.rule.kind <= UNWIND_UNSUPPORTED,
            "unwind row");
    previous = row;
  }
  Require(previous && (!is_last || previous->rule.kind == UNWIND_NO_ROW), "unwind table");
}

void CheckAnswer(const std::vector<SourceFrames>& answers, size_t addresses) {
  Require(answers.size() == addresses, "number of names");
  for (const SourceFrames& frames : answers) Require(!frames.empty(), "name");
}

void CheckAnswer(const AllocatorPlan& plan, uint64_t file_size) {
  Require(plan.allocator <= Allocator::kOther, "allocator");
  for (const AllocatorFunction& function : plan.functions) {
    Require(!function.names.empty() && function.signature <= Signature::kSizeHint &&
                function.entry.file_offset < file_size,
            "allocator probe");
    Require(std::ranges::max(function.arguments) < UNWIND_REGISTER_COUNT, "argument register");
    for (const ExitPoint& exit : function.exits) CheckExit(exit, file_size);
    for (const ExitPoint& exit : function.handoffs) CheckExit(exit, file_size);
  }
  for (const EntryPoint& entry : plan.uncounted) {
    Require(entry.file_offset < file_size, "allocator probe");
  }
}

void CheckAnswer(const std::vector<FunctionEntry>& functions, uint64_t file_size) {
  for (const FunctionEntry& function : functions) {
    Require(function.entry.file_offset < file_size, "function probe");
  }
}

}  // namespace profd
