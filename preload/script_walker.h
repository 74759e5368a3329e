#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "preload/ring_writer.h"
#include "preload/walker.h"

namespace profd::preload {

// Walks the frames that the calling thread's interpreter is running, and sends them. It reads only
// pages that it has found readable, so a corrupt chain ends the walk. Starts zeroed.
class ScriptWalker {
 public:
  bool is_on() const { return generation_ != 0; }
  bool IsUpToDate(const channel::Header& region) const {
    return region.script_generation.load(std::memory_order_relaxed) == generation_;
  }
  // Takes the daemon's latest description of the interpreter, and forgets what it has sent.
  void Follow(const channel::Header& region);
  // Call when code may have been unloaded.
  void CheckInterpreter();

  // Gives a hash of the stack. `follows_last` says that the thread has not allocated since its last
  // walk, and so has compiled nothing.
  uint64_t Walk(bool follows_last);
  // Sends the last walk, and the codes in it that are new. False if there is no room.
  bool Send(RingWriter& ring, std::span<const Walker::Frame> native, uintptr_t stack_top);

 private:
  // Before Python 3.12 a key takes long to work out.
  struct SeenFrame {
    uint64_t check;
    uint64_t key;
    uint64_t walk;
  };

  // Only a process that has an interpreter maps these.
  struct Tables {
    void ForgetPages() {
      readable_pages.fill(0);
      more_pages.fill({});
    }

    std::array<uint64_t, 256> readable_pages;  // Each is the address of its page's last byte.
    // Without these, two pages of one stack that share a place would cost each walk a system call.
    std::array<std::array<uint64_t, 4>, 128> more_pages;
    std::array<SeenFrame, 256> seen_frames;
    std::array<uint64_t, SCRIPT_MAX_WORDS> words;
    std::array<uint64_t, SCRIPT_MAX_WORDS> codes;  // Of the words.
    std::array<uint64_t, 2048> sent_keys;
  };

  static __u64 Read(void* tables, __u64 address);
  static uint64_t ReadNewPage(Tables& tables, uint64_t address);
  bool CanWalk();
  uint64_t KeyOf(const script_step& step, bool follows_last);
  bool Describe(RingWriter& ring, uint64_t code, uint64_t key);

  uint32_t generation_;
  bool is_running_;  // The interpreter was found so, and nothing has been unloaded since.
  bool is_broken_;
  script_layout layout_;
  uint64_t walks_;
  size_t word_count_;
  Tables* tables_;
};

}  // namespace profd::preload
