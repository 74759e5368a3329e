#pragma once

// The interpreter of call frame instructions, for the symbolizer and the in-process library. It
// follows only what an unwind_rule can hold, and allocates nothing.

#include <array>
#include <utility>

#include "unwind/dwarf_cursor.h"
#include "unwind/row.h"

namespace profd {

// One function's entry in .eh_frame (its FDE), with the fields that it inherits from its CIE.
struct FrameEntry {
  uint64_t function = 0;
  DwarfCursor common_program;
  DwarfCursor program;
  uint64_t code_alignment = 0;
  int64_t data_alignment = 0;
  bool is_signal_frame = false;
};

class FrameMachine {
 public:
  explicit FrameMachine(const FrameEntry& entry)
      : entry_(entry), location_(entry.function), cursor_(entry.common_program) {
    RunTo(entry.function);
    understood_ = understood_ && location_ == entry.function;
    initial_ = row_;
    cursor_ = entry.program;
  }

  // Each call resumes where the previous one stopped, so addresses must ascend.
  unwind_rule RuleAt(uint64_t address) {
    if (entry_.is_signal_frame) return {.kind = UNWIND_SIGNAL};
    RunTo(address);
    return understood_ ? Reduce() : unwind_rule{.kind = UNWIND_UNSUPPORTED};
  }

  // Returns the address at which the rule found for `address` stops applying.
  uint64_t EndOfRule(uint64_t address) const {
    return location_ > address ? location_ : UINT64_MAX;
  }

 private:
  static constexpr uint64_t kReturnColumn = 16;

  // Where a register of the caller is.
  struct Saved {
    enum Kind : uint8_t { kSame, kUndefined, kAtCfa, kAtFp, kElsewhere } kind = kSame;
    int32_t offset = 0;
  };

  struct FrameRow {
    unwind_kind cfa_kind = UNWIND_OFFSET;
    uint8_t cfa_register = 0;
    int8_t cfa_addend = 0;
    int32_t cfa_offset = 0;
    std::array<Saved, 4> saved;  // Indexed by SlotOf.
  };

  static size_t SlotOf(uint64_t column) {
    if (column == UNWIND_FP) return 0;
    if (column == UNWIND_BX) return 1;
    return column == kReturnColumn ? 2 : 3;
  }

  static int8_t ToSlot(Saved saved, Saved::Kind base) {
    if (saved.kind == Saved::kSame) return UNWIND_SLOT_SAME;
    const int32_t slot = saved.offset / 8;
    const bool fits = saved.offset % 8 == 0 && slot != 0 && std::in_range<int8_t>(slot);
    return static_cast<int8_t>(saved.kind == base && fits ? slot : UNWIND_SLOT_LOST);
  }

  unwind_rule Reduce() const {
    const Saved fp = row_.saved[SlotOf(UNWIND_FP)];
    const Saved caller = row_.saved[SlotOf(kReturnColumn)];
    if (caller.kind == Saved::kUndefined) return {.kind = UNWIND_OUTERMOST};
    if (caller.kind != Saved::kAtCfa || caller.offset != -8 ||
        row_.cfa_register >= UNWIND_REGISTER_COUNT) {
      return {.kind = UNWIND_UNSUPPORTED};
    }
    const bool realigned = row_.cfa_kind == UNWIND_DEREF && row_.cfa_register == UNWIND_FP &&
                           row_.cfa_addend == 0 && fp.kind == Saved::kAtFp && fp.offset == 0;
    return {
        .offset = row_.cfa_offset,
        .kind = static_cast<uint8_t>(realigned ? UNWIND_REALIGNED : row_.cfa_kind),
        .reg = row_.cfa_register,
        .fp_slot = ToSlot(fp, Saved::kAtCfa),
        .bx_slot = ToSlot(row_.saved[SlotOf(UNWIND_BX)], realigned ? Saved::kAtFp : Saved::kAtCfa),
        .addend = row_.cfa_addend};
  }

  void RunTo(uint64_t address) {
    while (understood_ && !cursor_.done() && location_ <= address) {
      const uint8_t code = cursor_.Byte();
      const uint8_t operand = code & 0x3f;
      if (code - operand == DW_CFA_advance_loc) {
        Advance(operand);
      } else if (code - operand == DW_CFA_offset) {
        SaveAtCfa(operand, false);
      } else if (code - operand == DW_CFA_restore) {
        Restore(operand);
      } else {
        understood_ = RunCfaChange(code) || RunControl(code) || RunRegisterChange(code);
      }
    }
  }

  bool RunControl(uint8_t code) {
    if (code == DW_CFA_advance_loc1) {
      Advance(cursor_.Byte());
    } else if (code == DW_CFA_advance_loc2) {
      Advance(cursor_.Fixed<uint16_t>());
    } else if (code == DW_CFA_advance_loc4) {
      Advance(cursor_.Fixed<uint32_t>());
    } else if (code == DW_CFA_remember_state && remembered_count_ < remembered_.size()) {
      remembered_[remembered_count_++] = row_;
    } else if (code == DW_CFA_restore_state && remembered_count_ > 0) {
      row_ = remembered_[--remembered_count_];
    } else if (code == DW_CFA_GNU_args_size) {
      cursor_.Unsigned();
    } else {
      return code == DW_CFA_nop;
    }
    return true;
  }

