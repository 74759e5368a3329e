#pragma once

#include <sys/types.h>

#include <string>

#include "common/unique_fd.h"

namespace profd {

// A name that nobody can guess, for a file or folder that the caller then creates. Whatever has
// that name is removed on destruction, or when this process dies by any signal: a process in a
// session of its own waits for that.
class TemporaryPath {
 public:
  // The name is `prefix` with random digits added.
  explicit TemporaryPath(const std::string& prefix);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::string& path() const { return path_; }
  // The removal waits until every copy of this descriptor is closed. A child that uses the path
  // can inherit it. It closes on exec.
  int lease() const { return lease_.get(); }

 private:
  std::string path_;
  UniqueFd lease_;
  pid_t remover_ = -1;
};

}  // namespace profd
