#pragma once

#include <sys/types.h>

#include <map>

#include "daemon/model/stacks/stack_interner.h"
#include "daemon/sources/kernel/thread_renames.h"
#include "daemon/sources/library/channel_reader.h"
#include "daemon/sources/library/channel_sink.h"

namespace profd {

// Puts what the library reports into a traced process's Tally.
class TallySink : public ChannelSink {
 public:
  TallySink(TracedProcess& traced, ThreadRenames& renames);
  ~TallySink() override { renames_.Forget(pid_, watch_); }

  // Call before a session begins, with the address of its region in the process.
  void WatchRenames(uint64_t region);

  void NoteThread(int32_t tid) override;
  std::vector<ChannelRename> TakeRenames() override;
  StackId Intern(const RawStack& stack) override { return interner_.Intern(stack); }
  void Describe(const script_part& part) override { interner_.script_codes().Add(part); }
  uint32_t code_generation() { return interner_.script_codes().generation(); }
  void Count(ThreadKey thread, StackId stack, int64_t calls, int64_t bytes) override;
  void Apply(std::span<const HeapEvent> events) override { tally_.Apply(events); }

  void NoteLosses(const ChannelLosses& losses);
  // A thread that was never renamed has had this name all along.
  void NameThreads();

 private:
  pid_t OurId(int32_t tid) const;

  Tally& tally_;
  StackInterner interner_;
  const pid_t pid_;
  ThreadRenames& renames_;
  uint64_t watch_ = 0;
  const bool in_other_namespace_;
  std::map<int32_t, pid_t> our_ids_;  // Of threads in another PID namespace.
  int64_t named_at_ = 0;
};

}  // namespace profd
