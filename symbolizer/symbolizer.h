#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/allocator.h"
#include "common/clock.h"
#include "common/credentials.h"
#include "common/error.h"
#include "common/unique_fd.h"
#include "interpreters/symbols.h"
#include "symbolizer/probe_plan.h"
#include "unwind/row.h"

namespace profd {

struct Segment {
  uint64_t file_offset = 0;
  uint64_t address = 0;
  uint64_t size = 0;
};

struct ElfSummary {
  std::string build_id;  // Hexadecimal.
  std::string soname;
  std::vector<std::string> needed;
  std::vector<Segment> code_segments;
  Allocator allocator = Allocator::kNone;
  bool has_interpreter = false;
  bool is_go = false;
  std::string debug_link;  // The name of its separate debug file.
  std::vector<Segment> data_segments;
  // The file calls its allocator directly. This is checked only for Allocator::kOther.
  bool calls_own_allocator = false;
  std::vector<InterpreterSymbol> interpreter_symbols;
};

struct UnwindTable {
  uint64_t base = 0;  // The ELF address that the rows count from.
  std::vector<unwind_row> rows;
};

inline constexpr size_t kRowsPerPiece = 16384;

struct SourceFrame {
  std::string function;  // Demangled; `libfoo.so+0xSTART` for one without a symbol.
  std::string function_file;
  uint32_t function_line = 0;
  std::string file;
  uint32_t line = 0;
  std::vector<std::string> folded_with;  // Other functions that have the very same code.
};

// Never empty. Innermost first: all but the last were inlined.
using SourceFrames = std::vector<SourceFrame>;

// The worker crashed, stalled or could not be started. The file itself may be fine.
class WorkerFailure : public Error {
 public:
  using Error::Error;
};

// Answers questions about ELF files, which are untrusted: they are parsed in unprivileged
// worker processes that are handed descriptors. A bad file, or one that crashes or stalls its
// worker, makes calls about that file wait or throw an Error, and costs nothing else. Thread-safe.
class Symbolizer {
 public:
  using Handle = uint32_t;
  static constexpr int64_t kPatience = 60 * kSecond;

  // `program` is run as the worker: its main must begin with RunWorkerIfAsked. It is given
  // `patience_ns` for each answer.
  explicit Symbolizer(std::string program = "/proc/self/exe", int64_t patience_ns = kPatience);
  ~Symbolizer();

  // Reads nothing yet. `path` is the file's name below the directory `root` (none for our own
  // root), where separate debug files are sought too, with the rights of `reader`.
  Handle Add(UniqueFd file, std::string path, UniqueFd root = {}, Credentials reader = {});
  // Adds a file that another symbolizer has. Debug files that either one finds are then used by
  // both.
  Handle AddFrom(Symbolizer& other, Handle file);
  // A question that killed a fresh worker fails at once from then on, until this is called.
  void AllowRetry(Handle file);
  void Remove(Handle file);
  // Stops the workers that have been idle for this long. The next question starts a new one.
  void StopIfIdle(int64_t idle_ns);

  // The build ID of a debug file that the file links to and that was not found, or else empty.
  std::string MissingDebugFile(Handle file);
  // Returns false unless the candidate is the missing file. After a success, another file may be
  // missing.
  bool SupplyDebugFile(Handle file, UniqueFd candidate);

  ElfSummary Summarize(Handle file);
  // In pieces of kRowsPerPiece rows and a shorter last one, as a table may take tens of megabytes.
  void ReadUnwindTable(Handle file, const std::function<void(const UnwindTable&)>& take_piece);
  // Addresses are as in the ELF headers, and are looked up as they are.
  std::vector<SourceFrames> Symbolize(Handle file, std::span<const uint64_t> addresses);
  // Lists the debug information that was missing for the names given so far, with the reasons.
  std::vector<std::string> DebugInfoProblems(Handle file);
  AllocatorPlan PlanAllocatorProbes(Handle file);
  // A glob matches a function's name with or without its parameter list.
  std::vector<FunctionEntry> FindFunctions(Handle file, std::span<const std::string> globs);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// For a root that has no privileges, as in a container, and may be unable to become `nobody`. Call
// it before any worker starts.
void LetWorkersStayRoot();

// If the arguments ask for it, runs as the worker and never returns.
void RunWorkerIfAsked(int argc, char** argv);

}  // namespace profd
