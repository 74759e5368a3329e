#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "preload/lane_tables.h"
#include "preload/ring_writer.h"
#include "preload/thread_stack.h"
#include "preload/walk_memo.h"

namespace profd::preload {

// The private memory behind one lane of the channel: its writer, and the stacks that it has sent.
// It passes from thread to thread and from session to session, and is never freed.
class Lane {
 public:
  // The calling thread takes a free lane. Null if none can be had.
  static Lane* Claim(const void* thread, channel::Layout layout);
  bool IsHeldBy(const void* thread) const;
  uint32_t index() const { return index_; }
  void Release();
  // In a forked child, whose other threads are gone.
  static void ReleaseAll();

  // Call after claiming, and when the session has changed.
  void Join(uint64_t session, channel::Header* region, channel::Layout layout);
  RingWriter& ring() { return ring_; }

  // Makes room for so many words, after sending the thread's ID if that is still to do.
  bool Reserve(uint32_t words) { return (thread_told_ || TellThread()) && ring_.Reserve(words); }

  // Whether an event can be written with no other record before it, and without waiting.
  bool IsReady() const { return thread_told_ && ring_.IsReady(); }

  // The site of the calling thread's stack if the memo knows it, or else WalkMemo::kMiss.
  [[gnu::always_inline]] uint32_t KnownSiteOf(FrameRecord start, const ThreadStack& stack) const {
    const bool applies = epoch_ == unload_epoch.load(std::memory_order_relaxed) &&
                         stack.readable().end == memo_top_ &&
                         stack.readable().Contains(AddressOf(start));
    return applies ? memo_.Find(start, memo_top_) : WalkMemo::kMiss;
  }
  // The site of the calling thread's stack. The daemon is told of a new one.
  uint32_t SiteOf(FrameRecord start, ThreadStack& stack);

 private:
  void UseTables();
  bool TellThread();
  uint32_t NameLastWalk();
  size_t FramesSharedWithLastSite() const;
  void ForgetSites();
  void ForgetCode();

  RingWriter ring_;
  uint64_t session_;
  uint64_t epoch_;
  uintptr_t memo_top_;
  uint32_t index_;
  uint32_t site_count_;
  bool thread_told_;
  channel::Layout layout_;
  LaneTables tables_;
  // By the hash of the frames. It finds a sent stack that the memo has missed, for example because
  // alloca has moved its frames.
  std::span<KnownSite> known_sites_;
  WalkMemo memo_;
  Walker walker_;
  // The hashes of the frames of the stack that the daemon was last told of, outermost first.
  size_t last_site_depth_;
  std::array<uint64_t, UNWIND_MAX_FRAMES> last_site_;
};

}  // namespace profd::preload
