#pragma once

#include <memory>
#include <vector>

#include "daemon/image.h"

namespace profd {

// What a recording holds, ready to be named without holding up the recording.
struct Recorded {
  RecordOptions options;
  Provenance provenance;
  std::vector<std::shared_ptr<Image>> images;
  losses lost{};
};

// Names the frames, and says how far each figure can be trusted.
Profile BuildProfile(const Recorded& recorded, CodeFiles& files);

}  // namespace profd
