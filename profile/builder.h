#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "profile/profile.h"

namespace profd {

using MetricId = size_t;

// Builds a Profile. Every Add method except AddProcess returns the same ID for the same item.
class ProfileBuilder {
 public:
  ProfileBuilder();
  ProfileBuilder(const ProfileBuilder&) = delete;
  ProfileBuilder& operator=(const ProfileBuilder&) = delete;
  ~ProfileBuilder();

  // Add the main executable first. An object is identified by its path and build ID.
  ObjectId AddObject(const Object& object);
  FileId AddFile(std::string_view path);
  // A function is identified by its name, object and file.
  FunctionId AddFunction(const Function& function);
  LocationId AddLocation(const Location& location);
  // A frame that is only a name, such as kTruncatedFrame, in an object whose path is empty.
  LocationId AddNamedFrame(std::string_view name);
  ProcessId AddProcess(const Process& process);
  ThreadId AddThread(const Thread& thread);
  // `parent` is kRootNode for an outermost frame. It is cheapest if it is the node added last.
  NodeId AddNode(NodeId parent, LocationId location);
  SampleId AddSampleAt(ThreadId thread, NodeId node);
  // Adds the nodes too. `stack` is leaf first.
  SampleId AddSample(ThreadId thread, std::span<const LocationId> stack);

  // A metric is known by its name, and keeps the worst accuracy given. An empty unit means
  // UnitOf(name).
  MetricId AddMetric(std::string_view name, Accuracy accuracy, std::string_view unit = {});
  void AddValue(MetricId metric, SampleId sample, int64_t value);

  // For the parts that need no interning: provenance, sizes, timelines and warnings.
  Profile& profile() { return profile_; }

  // The builder must not be used afterwards.
  Profile Finish();

 private:
  struct Indexes;
  Profile profile_;
  std::unique_ptr<Indexes> indexes_;
};

}  // namespace profd
