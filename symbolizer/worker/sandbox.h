#pragma once

namespace profd {

// Gives up, for good, all that a process needs for more than reading the descriptors it is sent.
// Throws an Error if it cannot.
void EnterSandbox();

}  // namespace profd
