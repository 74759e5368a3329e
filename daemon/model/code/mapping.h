#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace profd {

class CodeFile;

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t bias = 0;  // An address in the mapping minus its ELF address.
  uint64_t inode = 0;
  std::string path;                // Empty for anonymous code.
  std::shared_ptr<CodeFile> file;  // May be null.
  int64_t since = 0;
  int64_t scanned_at = 0;  // If not 0, only a scan has seen it, and `since` is a guess.
  uint64_t device = 0;
  uint64_t file_start = 0;  // An address in the mapping minus its offset in the file.
  bool live = true;
  bool moved = false;  // It is a copy of the file's code, where uprobes have no effect.
  // It replaced a file's mapping, and only a scan can tell whether it is such a copy.
  bool in_doubt = false;
  // A file whose headers the worker has failed to read so far. Without them the bias is unknown.
  std::shared_ptr<CodeFile> unread_file;
  std::string open_failure;

  bool Contains(uint64_t address) const { return start <= address && address < end; }
  // The kernel's half of the address space has one page of code without a file, which is not JIT
  // code.
  bool IsGenerated() const { return path.empty() && static_cast<int64_t>(start) >= 0; }
};

// The mapping that held an address at some time. It is also the answer for all the addresses from
// `start` up to `end`, at all the times from `from` up to `until`.
struct Placement {
  Mapping mapping;
  uint64_t start = 0;
  uint64_t end = 0;
  int64_t from = 0;
  int64_t until = 0;
};

}  // namespace profd
