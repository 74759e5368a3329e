#include "symbolizer/unwind/frame_rule.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

namespace profd {
namespace {

using Expression = std::span<const Dwarf_Op>;

constexpr unwind_rule kUnsupportedRule{.kind = UNWIND_UNSUPPORTED};

// Where a frame keeps a register of its caller.
struct SavedAt {
  enum Kind : uint8_t { kUndefined, kSame, kFromCfa, kFromFp, kRegister, kElsewhere };
  Kind kind = kElsewhere;
  int64_t value = 0;
};

SavedAt FindSaved(Dwarf_Frame* frame, int reg) {
  std::array<Dwarf_Op, 3> storage;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, reg, storage.data(), &ops, &count) != 0) return {};
  if (count == 0) return {ops ? SavedAt::kUndefined : SavedAt::kSame};
  const Dwarf_Op& last = ops[count - 1];
  const auto number = static_cast<int64_t>(last.number);
  if (count == 1 && last.atom == DW_OP_regx) return {SavedAt::kRegister, number};
  if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa) return {};
  if (last.atom == DW_OP_plus_uconst) return {SavedAt::kFromCfa, number};
  if (last.atom == DW_OP_breg6) return {SavedAt::kFromFp, number};
  return {};
}

int8_t SlotOf(const SavedAt& saved, SavedAt::Kind base) {
  // libdw calls BX undefined when the entry does not mention it.
  if (saved.kind == SavedAt::kSame || saved.kind == SavedAt::kUndefined) return UNWIND_SLOT_SAME;
  return saved.kind == base ? SlotAtOffset(saved.value) : int8_t{UNWIND_SLOT_LOST};
}

// Reads `register + offset` into a rule.
std::optional<unwind_rule> RegisterRule(const Dwarf_Op& op, unwind_kind kind) {
  const bool extended = op.atom == DW_OP_bregx;
  const uint64_t reg = extended ? op.number : op.atom - uint64_t{DW_OP_breg0};
  const auto offset = static_cast<int64_t>(extended ? op.number2 : op.number);
  if (reg >= UNWIND_REGISTER_COUNT || !std::in_range<int32_t>(offset)) return std::nullopt;
  return unwind_rule{.offset = static_cast<int32_t>(offset),
                     .kind = static_cast<uint8_t>(kind),
                     .reg = static_cast<uint8_t>(reg)};
}

// SP + 8 + ((PC & 15) >= N ? 8 : 0).
std::optional<unwind_rule> PltRule(Expression cfa) {
  constexpr size_t kThreshold = 4;
  if (cfa.size() != 9 || cfa[0].number != 8 || cfa[1].number != 0) return std::nullopt;
  const std::array<uint8_t, 9> atoms = {
      DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, cfa[kThreshold].atom,
      DW_OP_ge,    DW_OP_lit3,   DW_OP_shl,   DW_OP_plus};
  const int threshold = cfa[kThreshold].atom - DW_OP_lit0;
  const auto is_atom = [](const Dwarf_Op& op, uint8_t atom) { return op.atom == atom; };
  if (threshold < 0 || threshold > 15 ||
      !std::equal(cfa.begin(), cfa.end(), atoms.begin(), is_atom)) {
    return std::nullopt;
  }
  return unwind_rule{.offset = threshold, .kind = UNWIND_PLT, .reg = UNWIND_SP};
}

std::optional<unwind_rule> CfaRule(Expression cfa) {
  if (cfa.size() == 1) return RegisterRule(cfa[0], UNWIND_OFFSET);
  if (cfa.size() < 2 || cfa[1].atom != DW_OP_deref) return PltRule(cfa);
  std::optional<unwind_rule> rule = RegisterRule(cfa[0], UNWIND_DEREF);
  if (!rule || cfa.size() == 2) return rule;
  if (cfa.size() > 3 || cfa[2].atom != DW_OP_plus_uconst) return std::nullopt;
  rule->addend = SlotAtOffset(static_cast<int64_t>(cfa[2].number));
  return rule->addend == UNWIND_SLOT_LOST ? std::nullopt : rule;
}

unwind_rule WithSavedRegisters(unwind_rule rule, const SavedAt& fp, const SavedAt& bx) {
  if (fp.kind == SavedAt::kFromFp && fp.value == 0) {
    if (rule.kind == UNWIND_DEREF && rule.reg == UNWIND_FP && rule.addend == 0) {
      rule.kind = UNWIND_REALIGNED;
      rule.bx_slot = SlotOf(bx, SavedAt::kFromFp);
      return rule;
    }
    // GCC leaves these rules in force at the `ret`, when all has been restored.
    if (rule.kind == UNWIND_OFFSET && rule.reg == UNWIND_SP && rule.offset == 8) return rule;
  }
  rule.fp_slot = SlotOf(fp, SavedAt::kFromCfa);
  rule.bx_slot = SlotOf(bx, SavedAt::kFromCfa);
  return rule;
}

}  // namespace

int8_t SlotAtOffset(int64_t offset) {
  const bool fits = offset != 0 && offset % 8 == 0 && std::in_range<int8_t>(offset / 8);
  return static_cast<int8_t>(fits ? offset / 8 : UNWIND_SLOT_LOST);
}

unwind_rule ReduceFrame(Dwarf_Frame* frame) {
  bool is_signal = false;
  const SavedAt return_address =
      FindSaved(frame, dwarf_frame_info(frame, nullptr, nullptr, &is_signal));
  if (is_signal) return {.kind = UNWIND_SIGNAL};
  if (return_address.kind == SavedAt::kUndefined) return {.kind = UNWIND_OUTERMOST};

  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(frame, &ops, &count) != 0) return kUnsupportedRule;
  std::optional<unwind_rule> rule = CfaRule({ops, count});
  if (!rule) return kUnsupportedRule;

  if (return_address.kind == SavedAt::kRegister && return_address.value >= 0 &&
      return_address.value < UNWIND_REGISTER_COUNT && rule->kind == UNWIND_OFFSET &&
      rule->reg == UNWIND_SP) {
    rule->kind = UNWIND_RETURN_IN_REG;
    rule->reg = return_address.value;
  } else if (return_address.kind != SavedAt::kFromCfa || return_address.value != -8) {
    return kUnsupportedRule;
  }
  return WithSavedRegisters(*rule, FindSaved(frame, UNWIND_FP), FindSaved(frame, UNWIND_BX));
}

}  // namespace profd
