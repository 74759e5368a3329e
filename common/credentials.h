#pragma once

#include <linux/capability.h>
#include <sys/types.h>

#include <array>
#include <compare>
#include <optional>
#include <vector>

namespace profd {

// The IDs that decide which files a user may read. The default is root.
struct Credentials {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0.
  auto operator<=>(const Credentials&) const = default;
};

// While this object exists, the calling thread has only the user's file permissions, so the kernel
// checks each open for us. Other threads are not affected. For root it changes nothing.
class ScopedFileRights {
 public:
  // Throws an Error if the thread cannot take on those rights.
  explicit ScopedFileRights(const Credentials& user);
  ScopedFileRights(const ScopedFileRights&) = delete;
  ScopedFileRights& operator=(const ScopedFileRights&) = delete;
  ~ScopedFileRights() { Restore(); }

 private:
  void Restore();

  std::optional<Credentials> own_;
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities_{};
};

}  // namespace profd
