#pragma once

#include <cstdint>
#include <string_view>

#include "daemon/library/inject/tracee.h"
#include "daemon/library/remote_process.h"

namespace profd {

// The C library's code that an injection relies on.
struct LibcCode {
  uint64_t sigreturn = 0;    // Makes that system call.
  int64_t errno_offset = 0;  // From the thread pointer.
  uint64_t dlopen = 0;
  uint64_t memfd_create = 0;
  uint64_t close = 0;
};

// Throws an Error unless the object at `base` is glibc 2.34 or later.
LibcCode FindLibcCode(const RemoteProcess& process, uint64_t base, const MemoryArea& code);

// Makes a stopped thread call function(text, number), and puts it back as it was. With no text,
// the call is function(number). Returns the result of the last system call that it made.
//
// The call returns into a signal frame that holds the thread's state. So if the daemon dies or
// gives up at any point, the thread finishes the call and then restores itself.
int64_t CallRemotely(const RemoteProcess& process, Tracee& thread, const LibcCode& libc,
                     uint64_t function, std::string_view text, uint64_t number);

}  // namespace profd
