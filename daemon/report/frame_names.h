#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <vector>

#include "daemon/model/caveat.h"
#include "daemon/model/code/address_space.h"
#include "daemon/model/tally.h"
#include "daemon/report/recorded.h"
#include "profile/builder.h"

namespace profd {

// Turns addresses into the profile's locations, asking about each file once.
class FrameNames {
 public:
  using FrameId = uint32_t;
  struct Frame {
    LocationId location = 0;
    bool is_ours = false;  // In the in-process library, or in the kernel's handling of a probe.
  };

  FrameNames(CodeFiles& files, ProfileBuilder& builder) : files_(files), builder_(builder) {}

  // The frames of each stack: the kernel's, then the program's, leaf first.
  std::vector<std::vector<FrameId>> Collect(const RawStacks& stacks, const ProcessSnapshot& traced);

  // Names all that was collected. Returns what could not be named.
  std::vector<Caveat> Resolve();

  // Only after Resolve.
  const Frame& operator[](FrameId id) const { return frames_[id]; }

 private:
  // Addresses, in ELF terms, and their frames.
  using Wanted = absl::flat_hash_map<uint64_t, FrameId>;
  using Source = std::pair<std::string /*path*/, std::shared_ptr<CodeFile>>;

  FrameId Want(Wanted& wanted, uint64_t address);
  FrameId WantUserFrame(const Mapping* mapping, uint64_t address);
  void ResolveFile(const Source& source, const Wanted& wanted, std::vector<Caveat>& caveats);
  void ResolveGenerated(const PerfMap& map, const Wanted& wanted, std::vector<Caveat>& caveats);
  void ResolveKernel();
  LocationId AddLocation(ObjectId object, uint64_t address, const SourceFrames& frames);

  CodeFiles& files_;
  ProfileBuilder& builder_;
  std::vector<Frame> frames_;
  std::map<Source, Wanted> wanted_;
  std::map<std::string /*path*/, std::string> failures_;  // Why a mapping has no file.
  std::vector<std::pair<PerfMap, Wanted>> generated_;
  Wanted kernel_;
};

Object ObjectOf(const std::string& path, const CodeFile* file);

}  // namespace profd
