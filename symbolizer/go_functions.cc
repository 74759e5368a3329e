#include "symbolizer/go_functions.h"

#include <algorithm>
#include <cstring>

namespace profd {
namespace {

constexpr uint32_t kGo118Magic = 0xfffffff0;
constexpr uint32_t kGo120Magic = 0xfffffff1;

// Offsets count from the header.
struct GoTableHeader {
  uint32_t magic;
  uint32_t sizes;
  uint64_t function_count;
  uint64_t file_count;
  uint64_t text_start;
  uint64_t names_offset;
  uint64_t units_offset;
  uint64_t files_offset;
  uint64_t values_offset;
  uint64_t functions_offset;
};

// One for each function, and a last one that marks the end of the code.
struct GoTableEntry {
  uint32_t code_offset;    // From text_start.
  uint32_t record_offset;  // From the first entry. A record's second word leads to the name.
};

Bytes BytesFrom(Bytes bytes, uint64_t offset) {
  return bytes.subspan(std::min(offset, bytes.size()));
}

// Zero, if it lies past the end.
template <typename T>
T ValueAt(Bytes bytes, uint64_t offset) {
  T value{};
  const Bytes rest = BytesFrom(bytes, offset);
  if (rest.size() >= sizeof value) std::memcpy(&value, rest.data(), sizeof value);
  return value;
}

}  // namespace

std::vector<FunctionSymbol> ReadGoFunctions(const ElfImage& image) {
  const ElfSection* section = image.FindSection(".gopclntab");
  if (!section) section = image.FindSection(".data.rel.ro.gopclntab");
  const Bytes table = section ? image.BytesAt(section->header.sh_addr) : Bytes();
  const auto header = ValueAt<GoTableHeader>(table, 0);
  if ((header.magic != kGo118Magic && header.magic != kGo120Magic) || header.text_start == 0) {
    return {};
  }
  const Bytes entries = BytesFrom(table, header.functions_offset);
  const Bytes names = BytesFrom(table, header.names_offset);
  std::vector<FunctionSymbol> functions;
  for (uint64_t i = 0; i < header.function_count; ++i) {
    const auto entry = ValueAt<GoTableEntry>(entries, i * sizeof(GoTableEntry));
    const auto next = ValueAt<GoTableEntry>(entries, (i + 1) * sizeof(GoTableEntry));
    if (next.code_offset <= entry.code_offset) break;
    const Bytes name = BytesFrom(names, ValueAt<uint32_t>(entries, entry.record_offset + 4ULL));
    const std::string_view text(reinterpret_cast<const char*>(name.data()), name.size());
    functions.push_back({.name = text.substr(0, text.find('\0')),
                         .address = header.text_start + entry.code_offset,
                         .size = next.code_offset - entry.code_offset});
  }
  return functions;
}

}  // namespace profd
