#pragma once

namespace profd {

// Permanently drops every privilege except reading the descriptors that the process is sent. Throws
// an Error if it cannot. With `may_stay_root`, it is enough to drop root's capabilities.
void EnterSandbox(bool may_stay_root);

}  // namespace profd
