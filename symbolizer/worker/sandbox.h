#pragma once

namespace profd {

// Permanently drops every privilege except reading the descriptors that the process is sent. Throws
// an Error if it cannot.
void EnterSandbox();

}  // namespace profd
