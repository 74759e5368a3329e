#pragma once

#include <memory>
#include <string>

#include "common/unique_fd.h"
#include "daemon/image.h"
#include "daemon/library/inject/injector.h"
#include "daemon/library/library_source.h"

namespace profd {

// Loads the in-process library, dormant, unless it is there. Takes up to seconds, and throws.
void InjectLibrary(Image& image, InjectionStep step);

// Chooses where one process's heap events come from: the in-process library wherever it sees every
// allocation, and otherwise uprobes. Never both.
class HeapSources {
 public:
  enum class Birth { kAttach, kFork, kExec };

  explicit HeapSources(const RecordingSettings& settings) : settings_(settings) {}

  // Call before a forked child's first image begins.
  void InheritFrom(const HeapSources& parent);

  // The process now runs this image. On attach, an Error refuses the recording.
  void BeginImage(const std::shared_ptr<Image>& image, Birth birth);

  // May turn true some time after an image has begun.
  bool WantsUprobes();

  // Puts all that has happened so far into the image's Tally.
  void Drain();

  // The image is over, or is no longer recorded. Drains it.
  void EndImage();

 private:
  void BeginLaunched();
  void BeginRunning();
  void StartLibrary(LibrarySource::Arrival arrival);
  void NoteLaterAllocator(const std::string& missed_allocator);
  void DoWithoutLibrary(const std::string& reason, bool attaching);

  const RecordingSettings& settings_;
  std::shared_ptr<const UniqueFd> run_lock_;
  std::shared_ptr<Image> image_;
  std::unique_ptr<LibrarySource> library_;
  bool uprobes_ = false;
};

}  // namespace profd
