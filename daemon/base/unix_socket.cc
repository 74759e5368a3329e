#include "daemon/base/unix_socket.h"

#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>

#include "common/error.h"

namespace profd {
namespace {

// If the group does not exist, or we are not root, only our own user can connect.
bool OpenToGroup(const std::string& path) {
  const group* members = getgrnam("profd");
  const bool is_shared = members != nullptr && chown(path.c_str(), -1, members->gr_gid) == 0;
  return chmod(path.c_str(), is_shared ? 0660 : 0600) == 0;
}

}  // namespace

UniqueFd ListenOn(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof(address.sun_path)) {
    throw UsageError("a socket's path must have from 1 to 107 bytes; choose another --socket");
  }
  path.copy(address.sun_path, path.size());
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const auto new_socket = [] { return UniqueFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)); };
  if (connect(new_socket().get(), generic, sizeof(address)) == 0) {
    throw Error("another profd is listening on " + path + "; stop it, or choose another --socket");
  }
  std::error_code reported_by_bind;
  if (std::filesystem::is_socket(path, reported_by_bind)) unlink(path.c_str());
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_by_bind);

  UniqueFd listener = new_socket();
  if (bind(listener.get(), generic, sizeof(address)) != 0 || !OpenToGroup(path) ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw Error("cannot listen on " + path + ": " + ErrnoText() + "; choose another --socket");
  }
  return listener;
}

}  // namespace profd
