#include "interpreters/cpython/line_table.h"

namespace profd::cpython {
namespace {

constexpr uint32_t kInstructionBytes = 2;

// Pairs of a number of bytes to skip, and a change of line from there on.
uint32_t LineIn39(std::string_view table, uint32_t line, uint32_t instruction) {
  uint64_t start = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    start += static_cast<uint8_t>(table[0]);
    if (start > uint64_t{instruction} * kInstructionBytes) break;
    line += static_cast<int8_t>(table[1]);
  }
  return line;
}

// Pairs of a number of bytes, and a change of line for those.
uint32_t LineIn310(std::string_view table, uint32_t line, uint32_t instruction) {
  uint64_t end = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    end += static_cast<uint8_t>(table[0]);
    if (static_cast<int8_t>(table[1]) != INT8_MIN) line += static_cast<int8_t>(table[1]);
    if (end > uint64_t{instruction} * kInstructionBytes) return line;
  }
  return 0;
}

// Six bits in each byte, lowest first. The lowest bit of all is the sign.
uint32_t SignedVarint(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t i = 0; i < bytes.size() && i < 6; ++i) {
    value |= static_cast<uint32_t>(bytes[i] & 63) << (6 * i);
    if ((bytes[i] & 64) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

// Only an entry's first byte has the top bit. It holds the entry's form, and the number of its
// instructions less one.
uint32_t LineIn311(std::string_view table, uint32_t line, uint32_t instruction) {
  enum { kSameLine = 10, kNoColumns = 13, kLong = 14 };
  uint64_t end = 0;
  for (size_t at = 0; at < table.size(); ++at) {
    const auto first = static_cast<uint8_t>(table[at]);
    if (first < 128) continue;
    const uint32_t form = first >> 3 & 15;
    if (form > kSameLine && form < kNoColumns) line += form - kSameLine;
    if (form == kNoColumns || form == kLong) line += SignedVarint(table.substr(at + 1));
    end += (first & 7) + 1;
    if (end > instruction) return line;
  }
  return 0;
}

}  // namespace

uint32_t LineOfInstruction(uint32_t minor, std::string_view table, uint32_t first_line,
                           uint32_t instruction) {
  const auto decode = minor == 9 ? LineIn39 : minor == 10 ? LineIn310 : LineIn311;
  const uint32_t line = decode(table, first_line, instruction);
  return line <= INT32_MAX ? line : 0;
}

}  // namespace profd::cpython
