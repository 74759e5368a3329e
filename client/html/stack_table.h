#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/profile.h"
#include "profile/rows.h"
#include "profile/stack_tree.h"

namespace profd {

// The distinct stacks of functions in one or more profiles.
class StackTable {
 public:
  struct Packed {
    // The sorted stacks, root first. Each is coded as the number of frames that it shares with the
    // previous stack, the number of new frames, and then the new frames.
    std::vector<uint32_t> code;
    // Indexed by sample, with all the profiles' samples concatenated.
    std::vector<uint32_t> stack_of_sample;
    size_t stacks = 0;
  };

  explicit StackTable(bool across_builds) : across_builds_(across_builds) {}
  StackTable(const StackTable&) = delete;
  StackTable& operator=(const StackTable&) = delete;

  // Returns the index of the profile's first sample.
  size_t Add(const Profile& profile);

  const std::vector<RowName>& functions() const { return functions_; }
  uint32_t LeafFunction(size_t sample) const { return nodes_[leaves_[sample]].location; }
  Packed Pack() const;

 private:
  uint32_t Intern(RowName name);

  bool across_builds_;
  std::vector<RowName> functions_;
  std::unordered_map<std::string, uint32_t> function_ids_;
  std::vector<Node> nodes_{Node{}};  // Their locations are indexes into `functions_`.
  NodeInterner interner_{nodes_};
  std::vector<NodeId> leaves_;  // By sample.
};

}  // namespace profd
