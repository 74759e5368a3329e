#pragma once

// Python serves small objects from pools of its own. Its public interface lets us wrap that
// allocator, as tracemalloc does. The hooks stay for good, and pass calls on when unwanted.

#include "preload/channel.h"

namespace profd::preload {

// Python sets its allocator anew as it starts, so until then this does nothing.
void HookObjectsIfReady(channel::Header& region);

}  // namespace profd::preload
