#pragma once

#include <sys/types.h>

#include <string>

#include "common/unique_fd.h"

namespace profd {

// An unguessable path, at which the caller then creates a file or folder. That is removed on
// destruction. If this process is killed, a helper process removes it instead.
class TemporaryPath {
 public:
  // The name is `prefix` with random digits added.
  explicit TemporaryPath(const std::string& prefix);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::string& path() const { return path_; }
  // The removal waits until every copy of this descriptor is closed, so a child that uses the path
  // can inherit it. It is close-on-exec.
  int lease() const { return lease_.get(); }

 private:
  std::string path_;
  UniqueFd lease_;
  pid_t remover_ = -1;
};

}  // namespace profd
