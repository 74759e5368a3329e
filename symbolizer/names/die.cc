#include "symbolizer/names/die.h"

#include <filesystem>

namespace profd {
namespace {

// Replaces dwarf_attr_integrate, which looks for the target of a DW_FORM_ref_sup4 in the wrong
// file. GNU's form for a reference into dwz's shared file has the same encoding.
Dwarf_Attribute* FindAttribute(Dwarf_Die die, unsigned attribute, Dwarf_Attribute& found) {
  constexpr int kMaxReferences = 16;
  for (int followed = 0; followed < kMaxReferences; ++followed) {
    const bool is_here = dwarf_attr(&die, attribute, &found) != nullptr;
    if (!is_here && !dwarf_attr(&die, DW_AT_abstract_origin, &found) &&
        !dwarf_attr(&die, DW_AT_specification, &found)) {
      break;
    }
    if (found.form == DW_FORM_ref_sup4) found.form = DW_FORM_GNU_ref_alt;
    if (is_here) return &found;
    if (!dwarf_formref_die(&found, &die)) break;
  }
  return nullptr;
}

}  // namespace

int TagOf(Dwarf_Die die) { return dwarf_tag(&die); }

std::vector<Dwarf_Die> ChildrenOf(Dwarf_Die die) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&die, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

std::vector<AddressRange> CodeRangesOf(Dwarf_Die die, const SplitUnit* split) {
  std::vector<AddressRange> ranges;
  Dwarf_Attribute list;
  if (split && dwarf_attr(&die, DW_AT_ranges, &list)) {
    ranges = split->RangeList(list);
  } else {
    Dwarf_Addr base = 0;
    AddressRange range;
    for (ptrdiff_t next = 0;
         (next = dwarf_ranges(&die, next, &base, &range.start, &range.end)) > 0;) {
      ranges.push_back(range);
    }
  }
  // Linkers move the code that they discard to 0 or 1.
  std::erase_if(ranges, [](AddressRange at) { return at.start <= 1 || at.start >= at.end; });
  return ranges;
}

std::string_view TextOf(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  const char* text = dwarf_formstring(FindAttribute(die, attribute, found));
  return text ? text : "";
}

uint64_t NumberOf(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  return dwarf_formudata(FindAttribute(die, attribute, found), &number) == 0 ? number : 0;
}

bool FlagOf(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  bool flag = false;
  return dwarf_formflag(FindAttribute(die, attribute, found), &flag) == 0 && flag;
}

std::optional<Dwarf_Die> ReferenceOf(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Die target;
  if (!dwarf_formref_die(FindAttribute(die, attribute, found), &target)) {
    return std::nullopt;
  }
  return target;
}

Dwarf_Die DeclarationOf(Dwarf_Die die) {
  for (int depth = 0; depth < kMaxDieDepth; ++depth) {
    std::optional<Dwarf_Die> next = ReferenceOf(die, DW_AT_abstract_origin);
    if (!next) next = ReferenceOf(die, DW_AT_specification);
    if (!next) break;
    die = *next;
  }
  return die;
}

Dwarf_Die UnitOf(Dwarf_Die die) {
  Dwarf_Die unit = die;
  dwarf_diecu(&die, &unit, nullptr, nullptr);
  return unit;
}

// We cannot use dwarf_decl_file, because it treats file 0 as "no file", and DWARF 5 uses file 0.
std::string SourceFileOf(Dwarf_Die die, unsigned attribute, const SplitUnit* split) {
  Dwarf_Attribute found;
  Dwarf_Word index = 0;
  Dwarf_Die unit;
  Dwarf_Half version = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(FindAttribute(die, attribute, found), &index) != 0 ||
      !dwarf_cu_die(split ? split->skeleton().cu : found.cu, &unit, &version, nullptr, nullptr,
                    nullptr, nullptr, nullptr) ||
      (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  return SourcePathIn(unit, dwarf_filesrc(files, index, nullptr, nullptr));
}

std::string SourcePathIn(Dwarf_Die unit, const char* path) {
  if (!path) return {};
  // Distributions make the folder relative, and then some paths already begin with it.
  const std::string folder(TextOf(unit, DW_AT_comp_dir));
  const bool complete = std::string_view(path).starts_with(folder + "/");
  return (std::filesystem::path(complete ? "" : folder) / path).lexically_normal();
}

}  // namespace profd
