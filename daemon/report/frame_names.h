#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "daemon/model/caveat.h"
#include "daemon/report/recorded.h"
#include "profile/builder.h"

namespace profd {

// The object of code that has no file and no name.
inline constexpr const char* kAnonymousObject = "[anonymous]";

// Gives each of a recording's distinct frames a location in the profile. Every FrameKind has one
// resolver here, which gets all the frames of one piece of code at once.
class FrameNames {
 public:
  struct Named {
    LocationId location = 0;
    bool is_ours = false;  // In the in-process library, or in the kernel's handling of a probe.
  };

  // Names every frame that the tree has by now, and so waits for the workers.
  FrameNames(const Recorded& recorded, CodeFiles& files, ProfileBuilder& builder);

  size_t size() const { return named_.size(); }
  const Named& operator[](FrameId id) const { return named_[id]; }
  // What could not be named, and why.
  const std::vector<Caveat>& caveats() const { return caveats_; }

 private:
  using Frames = std::span<const FrameId>;

  void ResolveNative(const Code& code, Frames frames);
  void ResolveJit(const Code& code, Frames frames);
  void ResolveScript(const Code& code, Frames frames);
  void ResolveKernel(Frames frames);
  void ResolveSynthetic(Frames frames);

  void FetchNames(const Code& code, Frames frames);
  uint64_t OffsetOf(FrameId id) const { return recorded_.stacks->tree.frame(id).offset; }
  // For a function without a source.
  LocationId AddLocation(ObjectId object, std::string_view function, uint64_t address = 0);

  const Recorded& recorded_;
  CodeFiles& files_;
  ProfileBuilder& builder_;
  std::vector<Named> named_;
  std::vector<Caveat> caveats_;
};

Object ObjectOf(const std::string& path, const CodeFile* file);

}  // namespace profd
