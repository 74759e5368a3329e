#include "symbolizer/probes/direct_calls.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "symbolizer/probes/known_names.h"

namespace profd {
namespace {

// Whether these bytes end the opcode of a call, jump, conditional jump or lea with a 32-bit
// displacement.
bool TakesDistance(uint8_t before_last, uint8_t last) {
  return last == 0xe8 || last == 0xe9 || (before_last == 0x0f && (last & 0xf0) == 0x80) ||
         (before_last == 0x8d && (last & 0xc7) == 0x05);
}

}  // namespace

// Scans the bytes without decoding them. Other bytes very rarely look like such an instruction with
// one of our few targets.
bool CallsOwnAllocator(ElfFile& file) {
  const std::vector<AllocatorSymbol> symbols = FindAllocatorSymbols(file);
  std::set<uint64_t> allocating;
  for (const auto& [symbol, signature] : symbols) {
    if (signature != Signature::kFree) allocating.insert(symbol.address);
  }
  if (allocating.empty()) return false;
  const auto is_in_allocator = [&](uint64_t address) {
    return std::ranges::any_of(symbols, [&](const AllocatorSymbol& entry) {
      return entry.symbol.exported && address - entry.symbol.address < entry.symbol.size;
    });
  };
  for (const GElf_Phdr& segment : file.image().segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const Bytes code = file.CodeAt(segment.p_vaddr);
    for (size_t at = 2; at + sizeof(int32_t) <= code.size(); ++at) {
      if (at % (size_t{8} << 20) == 0) file.LimitPages();
      if (!TakesDistance(code[at - 2], code[at - 1])) continue;
      int32_t distance = 0;
      std::memcpy(&distance, &code[at], sizeof(distance));
      const uint64_t target = segment.p_vaddr + at + sizeof(distance) + distance;
      if (allocating.contains(target) && !is_in_allocator(segment.p_vaddr + at)) return true;
    }
  }
  return false;
}

}  // namespace profd
