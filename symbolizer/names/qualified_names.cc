#include "symbolizer/names/qualified_names.h"

#include <array>
#include <utility>

#include "symbolizer/names/demangle.h"

namespace profd {
namespace {

// Limits the depth, because types refer to each other and the work can double at each level.
constexpr int kMaxSpellingDepth = 12;

std::string BaseTypeName(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kSpellings = {{
      {"short int", "short"},
      {"short unsigned int", "unsigned short"},
      {"long int", "long"},
      {"long unsigned int", "unsigned long"},
      {"long long int", "long long"},
      {"long long unsigned int", "unsigned long long"},
      {"__int128 unsigned", "unsigned __int128"},
  }};
  for (const auto& [in_dwarf, demangled] : kSpellings) {
    if (name == in_dwarf) return std::string(demangled);
  }
  return std::string(name);
}

bool IsScopeTag(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
         tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram;
}

// Without its typedefs and its outermost const or volatile.
std::optional<Dwarf_Die> PlainType(std::optional<Dwarf_Die> type) {
  for (int depth = 0; type && depth < kMaxDieDepth; ++depth) {
    const int tag = TagOf(*type);
    if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
        tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type) {
      return type;
    }
    type = ReferenceOf(*type, DW_AT_type);
  }
  return std::nullopt;
}

bool PointsToConst(std::optional<Dwarf_Die> type) {
  const std::optional<Dwarf_Die> pointer = PlainType(type);
  const auto target = pointer ? ReferenceOf(*pointer, DW_AT_type) : std::nullopt;
  return target && TagOf(*target) == DW_TAG_const_type;
}

std::optional<Dwarf_Die> CallOperatorOf(Dwarf_Die type) {
  for (const Dwarf_Die& member : ChildrenOf(type)) {
    if (TextOf(member, DW_AT_name).starts_with("operator()")) return member;
  }
  return std::nullopt;
}

}  // namespace

std::string QualifiedNames::OfFunction(Dwarf_Die function, int depth) {
  const std::string_view mangled = TextOf(function, DW_AT_linkage_name);
  if (!mangled.empty()) return FunctionName(mangled);
  const Dwarf_Die declaration = DeclarationOf(function);
  const std::string prefix = ScopePrefix(declaration, depth);
  std::string name(TextOf(function, DW_AT_name));
  // Names such as main and extern "C" functions have no parameter list.
  if (prefix.empty() && FlagOf(function, DW_AT_external)) return name;
  return prefix + name + Parameters(declaration, depth);
}

std::string QualifiedNames::OfType(std::optional<Dwarf_Die> type, int depth) {
  if (!type) return "void";
  if (++depth > kMaxSpellingDepth) return "...";
  const std::optional<Dwarf_Die> inner = ReferenceOf(*type, DW_AT_type);
  switch (TagOf(*type)) {
    case DW_TAG_base_type:
    case DW_TAG_unspecified_type:
      return BaseTypeName(TextOf(*type, DW_AT_name));
    case DW_TAG_typedef:
    case DW_TAG_restrict_type:
      return OfType(inner, depth);
    case DW_TAG_const_type:
      return OfType(inner, depth) + " const";
    case DW_TAG_volatile_type:
      return OfType(inner, depth) + " volatile";
    case DW_TAG_array_type:
      return OfType(inner, depth) + " []";
    case DW_TAG_pointer_type:
    case DW_TAG_ptr_to_member_type:
      return OfPointer(*type, "*", depth);
    case DW_TAG_reference_type:
      return OfPointer(*type, "&", depth);
    case DW_TAG_rvalue_reference_type:
      return OfPointer(*type, "&&", depth);
    default:
      return OfScope(*type, depth);
  }
}

std::string QualifiedNames::OfPointer(Dwarf_Die pointer, const std::string& sign, int depth) {
  const std::optional<Dwarf_Die> target = ReferenceOf(pointer, DW_AT_type);
  const std::optional<Dwarf_Die> plain = PlainType(target);
  if (!plain || TagOf(*plain) != DW_TAG_subroutine_type) return OfType(target, depth) + sign;
  return OfType(ReferenceOf(*plain, DW_AT_type), depth) + " (" + sign + ")" +
         Parameters(*plain, depth);
}

std::string QualifiedNames::Parameters(Dwarf_Die function, int depth) {
  std::string list;
  bool is_const = false;
  const auto append = [&](const std::string& item) { list += (list.empty() ? "" : ", ") + item; };
  for (const Dwarf_Die& child : ChildrenOf(function)) {
    const int tag = TagOf(child);
    if (tag == DW_TAG_unspecified_parameters) append("...");
    const bool is_pack = tag == DW_TAG_GNU_formal_parameter_pack;
    if (!is_pack && tag != DW_TAG_formal_parameter) continue;
    for (const Dwarf_Die& parameter : is_pack ? ChildrenOf(child) : std::vector{child}) {
      const std::optional<Dwarf_Die> type = ReferenceOf(parameter, DW_AT_type);
      if (FlagOf(parameter, DW_AT_artificial)) {
        is_const |= PointsToConst(type);
      } else {
        append(OfType(PlainType(type), depth));
      }
    }
  }
  return "(" + list + (is_const ? ") const" : ")");
}

std::string QualifiedNames::ScopePrefix(Dwarf_Die die, int depth) {
  const Dwarf_Die unit = UnitOf(die);
  if (indexed_units_.insert(unit.addr).second) IndexScopes(unit, true, 0);
  const auto scope = scopes_.find(die.addr);
  if (scope == scopes_.end() || depth > kMaxSpellingDepth) return {};
  return OfScope(scope->second, depth + 1) + "::";
}

std::string QualifiedNames::OfScope(Dwarf_Die scope, int depth) {
  if (TagOf(scope) == DW_TAG_subprogram) return OfFunction(scope, depth);
  std::string name(TextOf(scope, DW_AT_name));
  if (name.empty() && TagOf(scope) == DW_TAG_namespace) name = "(anonymous namespace)";
  if (name.empty()) {
    // The demangler numbers lambdas. DWARF gives only their lines.
    name = std::string(CallOperatorOf(scope) ? "{lambda" : "{unnamed type");
    const uint64_t line = NumberOf(scope, DW_AT_decl_line);
    name += line > 0 ? " at line " + std::to_string(line) + "}" : "}";
  }
  return ScopePrefix(DeclarationOf(scope), depth) + name;
}

void QualifiedNames::IndexScopes(Dwarf_Die scope, bool is_unit, int depth) {
  std::vector<Dwarf_Die> members = ChildrenOf(scope);
  while (!members.empty() && depth < kMaxDieDepth) {
    const Dwarf_Die member = members.back();
    members.pop_back();
    if (TagOf(member) == DW_TAG_lexical_block) {
      const std::vector<Dwarf_Die> inner = ChildrenOf(member);
      members.insert(members.end(), inner.begin(), inner.end());
    } else if (IsScopeTag(TagOf(member))) {
      if (!is_unit) scopes_.emplace(member.addr, scope);
      IndexScopes(member, false, depth + 1);
    }
  }
}

}  // namespace profd
