#pragma once

#include <memory>
#include <string>

#include "symbolizer/elf_file.h"
#include "symbolizer/symbolizer.h"
#include "symbolizer/unwind/unwind_table.h"
#include "symbolizer/worker/messages.h"
#include "symbolizer/worker/source_names.h"

namespace profd {

// What the worker keeps of one file. Debug files must be offered before anything is asked.
class ServedFile {
 public:
  ServedFile(UniqueFd file, std::string path);

  DebugLink LinkToDebugFile() const;
  bool OfferDebugFile(UniqueFd candidate);
  DebugLink LinkToSharedFile() const;
  bool OfferSharedFile(UniqueFd candidate);

  ElfFile& elf() { return elf_; }
  ElfSummary Summarize();
  UnwindTable UnwindTableFrom(size_t first_row);
  SourceNames& names();
  bool OfferSplitFile(uint64_t unit_id, UniqueFd candidate);
  std::vector<std::string> Problems();
  void ReleasePages() const;
  // Frees all that can be worked out again. Split units must then be offered again.
  void ForgetIndexes();
  // With its debug file.
  uint64_t FileBytes() const;

 private:
  const ElfImage& DwarfImage() const;

  std::unique_ptr<ElfImage> shared_image_;
  ElfFile elf_;
  std::unique_ptr<SourceNames> names_;
  std::unique_ptr<UnwindRows> rows_;  // Kept until its last piece has been asked for.
};

}  // namespace profd
