#pragma once

#include <string>
#include <thread>

namespace profd {

// After one second, shows "ACTIVITY... 3 s" on standard error if that is a terminal. The destructor
// erases the line. Do not print anything while this object exists.
class Progress {
 public:
  explicit Progress(std::string activity);

 private:
  std::jthread painter_;
};

}  // namespace profd
