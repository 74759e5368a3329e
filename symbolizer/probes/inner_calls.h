#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "symbolizer/probes/flow_graph.h"
#include "symbolizer/probes/forwarding.h"

namespace profd {

// Collects the return addresses that an allocator function may find on entry when it runs on behalf
// of another: directly, or through a few levels of helpers.
class InnerCallFinder {
 public:
  InnerCallFinder(FlowReader& reader, const AllocatorStarts& starts)
      : reader_(reader), starts_(starts) {}

  void Search(const FlowGraph& graph);
  const std::set<uint64_t>& returns() const { return returns_; }

 private:
  struct Call {
    uint64_t return_address;
    uint64_t callee;
    bool to_allocator;
  };
  struct Helper {
    bool jumps_to_allocator = false;
    std::vector<Call> calls;
    int levels_searched = 0;
  };

  std::vector<Call> CallsIn(const FlowGraph& graph) const;
  Helper& HelperAt(uint64_t address);

  FlowReader& reader_;
  const AllocatorStarts& starts_;
  std::map<uint64_t, Helper> helpers_;
  std::set<uint64_t> returns_;
};

}  // namespace profd
