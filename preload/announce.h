#pragma once

// The library's part in a recording by a daemon without privileges. Such a daemon has no BPF
// programs to tell it of new processes and mappings, and cannot open /proc/PID/map_files.

#include <cstdint>

#include "preload/ring_writer.h"

namespace profd::preload {

// `path` is the value of channel::kAnnounceVariable.
void SetAnnounceSocket(const char* path);
bool HasAnnounceSocket();

// Whether we have just the filters that the command began with. `count` is the value of
// channel::kFiltersVariable, or null.
bool HasSeccompFilters(const char* count);

// Tells the daemon of this program, and lets it read our memory. False if it did not answer.
bool Announce(int64_t patience_ns);

// Has the daemon read our mappings when a stack first passes through an object, since the process
// may be gone by the time that the stack is read. `object` is any address that identifies it.
void AnnounceObject(uintptr_t object, RingWriter& daemon);

}  // namespace profd::preload
