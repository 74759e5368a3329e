#include "symbolizer/unwind/unwind_table.h"

#include <utility>

#include "common/error.h"
#include "symbolizer/plt.h"
#include "symbolizer/unwind/bare_code.h"
#include "symbolizer/unwind/call_frames.h"

namespace profd {
namespace {

// Turns ranges, given in order, into rows. Where two overlap, the later one holds.
class RowWriter {
 public:
  void Add(const RuleRange& range) {
    if (table_.rows.empty()) table_.base = range.start;
    Append(range.start, range.rule);
    Append(range.end, {});
  }

  UnwindTable Finish() {
    if (table_.rows.empty()) table_.rows.emplace_back();
    return std::move(table_);
  }

 private:
  void Append(uint64_t address, unwind_rule rule) {
    const uint64_t pc = address - table_.base;
    if (!std::in_range<uint32_t>(pc)) throw Error("its code spans more than 4 GiB");
    std::vector<unwind_row>& rows = table_.rows;
    while (!rows.empty() && rows.back().pc >= pc) rows.pop_back();
    if (rows.empty() || !SameRule(rows.back().rule, rule)) {
      rows.push_back({static_cast<uint32_t>(pc), rule});
    }
  }

  UnwindTable table_;
};

std::vector<RuleRange> InferredRules(ElfFile& file) {
  std::vector<RuleRange> rules = AnalyzeBareCode(file).rules;
  for (const ElfSection& section : file.image().sections()) {
    if (!IsPlt(section) || file.FrameRangeAt(section.header.sh_addr)) continue;
    const std::vector<RuleRange> stubs = PltRules(file, section);
    rules.insert(rules.end(), stubs.begin(), stubs.end());
  }
  std::erase_if(rules, [&](const RuleRange& range) { return file.FrameRangeAt(range.start); });
  SortByStart(rules);
  return rules;
}

}  // namespace

UnwindTable BuildUnwindTable(ElfFile& file) {
  RowWriter writer;
  const std::vector<RuleRange> inferred = InferredRules(file);
  auto next_inferred = inferred.begin();
  for (const AddressRange& entry : file.FrameRanges()) {
    for (; next_inferred != inferred.end() && next_inferred->start < entry.start; ++next_inferred) {
      writer.Add(*next_inferred);
    }
    for (uint64_t address = entry.start; address < entry.end;) {
      const RuleRange range = file.Frames().RuleFrom(address, entry);
      writer.Add(range);
      address = range.end;
    }
  }
  for (; next_inferred != inferred.end(); ++next_inferred) writer.Add(*next_inferred);
  return writer.Finish();
}

}  // namespace profd
