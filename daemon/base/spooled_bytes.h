#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace profd {

// Where to keep bytes, and how many make a file worthwhile.
struct Spool {
  std::string directory;
  size_t least_bytes = 16384;
};

// Bytes that are kept for long and seldom read. They lie in a file without a name, so they take
// no memory that the kernel cannot reclaim, and they end with the daemon. Thread-safe.
class SpooledBytes {
 public:
  // They stay in memory if the spool has no directory, or the file cannot be written.
  explicit SpooledBytes(std::string bytes, const Spool& spool = {});

  size_t size() const { return view_.size(); }
  // The loan may outlive this object. When it ends, the pages that were read are released.
  std::shared_ptr<const std::string_view> Lend() const;

 private:
  std::shared_ptr<const void> storage_;
  std::string_view view_;
  bool is_mapped_ = false;
};

}  // namespace profd
