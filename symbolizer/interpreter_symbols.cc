#include "symbolizer/interpreter_symbols.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "symbolizer/symbol_table.h"

namespace profd {
namespace {

// A stripped file has no name for it. But a function is the only one to branch into its cold part,
// and a large one does so far more often than other bytes happen to look like such a branch.
std::optional<AddressRange> FindColdPart(ElfFile& file, const InterpreterSymbol& function) {
  constexpr size_t kLeastBranches = 20;
  Bytes code = file.CodeAt(function.address);
  code = code.first(std::min<size_t>(code.size(), function.size));
  std::map<uint64_t, size_t> branches;
  for (size_t at = 2; at + sizeof(int32_t) <= code.size(); ++at) {
    if (code[at - 2] != 0x0f || (code[at - 1] & 0xf0) != 0x80) continue;
    int32_t distance = 0;
    std::memcpy(&distance, &code[at], sizeof(distance));
    const uint64_t target = function.address + at + sizeof(distance) + distance;
    if (target - function.address < function.size) continue;
    if (const std::optional<AddressRange> range = file.FrameRangeAt(target))
      ++branches[range->start];
  }
  const auto most =
      std::ranges::max_element(branches, {}, [](auto& entry) { return entry.second; });
  if (most == branches.end() || most->second < kLeastBranches) return std::nullopt;
  return file.FrameRangeAt(most->first);
}

}  // namespace

std::vector<InterpreterSymbol> FindInterpreterSymbols(ElfFile& file) {
  std::vector<InterpreterSymbol> found;
  const auto add = [&](const FunctionSymbol& symbol, Bytes head) {
    if (std::ranges::count(found, symbol.name, &InterpreterSymbol::name) != 0) return;
    head = head.first(std::min(head.size(), kInterpreterSymbolHeadBytes));
    found.push_back(
        {std::string(symbol.name), symbol.address, symbol.size, {head.begin(), head.end()}});
  };
  VisitSymbols(file, STT_OBJECT, [&](const FunctionSymbol& symbol) {
    if (IsInterpreterVariable(symbol.name)) add(symbol, file.image().BytesAt(symbol.address));
  });
  if (found.empty()) return found;
  VisitSymbols(file, STT_FUNC, [&](const FunctionSymbol& symbol) {
    if (IsInterpreterFunction(symbol.name)) add(symbol, {});
  });
  const auto evaluator = std::ranges::find_if(found, IsEvaluator, &InterpreterSymbol::name);
  if (evaluator == found.end()) return found;
  if (const std::optional<AddressRange> cold = FindColdPart(file, *evaluator)) {
    found.push_back(
        {evaluator->name + std::string(kColdSuffix), cold->start, cold->end - cold->start});
  }
  return found;
}

}  // namespace profd
