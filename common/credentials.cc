#include "common/credentials.h"

#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/error.h"

namespace profd {
namespace {

// Uses raw system calls, because glibc's setgroups would change every thread.
bool SetFileCredentials(const Credentials& user) {
  const bool has_groups = syscall(SYS_setgroups, user.groups.size(), user.groups.data()) == 0;
  setfsgid(user.gid);
  setfsuid(user.uid);
  return has_groups && static_cast<gid_t>(setfsgid(-1)) == user.gid &&
         static_cast<uid_t>(setfsuid(-1)) == user.uid;
}

}  // namespace

ScopedFileRights::ScopedFileRights(const Credentials& user) {
  if (user.uid == 0 || user.uid == geteuid()) return;
  own_ = {geteuid(), getegid(), std::vector<gid_t>(getgroups(0, nullptr))};
  own_->groups.resize(getgroups(static_cast<int>(own_->groups.size()), own_->groups.data()));
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  syscall(SYS_capget, &header, capabilities_.data());
  auto none = capabilities_;
  for (__user_cap_data_struct& word : none) word.effective = 0;
  if (SetFileCredentials(user) && syscall(SYS_capset, &header, none.data()) == 0) return;
  Restore();
  throw Error("cannot read files as another user, which needs CAP_SETUID and CAP_SETGID");
}

void ScopedFileRights::Restore() {
  if (!own_) return;
  const int error = errno;
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  syscall(SYS_capset, &header, capabilities_.data());
  SetFileCredentials(*own_);
  errno = error;
}

}  // namespace profd
