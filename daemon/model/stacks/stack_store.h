#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>

#include "bpf/shared.h"
#include "daemon/base/memory_budget.h"
#include "daemon/model/stacks/frame_tree.h"
#include "daemon/model/stacks/stack_allowance.h"

namespace profd {

class CodeFile;
class FileNames;

struct ScriptFunction {
  std::string_view object;  // Its language's, such as [python].
  std::string name;
  uint32_t first_line = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0.
  auto operator<=>(const ScriptFunction&) const = default;
};

// What the offsets of native, JIT and script frames refer to.
struct Code {
  std::string path;                // Empty for generated code.
  std::shared_ptr<CodeFile> file;  // Null if there is none, or it could not be opened.
  std::string open_failure;
  uint32_t process = 0;              // Of generated code: the TracedProcess's ID.
  std::shared_ptr<FileNames> names;  // The store sets it, if there is a file.
  ScriptFunction function;           // Of a script, whose source is at `path`.
};

// The stacks of one recording, which all its processes share, with their code and names.
// Thread-safe.
class StackStore {
 public:
  // Without a budget there is no limit.
  explicit StackStore(const std::shared_ptr<RecordingBudget>& budget = nullptr);

  // Gives the same ID for the same code. `kind` is the metric that pays for it.
  CodeId AddCode(Code code, count_kind kind);
  std::optional<CodeId> FindCode(const Code& code);
  const Code& code(CodeId id) const { return codes_[id]; }

  StackAllowance& allowance(count_kind kind) { return allowances_[kind]; }

  // Names the frames that are new since the last call, so that a report has little left to do. It
  // waits for the worker, but holds no lock meanwhile. It ignores failures, which the report will
  // hit again.
  void PrefetchNames();
  uint32_t frames_to_prefetch() const;

  FrameTree tree;

 private:
  std::deque<StackAllowance> allowances_;  // By count_kind.
  std::mutex codes_mutex_;
  AppendOnlyArray<Code> codes_;
  std::map<std::tuple<std::string, const CodeFile*, uint32_t, ScriptFunction>, CodeId> code_ids_;
  std::atomic<FrameId> prefetched_frames_ = 0;
  std::atomic<size_t> prefetched_bytes_ = 0;
};

}  // namespace profd
