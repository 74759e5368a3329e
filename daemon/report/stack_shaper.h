#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "daemon/report/frame_names.h"
#include "profile/allocation_filter.h"

namespace profd {

// Turns the nodes of a recording's tree into those of a profile's. Each node and each frame is
// worked on once, so a stack costs only what it does not share with earlier ones.
class StackShaper {
 public:
  StackShaper(ProfileBuilder& builder, const FrameTree& tree, const FrameNames& names,
              AllocationFilter filter);

  // Time in our own probes becomes one frame.
  NodeId ForSample(StackNode leaf);
  NodeId ForCall(StackNode leaf);
  // Ends at the allocator's caller. Nothing if --ignore-fn applies.
  std::optional<NodeId> ForAllocation(StackNode leaf);
  // The caller of mmap or its like, of which a library such as tcmalloc may have its own.
  StackNode FindMapper(StackNode leaf) const;
  NodeId ForMapping(StackNode leaf);
  NodeId ForLostStack();

  // Who made a system call.
  enum class Origin : uint8_t { kProgram, kDynamicLinker, kOwnLibrary, kBelowHook };
  Origin OriginOf(StackNode leaf);

 private:
  // What a frame means to an allocation's stack.
  struct Role {
    std::optional<LocationId> site;  // Less the allocator functions; nothing if it is all such.
    bool is_known = false;
    bool is_ignored = false;
    bool is_nameless = false;
    bool is_dynamic_linker = false;
    bool is_language_runtime = false;
    bool keeps_blocks = false;
  };

  const FrameNames::Named& NameOf(StackNode node) const { return names_[tree_.FrameOf(node)]; }
  const Frame& FrameAt(StackNode node) const { return tree_.frame(tree_.FrameOf(node)); }
  // Whether the node is a real frame, rather than the root or a marker for missing frames.
  bool IsCode(StackNode node) const;
  const Role& RoleOf(StackNode node);
  bool IsRuntimeBlock(StackNode leaf);
  // The same stack less our own frames.
  NodeId Translate(StackNode node);
  // The same, but [unknown] if no frame is left.
  NodeId TranslateWhole(StackNode leaf);
  NodeId UnderRuntimeRoot(NodeId node);

  ProfileBuilder& builder_;
  const FrameTree& tree_;
  const FrameNames& names_;
  const AllocationFilter filter_;
  std::vector<NodeId> translated_;  // By StackNode.
  std::vector<StackNode> pending_;
  std::vector<Role> roles_;                         // By FrameId.
  std::vector<std::optional<LocationId>> callees_;  // By FrameId.
};

}  // namespace profd
