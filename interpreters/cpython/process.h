#pragma once

#include "interpreters/interpreter.h"

namespace profd::cpython {

struct Extent {
  uint64_t start = 0;
  uint64_t bytes = 0;

  bool Contains(uint64_t address) const { return address - start < bytes; }
};

// CPython, as one process has it loaded.
class Process final : public Interpreter {
 public:
  struct Places {
    Extent runtime;
    Extent evaluator;
    Extent cold_evaluator;
  };

  Process(const script_layout& layout, const Places& places) : layout_(layout), places_(places) {}

  std::string_view object() const override { return "[python]"; }
  const script_layout& layout() const override { return layout_; }
  bool IsInEvaluator(uint64_t address) const override {
    return places_.evaluator.Contains(address) || places_.cold_evaluator.Contains(address);
  }
  bool has_anchors() const override { return layout_.cpython.minor >= 10; }
  uint32_t LineAt(std::string_view table, uint32_t first_line, uint32_t position) const override;
  std::optional<WaitCause> CauseOf(const ScriptWait& wait) const override;
  // The main interpreter's GIL lies in _PyRuntime, and no other futex does.
  bool IsGlobalLock(uint64_t futex) const override { return places_.runtime.Contains(futex); }
  uint32_t StubShape(std::string_view code) const override;
  bool HasOwnPools(std::string_view environment) const override;

 private:
  const script_layout layout_;
  const Places places_;
};

}  // namespace profd::cpython
