#pragma once

#include <sys/types.h>

#include <map>

#include "daemon/library/channel_reader.h"
#include "daemon/library/channel_sink.h"
#include "daemon/tally.h"

namespace profd {

// Puts what the library reports into an image's Tally.
class TallySink : public ChannelSink {
 public:
  TallySink(Tally& tally, pid_t pid);

  void NoteThread(int32_t tid) override;
  StackId Intern(const RawStack& stack, uint64_t unloads) override;
  void Count(int32_t tid, StackId stack, int64_t calls, int64_t bytes) override;
  void Apply(std::span<const HeapEvent> events) override { tally_.Apply(events); }

  void NoteLosses(const ChannelLosses& losses);
  // Threads may rename themselves at any time.
  void NameThreads();

 private:
  pid_t OurId(int32_t tid) const;

  Tally& tally_;
  const pid_t pid_;
  const bool in_other_namespace_;
  std::map<int32_t, pid_t> our_ids_;  // Of threads in another PID namespace.
  int64_t named_at_ = 0;
};

}  // namespace profd
