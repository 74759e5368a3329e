#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "daemon/model/code/code_file.h"

namespace profd {

// The names of the places in one file that a recording's stacks pass through. Thread-safe, and no
// lock is held while the worker is asked.
class FileNames {
 public:
  // What these point to stays valid, and unchanged, for as long as this object lives.
  struct NamedFunction {
    const std::string* name;
    const std::string* file;
    uint32_t line;
    std::vector<std::string> folded_with;  // Other functions that have the very same code.
  };
  struct NamedLine {
    const NamedFunction* function;
    const std::string* file;
    uint32_t line;
  };

  explicit FileNames(std::shared_ptr<CodeFile> file) : file_(std::move(file)) {}

  // Asks the worker about the offsets that have no names yet. Throws an Error if it gives none.
  void Fetch(std::span<const uint64_t> offsets);
  // Innermost first: all but the last were inlined. Empty unless the offset has been fetched.
  std::vector<NamedLine> At(uint64_t offset) const;
  // Has everything fetched anew if a separate debug file has turned up since. It asks the worker.
  void ForgetIfOutdated();
  // What the file's stacks and names have had to do without. It asks the worker, and may throw.
  std::vector<Caveat> Caveats() const;

  // The address that the ELF headers give to an offset in the file.
  uint64_t ElfAddressOf(uint64_t offset) const;
  size_t bytes() const { return bytes_; }

 private:
  struct LineRange {
    uint32_t first;
    uint32_t count;
  };
  using FunctionKey = std::tuple<const std::string*, const std::string*, uint32_t, size_t>;

  void Keep(uint64_t offset, const SourceFrames& frames);
  const std::string* KeepText(const std::string& text);

  const std::shared_ptr<CodeFile> file_;
  mutable std::mutex mutex_;
  absl::node_hash_set<std::string> texts_;
  absl::node_hash_map<FunctionKey, NamedFunction> functions_;
  std::vector<NamedLine> lines_;
  absl::flat_hash_map<uint64_t, LineRange> places_;
  // A worker forgets these when it is stopped, which may happen before the report.
  std::vector<Caveat> debug_info_problems_;
  std::string missing_debug_file_;  // Its build ID, if any names were made without one.
  std::atomic<size_t> bytes_ = 0;
};

}  // namespace profd
