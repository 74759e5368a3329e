#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "symbolizer/names/die.h"

namespace profd {

// Spells C++ functions as the demangler would, from their scopes and parameter types. GCC records
// no mangled name for a function with internal linkage.
class QualifiedNames {
 public:
  std::string OfFunction(Dwarf_Die function, int depth = 0);

 private:
  std::string OfType(std::optional<Dwarf_Die> type, int depth);
  std::string OfPointer(Dwarf_Die pointer, const std::string& sign, int depth);
  std::string Parameters(Dwarf_Die function, int depth);
  std::string ScopePrefix(Dwarf_Die die, int depth);
  std::string OfScope(Dwarf_Die scope, int depth);
  void IndexScopes(Dwarf_Die scope, bool is_unit, int depth);

  // By the address of an entry's bytes, which is unique across units and files.
  std::unordered_set<const void*> indexed_units_;
  std::unordered_map<const void*, Dwarf_Die> scopes_;
};

}  // namespace profd
