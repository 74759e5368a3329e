#include "symbolizer/names/dwarf_index.h"

namespace profd {
namespace {

bool MayHoldFunctions(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
         tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_subprogram ||
         tag == DW_TAG_lexical_block;
}

}  // namespace

// Units are asked for their own ranges, because clang writes no .debug_aranges.
DwarfIndex::DwarfIndex(Dwarf* dwarf, const ElfImage& image) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  int status = 0;
  while ((status = dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr)) == 0) {
    is_damaged_ |= !die.addr || TagOf(die) == 0;
    if (!die.addr) continue;
    for (const AddressRange& range : CodeRangesOf(die, nullptr)) {
      unit_ranges_.push_back({range.start, range.end, units_.size()});
    }
    units_.push_back(die);
    image.LimitPages();
  }
  is_damaged_ |= status < 0;
  SortByStart(unit_ranges_);
  // Many units may claim the single copy of an inline function. The linker kept the first unit's.
  size_t kept = 0;
  for (UnitRange& range : unit_ranges_) {
    if (kept > 0) range.start = std::max(range.start, unit_ranges_[kept - 1].end);
    if (range.start < range.end) unit_ranges_[kept++] = range;
  }
  unit_ranges_.resize(kept);
}

void DwarfIndex::AddSplitUnit(std::unique_ptr<SplitUnit> unit) {
  entries_by_skeleton_[unit->skeleton().addr] = unit->entries();
  const Dwarf* dwarf = dwarf_cu_getdwarf(unit->entries().cu);
  split_units_[dwarf] = std::move(unit);
}

const SplitUnit* DwarfIndex::SplitUnitOf(Dwarf_Die die) const {
  const auto found = split_units_.find(dwarf_cu_getdwarf(die.cu));
  return found == split_units_.end() ? nullptr : found->second.get();
}

std::optional<Dwarf_Die> DwarfIndex::UnitAt(uint64_t address) const {
  const UnitRange* range = FindRange(unit_ranges_, address);
  return range ? std::optional(units_[range->unit]) : std::nullopt;
}

std::vector<Dwarf_Die> DwarfIndex::FunctionsAt(uint64_t address) {
  const std::optional<Dwarf_Die> unit = UnitAt(address);
  const DieRange* function = unit ? FindRange(FunctionsIn(*unit), address) : nullptr;
  if (!function) return {};
  std::vector<Dwarf_Die> chain = {function->die};
  for (const DieRange& call : CallsInlinedIn(function->die)) {
    if (call.start <= address && address < call.end && chain.size() < kMaxDieDepth &&
        chain.back().addr != call.die.addr) {
      chain.push_back(call.die);
    }
  }
  return chain;
}

std::optional<uint64_t> DwarfIndex::OutOfLineAddress(Dwarf_Die function) const {
  const auto found = out_of_line_.find(DeclarationOf(function).addr);
  return found == out_of_line_.end() ? std::nullopt : std::optional(found->second);
}

bool DwarfIndex::AddRanges(Dwarf_Die die, DieRanges& ranges) const {
  const std::vector<AddressRange> own = CodeRangesOf(die, SplitUnitOf(die));
  for (const AddressRange& range : own) ranges.push_back({range.start, range.end, die});
  return !own.empty();
}

void DwarfIndex::CollectFunctions(Dwarf_Die scope, int depth, DieRanges& functions) {
  if (depth > kMaxDieDepth) return;
  for (const Dwarf_Die& child : ChildrenOf(scope)) {
    const int tag = TagOf(child);
    const size_t first = functions.size();
    if (tag == DW_TAG_subprogram && AddRanges(child, functions)) {
      out_of_line_.emplace(DeclarationOf(child).addr, functions[first].start);
    }
    if (MayHoldFunctions(tag)) CollectFunctions(child, depth + 1, functions);
  }
}

// Callers come before the calls within them.
void DwarfIndex::CollectInlinedCalls(Dwarf_Die scope, int depth, DieRanges& calls) const {
  if (depth > kMaxDieDepth) return;
  for (const Dwarf_Die& child : ChildrenOf(scope)) {
    const int tag = TagOf(child);
    if (tag == DW_TAG_inlined_subroutine) AddRanges(child, calls);
    if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) {
      CollectInlinedCalls(child, depth + 1, calls);
    }
  }
}

const DwarfIndex::DieRanges& DwarfIndex::FunctionsIn(Dwarf_Die unit) {
  const auto [entry, is_new] = contents_.try_emplace(unit.addr);
  if (is_new) {
    const auto split = entries_by_skeleton_.find(unit.addr);
    CollectFunctions(split == entries_by_skeleton_.end() ? unit : split->second, 0, entry->second);
    SortByStart(entry->second);
  }
  return entry->second;
}

const DwarfIndex::DieRanges& DwarfIndex::CallsInlinedIn(Dwarf_Die function) {
  const auto [entry, is_new] = contents_.try_emplace(function.addr);
  if (is_new) CollectInlinedCalls(function, 0, entry->second);
  return entry->second;
}

}  // namespace profd
