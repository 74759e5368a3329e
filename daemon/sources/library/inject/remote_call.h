#pragma once

#include "daemon/sources/library/inject/glibc.h"
#include "daemon/sources/library/inject/library_image.h"
#include "daemon/sources/library/inject/tracee.h"
#include "daemon/sources/library/remote_process.h"
#include "preload/injection.h"

namespace profd {

// Makes a stopped thread run the library's loader, and puts it back as it was. Fills in the parts
// of `request` that concern the scratch pages, and returns it as the loader left it.
//
// Each step returns into a signal frame that holds the thread's state. So if the tracer dies or
// gives up at any point, the thread finishes the step and then restores itself.
injection::Request RunLoader(const RemoteProcess& process, Tracee& thread, const Glibc& glibc,
                             const LibraryImage& image, injection::Request request);

}  // namespace profd
