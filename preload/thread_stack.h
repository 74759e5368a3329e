#pragma once

#include <cstdint>

#include "preload/objects.h"

namespace profd::preload {

// The part of the calling thread's own stack that is known to be readable. pthread_getattr_np
// could tell, but it allocates while it holds a lock that it would need again. Starts zeroed.
class ThreadStack {
 public:
  // Call once, before the program can have changed its stack limit.
  static void LocateMainStack();

  // Whether `sp` is on that stack, rather than on a fiber's or a signal stack.
  bool Holds(uintptr_t sp) { return readable_.Contains(sp) || Explore(sp); }
  AddressRange readable() const { return readable_; }

 private:
  bool Explore(uintptr_t sp);

  AddressRange readable_;
  bool found_bottom_ = false;
};

}  // namespace profd::preload
