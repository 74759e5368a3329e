#pragma once

#include <cstdint>
#include <vector>

#include "daemon/model/stacks/frame_locator.h"
#include "daemon/model/stacks/ignored_functions.h"
#include "daemon/model/stacks/raw_stack.h"
#include "daemon/model/stacks/script_codes.h"

namespace profd {

// Gives a process's stacks their IDs. Each source of stacks has one, for one thread at a time.
//
// It remembers the previous stack, and works only on the frames below the part that the two share.
// It may wait for /proc and for a worker, but holds no lock of the tally or the tree meanwhile.
class StackInterner {
 public:
  explicit StackInterner(TracedProcess& traced)
      : traced_(traced),
        locator_(traced),
        ignored_(*traced.stacks, traced.filter),
        script_codes_(*traced.stacks) {}

  // At the budget a new stack is shortened; see StackDetail.
  StackId Intern(const RawStack& stack);
  // The stack of a counted call of which only the callee is known. Without a callee it is
  // Tally::kLostStack.
  StackId InternCallee(const callee& function);
  // A stack that has only this frame.
  StackId InternMarker(count_kind kind, Marker marker);
  ScriptCodes& script_codes() { return script_codes_; }

 private:
  void Locate(const RawStack& stack);
  StackId Number(count_kind kind);
  StackId Add(count_kind kind, std::span<const Frame> frames, FrameTree::Path& path,
              StackDetail detail);

  TracedProcess& traced_;
  FrameLocator locator_;
  IgnoredFunctions ignored_;
  ScriptCodes script_codes_;
  std::vector<uint64_t> mixed_;
  // The previous stack, from the root.
  bool complete_ = false;
  std::vector<uint64_t> addresses_;  // Those in user space, and a script's frame words.
  std::vector<Frame> frames_;
  FrameTree::Path path_;  // As far as the tree is known to have it.
  std::vector<Frame> shortened_;
  FrameTree::Path shortened_path_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, StackId> callees_;
};

}  // namespace profd
