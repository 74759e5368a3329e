#include "symbolizer/unwind/unwind_table.h"

#include <utility>

#include "common/error.h"
#include "symbolizer/plt.h"
#include "symbolizer/unwind/bare_code.h"
#include "symbolizer/unwind/call_frames.h"
#include "symbolizer/unwind/frame_ranges.h"
#include "symbolizer/unwind/go_rules.h"

namespace profd {
namespace {

constexpr size_t kAmpleRowsPerEntry = 24;

// Turns ranges, given in order, into rows. Where two overlap, the later one holds.
class RowWriter {
 public:
  // Room that is never touched costs nothing, and growing would copy all the rows.
  explicit RowWriter(size_t entries) { table_.rows.reserve(entries * kAmpleRowsPerEntry); }

  void Add(const RuleRange& range) {
    Append(range.start, range.rule);
    Append(range.end, {});
  }

  // The rule holds until the next is appended.
  void Append(uint64_t address, unwind_rule rule) {
    if (table_.rows.empty()) table_.base = address;
    const uint64_t pc = address - table_.base;
    if (!std::in_range<uint32_t>(pc)) throw Error("its code spans more than 4 GiB");
    std::vector<unwind_row>& rows = table_.rows;
    while (!rows.empty() && rows.back().pc >= pc) rows.pop_back();
    if (rows.empty() || !SameRule(rows.back().rule, rule)) {
      rows.push_back({static_cast<uint32_t>(pc), rule});
    }
  }

  UnwindTable Finish() {
    if (table_.rows.empty()) table_.rows.emplace_back();
    return std::move(table_);
  }

 private:
  UnwindTable table_;
};

std::vector<RuleRange> InferredRules(ElfFile& file, const std::vector<RuleRange>& go) {
  std::vector<RuleRange> rules = AnalyzeBareCode(file).rules;
  for (const ElfSection& section : file.image().sections()) {
    if (!IsPlt(section) || file.FrameRangeAt(section.header.sh_addr)) continue;
    const std::vector<RuleRange> stubs = PltRules(file, section);
    rules.insert(rules.end(), stubs.begin(), stubs.end());
  }
  std::erase_if(rules, [&](const RuleRange& range) { return file.FrameRangeAt(range.start); });
  rules.insert(rules.end(), go.begin(), go.end());
  SortByStart(rules);
  return rules;
}

bool IsUsual(unwind_rule rule) {
  return (rule.kind == UNWIND_OFFSET || rule.kind == UNWIND_PLT) &&
         rule.fp_slot != UNWIND_SLOT_LOST && rule.bx_slot != UNWIND_SLOT_LOST;
}

// libdw runs an entry's program afresh for each row, so it is asked only about the unusual ones.
void AddRowsOfEntry(ElfFile& file, const AddressRange& code, const FrameEntry& entry,
                    RowWriter& writer) {
  FrameMachine machine(entry);
  for (uint64_t address = code.start; address < code.end;) {
    RuleRange range{.start = address, .rule = machine.RuleAt(address)};
    range.end = machine.EndOfRule(address);
    if (!IsUsual(range.rule)) range = file.Frames().RuleFrom(address, code);
    writer.Append(address, range.rule);
    address = range.end;
  }
  writer.Append(code.end, {});
}

}  // namespace

UnwindTable BuildUnwindTable(ElfFile& file) {
  RowWriter writer(file.FrameRanges().size());
  const std::vector<RuleRange> go = GoRules(file.image());
  const std::vector<RuleRange> inferred = InferredRules(file, go);
  auto next_inferred = inferred.begin();
  const std::vector<AddressRange>& ranges = file.FrameRanges();
  const std::vector<FrameEntry> entries = EhFrameEntries(file.image(), ranges);
  for (size_t i = 0; i < ranges.size(); ++i) {
    for (; next_inferred != inferred.end() && next_inferred->start < ranges[i].start;
         ++next_inferred) {
      writer.Add(*next_inferred);
    }
    if (!FindRange(go, ranges[i].start)) AddRowsOfEntry(file, ranges[i], entries[i], writer);
  }
  for (; next_inferred != inferred.end(); ++next_inferred) writer.Add(*next_inferred);
  return writer.Finish();
}

}  // namespace profd
