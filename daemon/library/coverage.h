#pragma once

// Whether the library can see all of an image's allocations. An objection is the reason why not,
// as in "it is statically linked", or empty.

#include <string>

#include "daemon/image.h"
#include "daemon/library/inject/safe_point.h"
#include "daemon/library/remote_process.h"

namespace profd {

bool HasLibrary(const Image& image);

std::string ObjectionToLibrary(const Image& image);
std::string ObjectionToInjecting(const Image& image);
// To starting a session in a running process.
std::string ObjectionToWaking(const Image& image, const RemoteProcess& process);

CodeKnowledge KnowledgeOf(Image& image);

}  // namespace profd
