#pragma once

#include <cstddef>
#include <vector>

#include "symbolizer/elf_file.h"
#include "symbolizer/symbolizer.h"
#include "symbolizer/unwind/call_frames.h"

namespace profd {

// Makes the rows for all of a file's code as they are asked for, so that the whole table is never
// in memory.
class UnwindRows {
 public:
  explicit UnwindRows(ElfFile& file);

  size_t taken() const { return taken_; }
  // Gives fewer rows only at the end. Throws an Error if the code spans more than 4 GiB.
  UnwindTable Take(size_t count);

 private:
  // False at the end.
  bool AddNextRange();
  void AddRowsOfEntry(const FrameRange& code);
  void Append(uint64_t address, unwind_rule rule);

  ElfFile& file_;
  const std::vector<RuleRange> go_;
  const std::vector<RuleRange> inferred_;
  size_t next_inferred_ = 0;
  size_t next_entry_ = 0;
  uint64_t latest_start_ = 0;  // Ranges come in order, so rows before this address are final.
  UnwindTable pending_;
  size_t taken_ = 0;
};

inline UnwindTable BuildUnwindTable(ElfFile& file) { return UnwindRows(file).Take(SIZE_MAX); }

}  // namespace profd
