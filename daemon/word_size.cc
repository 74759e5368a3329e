#include "daemon/word_size.h"

#include <algorithm>

#include "common/elf_class.h"

namespace profd {

bool Is32BitProgram(const Image& image) {
  const std::string executable = image.executable();
  return std::ranges::any_of(image.space.History(), [&](const Mapping& mapping) {
    // A file that the symbolizer could read is 64-bit, and need not be opened.
    return mapping.file && mapping.path == executable &&
           mapping.file->summary().code_segments.empty() && Is32BitElf(mapping.file->ProbePath());
  });
}

void NoteIf32Bit(Image& image) {
  if (!Is32BitProgram(image)) return;
  const std::string text = image.process.name +
                           " is a 32-bit program: its samples have no function names or callers, "
                           "and its allocations and calls are not counted; build it for x86-64";
  image.tally.Note({Caveat::kCpuSamples, Caveat::Effect::kNone, text});
  image.tally.Note({Caveat::kHeap, Caveat::Effect::kPartial, text});
  image.tally.Note({Caveat::kCallCounts, Caveat::Effect::kPartial, text});
}

}  // namespace profd
