#pragma once

#include <optional>
#include <vector>

#include "daemon/report/process_writer.h"

namespace profd {

// Writes `resident`, and each process's RSS over time.
class ResidentWriter {
 public:
  ResidentWriter(ProfileBuilder& builder, StackShaper& shaper, const Columns& columns)
      : builder_(builder), shaper_(shaper), columns_(columns) {}

  void Write(ProcessWriter& writer, const Tally::Contents& tally, bool is_attached);

 private:
  // Nothing for a mapping of the program's own.
  std::optional<ResidentPart> OwnerOfMapping(StackNode leaf);

  ProfileBuilder& builder_;
  StackShaper& shaper_;
  const Columns& columns_;
  std::vector<Allocator> allocators_;  // By FunctionId.
};

}  // namespace profd
