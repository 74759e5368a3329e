#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbolizer/probes/flow_graph.h"

namespace profd {

// What can be said, just before an instruction runs, of how its function will end.
struct Prospect {
  enum class Kind : uint8_t {
    kAborts,
    kSettled,  // Unless it aborts, it returns with no further call.
    kOpen,
  };

  Kind kind = Kind::kAborts;
  std::optional<uint8_t> result_register;  // Holds the result already; none if that is zero.
  int32_t frame_bytes = 0;

  bool settled() const { return kind == Kind::kSettled; }
  bool operator==(const Prospect&) const = default;
};

// One for each node. With `result_in_memory`, nothing is settled before the last store.
std::vector<Prospect> FindProspects(const FlowGraph& graph, bool result_in_memory);

}  // namespace profd
