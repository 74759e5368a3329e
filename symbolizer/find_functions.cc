#include "symbolizer/find_functions.h"

#include <fnmatch.h>

#include <algorithm>

#include "common/error.h"
#include "symbolizer/names/demangle.h"
#include "symbolizer/names/symbol_names.h"
#include "symbolizer/probes/planner.h"
#include "symbolizer/symbol_table.h"

namespace profd {
namespace {

// An exact name always matches, even one such as `operator[]` that has another meaning as a glob.
bool MatchesAnyGlob(const std::string& name, std::span<const std::string> globs) {
  return std::any_of(globs.begin(), globs.end(), [&](const std::string& glob) {
    return glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  });
}

bool IsWanted(const FunctionSymbol& symbol, std::span<const std::string> globs) {
  if (symbol.indirect || IsSplitPart(symbol.name)) return false;
  return MatchesAnyGlob(FunctionName(symbol.name), globs) ||
         MatchesAnyGlob(FunctionNameWithoutParameters(symbol.name), globs);
}

}  // namespace

std::vector<FunctionEntry> FindFunctions(ElfFile& file, std::span<const std::string> globs) {
  std::vector<FunctionEntry> found;
  std::optional<uint64_t> last_address;
  const auto is_wanted = [&](const FunctionSymbol& symbol) { return IsWanted(symbol, globs); };
  for (const FunctionSymbol& symbol : FunctionsWhere(file, is_wanted)) {
    if (symbol.address == last_address) continue;
    file.LimitPages();
    if (file.IsGo()) {
      throw Error("calls cannot be counted in a Go program; profile its CPU instead");
    }
    last_address = symbol.address;
    const std::optional<EntryPoint> entry = FindEntryPoint(file, symbol.address);
    // Use the same name as samples do, so that calls and CPU time share a row.
    found.push_back({FunctionName(BestAlias(file.FunctionsAt(symbol.address)).name),
                     entry.value_or(EntryPoint()), entry.has_value()});
  }
  return found;
}

}  // namespace profd
