#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "daemon/report/recorded.h"
#include "profile/formats/pprof.h"
#include "profile/formats/tree_encoding.h"

namespace profd {

// A recording's profile in the tree encoding, made when it is first asked for. The raw stacks and
// the files that name them are then let go. Thread-safe.
class SavedReport {
 public:
  SavedReport(Recorded recorded, CodeFiles& files)
      : recorded_(std::move(recorded)), files_(files) {}

  const std::string& Bytes() {
    const std::lock_guard lock(mutex_);
    if (recorded_) bytes_ = WriteTree(BuildProfile(*recorded_, files_));
    recorded_.reset();
    size_ = bytes_.size();
    return bytes_;
  }

  // For a client that reads the tree encoding up to that version. An older one gets pprof.
  std::string BytesFor(uint32_t tree_version) {
    return tree_version >= kTreeVersion ? Bytes() : WritePprof(ReadTree(Bytes()));
  }

  // 0 until it has been made.
  size_t size() const { return size_; }

 private:
  std::mutex mutex_;
  std::optional<Recorded> recorded_;
  CodeFiles& files_;
  std::string bytes_;
  std::atomic<size_t> size_ = 0;
};

}  // namespace profd
