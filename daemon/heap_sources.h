#pragma once

#include <memory>

#include "daemon/image.h"

namespace profd {

// Chooses where one process's heap events come from.
class HeapSources {
 public:
  enum class Birth { kAttach, kFork, kExec };

  HeapSources(Services& services, const RecordingSettings& settings)
      : services_(services), settings_(settings) {}

  // The process now runs this image. On attach, an Error refuses the recording.
  void BeginImage(const std::shared_ptr<Image>& image, Birth birth);

  // Asked when an image begins, and whenever it has mapped more code.
  bool WantsUprobes() const;

  // Puts all that has happened so far into the image's Tally.
  void Drain();

  // The image is over, or is no longer recorded. Drains it.
  void EndImage();

 private:
  Services& services_;
  const RecordingSettings& settings_;
};

}  // namespace profd
