#pragma once

// A session is one stretch of recording, with shared memory of its own. The library maps that
// memory and waits; the daemon opens it through /proc/PID/map_files and becomes its owner. So no
// descriptor, path or socket is involved, and users and namespaces do not matter. Only a daemon
// without privileges needs more; see preload/announce.h.

#include <cstdint>

#include "preload/layout.h"

namespace profd::preload {

struct Session {
  uint64_t gate = channel::kGateIdle;
  channel::Header* region = nullptr;
  channel::Layout layout;
  channel::Settings settings;
};

// Call once. Learns from the environment whether `profctl run` expects this program.
void PrepareSessions(char** environment, const char* library_path);

// The session under way, if any, after acting on a fork or on the daemon's request.
Session SettleSession();

// Call on finding that the daemon has left.
void EndSession(uint64_t gate);

}  // namespace profd::preload
