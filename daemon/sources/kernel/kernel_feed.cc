#include "daemon/sources/kernel/kernel_feed.h"

#include <cstring>

#include "common/clock.h"

namespace profd {
namespace {

// A guessed address is more likely garbage than new code, and not worth a scan each time.
constexpr int64_t kGuessScanInterval = 100 * kMillisecond;

// The rule at the state's address, or nothing if no code was there.
std::optional<unwind_rule> RuleForCopy(TracedProcess& traced, const unwind_state& state,
                                       int64_t time) {
  const uint64_t address = unwind_lookup_address(&state);
  const int64_t stale_after = state.by_frame_pointer != 0 ? time - kGuessScanInterval : time;
  const std::optional<Mapping> mapping = traced.FindMapping(address, time, stale_after);
  if (!mapping) return std::nullopt;
  if (mapping->unread_file) return unwind_rule{.kind = UNWIND_UNSUPPORTED};
  return traced.RuleAt(*mapping, address);
}

HeapEvent::Kind HeapEventKind(uint32_t type) {
  switch (type) {
    case EVENT_ALLOCATE:
      return HeapEvent::Kind::kAllocate;
    case EVENT_FREE:
      return HeapEvent::Kind::kFree;
    case EVENT_REALLOC_BEGIN:
      return HeapEvent::Kind::kReallocBegin;
    case EVENT_REALLOC_END:
      return HeapEvent::Kind::kReallocEnd;
    default:
      return HeapEvent::Kind::kReallocFailed;
  }
}

}  // namespace

void KernelFeed::AddPage(const stack_page_event& page) { copies_[page.stack].Add(page); }

void KernelFeed::AddScriptStack(const script_stack_event& event) {
  constexpr size_t kMostUnderWay = 4096;
  // The native stacks of these were lost.
  if (scripts_.size() == kMostUnderWay) scripts_.clear();
  const auto* words = event.items + (event.native_depth + 1) / 2;
  scripts_[{event.stack, event.header.time}] = {
      {event.stack_pointers, event.stack_pointers + event.native_depth},
      {words, words + event.words},
      event.is_broken != 0};
}

void KernelFeed::AddScriptPart(const script_part_event& event) {
  if (static_cast<int32_t>(event.era - script_era_) > 0) {
    script_era_ = event.era;
    interner_.script_codes().BeginGeneration();
  }
  interner_.script_codes().Add(event.part);
}

void KernelFeed::AddStack(const stack_event& event) {
  auto pending = scripts_.extract({event.id, event.header.time});
  PendingScript script = pending ? std::move(pending.mapped()) : PendingScript{};
  const auto time = static_cast<int64_t>(event.header.time);
  const auto* first_kernel = event.frames + event.user_depth;
  std::vector<uint64_t> user(event.frames, first_kernel);
  const std::vector<uint64_t> kernel(first_kernel, first_kernel + event.kernel_depth);
  bool complete = event.end == STACK_END_COMPLETE;
  if (event.end == STACK_END_COPIED) {
    complete = copies_[event.id].Walk(
        event, [&](const unwind_state& state) { return RuleForCopy(*traced_, state, time); }, user,
        script.stack_pointers);
    copies_.erase(event.id);
  }
  const auto kind = static_cast<count_kind>(event.kind);
  stacks_.Add(event.id, event.era,
              interner_.Intern({user,
                                kernel,
                                complete,
                                time,
                                kind,
                                {script.words, script.stack_pointers, script.is_broken}}));
}

void KernelFeed::AddCount(const count_key& key, const count_value& value) {
  Tally& tally = traced_->tally;
  const ThreadKey thread = tally.InternThread(
      static_cast<int32_t>(key.tid), {key.thread_name, strnlen(key.thread_name, PROFD_NAME_BYTES)});
  StackId stack = stacks_.Find(key.stack);
  if (stack == Tally::kLostStack) stack = interner_.InternCallee(key.callee);
  tally.Count(static_cast<count_kind>(key.kind), thread, stack, value.amount);
}

void KernelFeed::AddHeapEvent(const heap_event& event) {
  const HeapEvent converted{
      .address = event.address,
      .size = event.size,
      .time_ns = std::max<int64_t>(0, static_cast<int64_t>(event.header.time) - recording_began_),
      .stack = stacks_.Find(event.stack),
      .tid = static_cast<int32_t>(event.header.tid),
      .stack_bytes = static_cast<uint32_t>(event.stack_bytes),
      .kind = HeapEventKind(event.header.type),
  };
  traced_->tally.Apply({&converted, 1});
}

void KernelFeed::ForgetCopies() {
  copies_.clear();
  stacks_.ForgetCopies();
}

}  // namespace profd
