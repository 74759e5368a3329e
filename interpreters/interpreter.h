#pragma once

// The seam between the daemon and the languages. Another language takes a folder here, with an
// Interpreter for the daemon and a walk.h for the BPF programs and the library.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/wait_cause.h"
#include "interpreters/script_layout.h"
#include "interpreters/symbols.h"

namespace profd {

// A file that has some interpreter's symbols, as one process has it mapped.
struct InterpreterFile {
  std::span<const InterpreterSymbol> symbols;
  uint64_t bias = 0;
  uint64_t code_start = 0;
  uint64_t code_end = 0;
};

// A thread that sleeps on a futex.
struct ScriptWait {
  std::span<const std::string_view> native_functions;  // Up to the script's first frame.
  std::string_view function;                           // Of that frame, if there is one.
  std::string_view file;
};

// What is known of the interpreter in one process. It never changes, and reads nothing.
class Interpreter {
 public:
  virtual ~Interpreter() = default;

  // The object of the script's functions in a profile, such as [python].
  virtual std::string_view object() const = 0;
  virtual const script_layout& layout() const = 0;
  // Whether a native frame at this address runs frames of the script.
  virtual bool IsInEvaluator(uint64_t address) const = 0;
  // If not, its stacks have no anchors, and each call of the evaluator runs one frame.
  virtual bool has_anchors() const = 0;
  // `table` is the code's SCRIPT_LINES, or its beginning. 0 if the line is unknown.
  virtual uint32_t LineAt(std::string_view table, uint32_t first_line, uint32_t position) const = 0;
  // Nothing if the language has no part in the wait.
  virtual std::optional<WaitCause> CauseOf(const ScriptWait& wait) const = 0;
  virtual bool IsGlobalLock(uint64_t futex) const = 0;
  // Given the first bytes of generated code: its shape as in unwind/stubs.h, or 0.
  virtual uint32_t StubShape(std::string_view code) const = 0;
  // Whether it serves small objects from pools of its own. `environment` is /proc/PID/environ.
  virtual bool HasOwnPools(std::string_view environment) const = 0;
};

struct FoundInterpreter {
  std::shared_ptr<const Interpreter> interpreter;  // Null if none can be read.
  std::string unknown_version;                     // Such as "Python 3.8", if that is why.
};

// The executable comes first.
FoundInterpreter FindInterpreter(std::span<const InterpreterFile> files);

// Whether a library that a program needs is likely to hold an interpreter.
bool IsInterpreterLibrary(std::string_view soname);

}  // namespace profd
