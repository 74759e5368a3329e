#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <vector>

#include "daemon/report/frame_names.h"
#include "profile/allocation_filter.h"

namespace profd {

// Gives named stacks the shape in which a profile holds them.
class StackShaper {
 public:
  using Frames = std::span<const FrameNames::FrameId>;
  using Stack = std::vector<LocationId>;

  StackShaper(ProfileBuilder& builder, const FrameNames& names, AllocationFilter filter)
      : builder_(builder), names_(names), filter_(std::move(filter)) {}

  // Time in our own probes becomes one frame.
  Stack ForSample(const RawStack& raw, Frames frames);
  Stack ForCall(const RawStack& raw, Frames frames);
  // Begins at the allocator's caller. Nothing if --ignore-fn applies.
  std::optional<Stack> ForAllocation(const RawStack& raw, Frames frames);

 private:
  bool Drops(const Line& line);
  const Function& FunctionOf(const Line& line) const;
  bool IsRuntimeBlock(const Stack& stack) const;
  Stack TargetFrames(Frames frames) const;
  Stack Rooted(Stack stack, bool complete);

  ProfileBuilder& builder_;
  const FrameNames& names_;
  const AllocationFilter filter_;
  absl::flat_hash_map<FunctionId, bool> dropped_;
};

}  // namespace profd