  bool RunCfaChange(uint8_t code) {
    if (code < DW_CFA_def_cfa) return false;
    const bool plain = code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_offset;
    const bool factored = code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_offset_sf;
    const bool sets_register =
        code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_register;
    if (sets_register) {
      row_.cfa_register = cursor_.Unsigned();
      row_.cfa_kind = UNWIND_OFFSET;
      row_.cfa_addend = 0;
    }
    if (plain) row_.cfa_offset = static_cast<int32_t>(cursor_.Unsigned());
    if (factored) row_.cfa_offset = Factored(true);
    if (code == DW_CFA_def_cfa_expression) ReadCfaExpression();
    return sets_register || plain || factored || code == DW_CFA_def_cfa_expression;
  }

  bool RunRegisterChange(uint8_t code) {
    const uint64_t column = cursor_.Unsigned();
    Saved& saved = row_.saved[SlotOf(column)];
    if (code == DW_CFA_offset_extended || code == DW_CFA_offset_extended_sf) {
      SaveAtCfa(column, code == DW_CFA_offset_extended_sf);
    } else if (code == DW_CFA_restore_extended) {
      Restore(column);
    } else if (code == DW_CFA_undefined || code == DW_CFA_same_value) {
      saved = {code == DW_CFA_undefined ? Saved::kUndefined : Saved::kSame};
    } else if (code == DW_CFA_register || code == DW_CFA_val_offset ||
               code == DW_CFA_val_offset_sf) {
      cursor_.Unsigned();
      saved = {Saved::kElsewhere};
    } else if (code == DW_CFA_expression || code == DW_CFA_val_expression) {
      DwarfCursor expression = TakeExpression();
      const bool from_fp = expression.Byte() == DW_OP_breg6 && code == DW_CFA_expression;
      saved = {Saved::kAtFp, from_fp ? static_cast<int32_t>(expression.Signed()) : 0};
      if (!from_fp || !expression.done()) saved = {Saved::kElsewhere};
    } else {
      return false;
    }
    return true;
  }

  // SP + 8 + ((PC & 15) >= N ? 8 : 0).
  bool ReadStubExpression(DwarfCursor expression) {
    const auto bytes = expression.Fixed<std::array<uint8_t, 11>>();
    const uint8_t threshold = bytes[6];
    const std::array<uint8_t, 11> stub = {DW_OP_breg7, 8,         DW_OP_breg16, 0,
                                          DW_OP_lit15, DW_OP_and, threshold,    DW_OP_ge,
                                          DW_OP_lit3,  DW_OP_shl, DW_OP_plus};
    if (bytes != stub || !expression.done() || threshold < DW_OP_lit0 || threshold > DW_OP_lit15) {
      return false;
    }
    row_.cfa_kind = UNWIND_PLT;
    row_.cfa_register = UNWIND_SP;
    row_.cfa_offset = threshold - DW_OP_lit0;
    return true;
  }

  // Understands a PLT stub's expression, and *(register + offset) with an optional addend.
  void ReadCfaExpression() {
    DwarfCursor expression = TakeExpression();
    if (ReadStubExpression(expression)) return;
    row_.cfa_kind = UNWIND_UNSUPPORTED;
    row_.cfa_register = expression.Byte() - DW_OP_breg0;
    if (row_.cfa_register >= UNWIND_REGISTER_COUNT) return;
    row_.cfa_offset = static_cast<int32_t>(expression.Signed());
    if (expression.Byte() != DW_OP_deref) return;
    uint64_t addend = 0;
    if (!expression.done()) {
      if (expression.Byte() != DW_OP_plus_uconst) return;
      addend = expression.Unsigned();
    }
    if (!expression.done() || addend % 8 != 0 || addend / 8 > 127) return;
    row_.cfa_addend = static_cast<int8_t>(addend / 8);
    row_.cfa_kind = UNWIND_DEREF;
  }

  DwarfCursor TakeExpression() { return cursor_.Take(cursor_.Unsigned()); }

  int32_t Factored(bool is_signed) {
    const uint64_t factor = is_signed ? cursor_.Signed() : cursor_.Unsigned();
    return static_cast<int32_t>(factor * entry_.data_alignment);
  }
  void Advance(uint64_t steps) { location_ += steps * entry_.code_alignment; }
  void SaveAtCfa(uint64_t column, bool is_signed) {
    row_.saved[SlotOf(column)] = {Saved::kAtCfa, Factored(is_signed)};
  }
  void Restore(uint64_t column) { row_.saved[SlotOf(column)] = initial_.saved[SlotOf(column)]; }

  const FrameEntry& entry_;
  uint64_t location_;
  DwarfCursor cursor_;
  bool understood_ = true;
  FrameRow row_;
  FrameRow initial_;
  std::array<FrameRow, 4> remembered_;
  size_t remembered_count_ = 0;
};

}  // namespace profd
