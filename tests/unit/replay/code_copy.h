#pragma once

#include <cstdint>
#include <string>

#include "daemon/base/proc.h"
#include "tests/unit/replay/worker/faults.h"

namespace profd::test {

// A copy of programs/letters.s, which to the daemon is a file of its own.
class CodeCopy {
 public:
  CodeCopy(const std::string& path, uint64_t load_address);

  const MappedCode& mapping() const { return mapping_; }
  // Where the function of that letter begins in a process.
  uint64_t AddressOf(char letter) const { return root() + uint64_t{16} * (letter - 'A' + 1); }
  uint64_t root() const { return root_; }
  uint64_t load_address() const { return mapping_.start - mapping_.file_offset; }

  void SetFault(Fault fault) const;
  bool HoldsUpAWorker() const;

 private:
  MappedCode mapping_;
  uint64_t root_ = 0;
};

}  // namespace profd::test
