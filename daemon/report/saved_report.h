#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "common/error.h"
#include "daemon/base/spooled_bytes.h"
#include "daemon/report/recorded.h"
#include "profile/formats/pprof.h"
#include "profile/formats/tree_encoding.h"

namespace profd {

// A recording's profile in the tree encoding, made when it is first asked for. The raw stacks and
// the files that name them are then let go. Thread-safe.
class SavedReport {
 public:
  SavedReport(Recorded recorded, CodeFiles& files, Spool spool)
      : recorded_(std::move(recorded)), files_(files), spool_(std::move(spool)) {}

  std::shared_ptr<const std::string_view> Bytes() {
    const std::lock_guard lock(mutex_);
    if (recorded_) {
      bytes_.emplace(WriteTree(BuildProfile(*std::exchange(recorded_, {}), files_)), spool_);
    }
    if (!bytes_) throw Error("this recording's report could not be made; see the daemon's log");
    size_ = bytes_->size();
    return bytes_->Lend();
  }

  // For a client that reads the tree encoding up to that version. An older one gets pprof.
  std::shared_ptr<const std::string_view> BytesFor(uint32_t tree_version) {
    if (tree_version >= kTreeVersion) return Bytes();
    return SpooledBytes(WritePprof(ReadTree(*Bytes())), spool_).Lend();
  }

  // 0 until it has been made.
  size_t size() const { return size_; }

 private:
  std::mutex mutex_;
  std::optional<Recorded> recorded_;
  CodeFiles& files_;
  const Spool spool_;
  std::optional<SpooledBytes> bytes_;
  std::atomic<size_t> size_ = 0;
};

}  // namespace profd
