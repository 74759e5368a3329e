#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "symbolizer/worker/channel.h"

namespace profd {

// The daemon's handle on a running worker. The destructor ends the worker.
class WorkerProcess {
 public:
  // Returns once the worker has given up its privileges, or throws an Error.
  WorkerProcess(const std::string& program, int64_t patience_ns);
  WorkerProcess(const WorkerProcess&) = delete;
  ~WorkerProcess() { Stop(); }

  // The encoded answer. Throws an Error if the worker reports one, or a ChannelError.
  std::string Ask(std::string_view request, int attached_fd = -1);

 private:
  std::string ReceiveAnswer(int64_t deadline);
  void ThrowIfStopped() const;
  void Stop();

  int64_t patience_ns_;
  pid_t pid_ = 0;
  Channel channel_{UniqueFd()};
};

// Makes a worker's text fit for a message.
std::string PrintableLine(std::string_view text);

}  // namespace profd
