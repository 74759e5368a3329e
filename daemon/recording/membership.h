#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bpf/shared.h"
#include "common/scope.h"
#include "common/unique_fd.h"
#include "daemon/base/peer.h"

namespace re2 {
class RE2;
}

namespace profd {

// Which processes belong in a recording, given its scope and its owner.
class Membership {
 public:
  // Throws if the scope names nothing, or is not the owner's to record.
  Membership(Scope scope, const Peer& owner);
  ~Membership();

  bool is_open() const { return scope_.kind != Scope::Kind::kPids; }
  const Peer& owner() const { return owner_; }
  // As a user would type it.
  std::string Describe() const;

  // Returns the recording_flags for the part of membership that the BPF programs decide.
  uint32_t KernelFlags() const;
  // Decides the part of membership that the BPF programs cannot.
  bool Admits(const std::string& executable) const;

  // Returns the current members.
  std::vector<HeldProcess> Present() const;

  // None unless the scope is a cgroup or a unit.
  const UniqueFd& cgroup() const { return cgroup_; }
  // Whether the cgroup has been made anew, as when its unit restarts.
  bool HasNewCgroup() const;
  // True if it was. Meanwhile other threads may call only is_open, owner and Admits.
  bool ReopenCgroup();

 private:
  Scope scope_;
  Peer owner_;
  std::unique_ptr<re2::RE2> name_;
  std::string cgroup_path_;
  UniqueFd cgroup_;
  ino_t cgroup_inode_ = 0;
};

}  // namespace profd
