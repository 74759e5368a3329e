#pragma once

#include <string>
#include <thread>

namespace profd {

// Once it has lived for a second, shows "ACTIVITY... 3 s" on standard error, if that is a terminal.
// Destruction erases the line. Print nothing meanwhile.
class Progress {
 public:
  explicit Progress(std::string activity);

 private:
  std::jthread painter_;
};

}  // namespace profd
