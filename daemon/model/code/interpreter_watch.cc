#include "daemon/model/code/interpreter_watch.h"

#include <algorithm>
#include <utility>

#include "daemon/base/proc.h"

namespace profd {
namespace {

std::vector<InterpreterFile> InterpreterFilesIn(const std::vector<Mapping>& mappings) {
  std::vector<InterpreterFile> files;
  for (const Mapping& mapping : mappings) {
    if (!mapping.file || mapping.file->summary().interpreter_symbols.empty()) continue;
    const ElfSummary& summary = mapping.file->summary();
    const auto known = std::ranges::find(files, mapping.bias, &InterpreterFile::bias);
    if (known != files.end()) {
      known->code_end = mapping.end;
    } else {
      files.insert(summary.has_interpreter ? files.begin() : files.end(),
                   {summary.interpreter_symbols, mapping.bias, mapping.start, mapping.end});
    }
  }
  return files;
}

bool IsSamePlace(const Interpreter& a, const Interpreter& b) {
  return a.layout().code_start == b.layout().code_start &&
         a.layout().code_bytes == b.layout().code_bytes;
}

}  // namespace

FoundInterpreter InterpreterWatch::Find() {
  const std::lock_guard lock(mutex_);
  const uint64_t version = space_.version();
  if (std::exchange(seen_version_, version) == version) return found_;
  const std::vector<Mapping> live = space_.Live();
  const FoundInterpreter found = FindInterpreter(InterpreterFilesIn(live));
  if (!found.unknown_version.empty()) found_ = found;
  if (!found.interpreter) return found_;
  if (found_.interpreter && IsSamePlace(*found_.interpreter, *found.interpreter)) return found_;
  found_ = found;
  if (reads_frames_ && !has_ended_) {
    is_published_ |= maps_.script_layouts.Set(serial_, found.interpreter->layout());
  }
  has_own_pools_ = found.interpreter->HasOwnPools(ReadEnvironment(LiveThread(pid_)));
  return found_;
}

bool InterpreterWatch::IsAwaited() {
  const FoundInterpreter found = Find();
  if (!reads_frames_ || found.interpreter || !found.unknown_version.empty()) return false;
  return std::ranges::any_of(space_.Live(), [](const Mapping& mapping) {
    return mapping.file &&
           std::ranges::any_of(mapping.file->summary().needed, IsInterpreterLibrary);
  });
}

uint32_t InterpreterWatch::StubShapeOf(const Mapping& mapping) {
  constexpr size_t kBytesOfTwoStubs = 4096;
  constexpr size_t kMaxRemembered = 4096;
  if (!mapping.IsGenerated()) return 0;
  const std::shared_ptr<const Interpreter> interpreter = Find().interpreter;
  if (!interpreter) return 0;
  const std::lock_guard lock(mutex_);
  if (stub_shapes_.size() == kMaxRemembered) stub_shapes_.clear();
  const auto [entry, is_new] = stub_shapes_.try_emplace({mapping.start, mapping.since});
  if (is_new && !has_ended_) {
    entry->second =
        interpreter->StubShape(ReadMemory(LiveThread(pid_), mapping.start, kBytesOfTwoStubs));
  }
  return entry->second;
}

void InterpreterWatch::Withdraw() {
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
  if (std::exchange(is_published_, false)) maps_.script_layouts.Erase(serial_);
}

}  // namespace profd
