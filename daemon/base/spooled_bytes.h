#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace profd {

// The folder for spooled bytes, and the smallest size that is worth a file.
struct Spool {
  std::string directory;
  size_t least_bytes = 16384;
};

// Bytes that are kept for a long time and seldom read. They are stored in an unnamed file, so the
// kernel can reclaim their memory, and they vanish when the daemon exits. Thread-safe.
class SpooledBytes {
 public:
  // They stay in memory if the spool has no directory, or the file cannot be written.
  explicit SpooledBytes(std::string bytes, const Spool& spool = {});

  size_t size() const { return view_.size(); }
  // The returned view may outlive this object. When it is destroyed, the pages that were read are
  // released.
  std::shared_ptr<const std::string_view> Lend() const;

 private:
  std::shared_ptr<const void> storage_;
  std::string_view view_;
  bool is_mapped_ = false;
};

}  // namespace profd
