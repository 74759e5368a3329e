#pragma once

#include <sys/types.h>

#include <string>

#include "client/io/temporary_path.h"
#include "common/unique_fd.h"

namespace profd {

// A profd for this process alone, in a temporary folder. However this process ends, even by
// SIGKILL, the daemon exits and the folder is removed.
class PrivateDaemon {
 public:
  // Returns once the daemon is listening. If the daemon exits first, throws its error message.
  PrivateDaemon();
  ~PrivateDaemon();

  std::string socket_path() const { return folder_.path() + "/sock"; }
  // Where programs must announce themselves if the daemon has no privileges, and otherwise empty.
  std::string AnnounceSocket() const;

 private:
  std::string announce_path() const { return folder_.path() + "/announce"; }
  void AwaitListening(int log) const;

  TemporaryPath folder_;
  UniqueFd lifeline_;  // The daemon's standard input.
  pid_t keeper_ = -1;  // The daemon's parent, which keeps the folder until the daemon is gone.
};

}  // namespace profd
