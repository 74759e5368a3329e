#include "daemon/sources/library/library_source.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/base/proc.h"
#include "daemon/base/sleep.h"
#include "daemon/sources/library/coverage.h"
#include "daemon/sources/library/preloading.h"
#include "daemon/sources/library/rule_service.h"
#include "daemon/sources/library/waiting.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

// The process is blocked while we poll for its session, so the first pauses are short.
constexpr int64_t kFirstPause = kMillisecond / 10;
constexpr int64_t kLongestPause = 20 * kMillisecond;
constexpr int64_t kLongestLoad = 2 * kSecond;
// Injection takes longer than most commands live, so a new program must first last this long.
constexpr int64_t kInjectionDelay = 100 * kMillisecond;
// If the daemon dies, children go on waiting for it no longer than this.
constexpr int64_t kFollowingLease = 2 * kSecond;
// After a child has waited in vain, its siblings are not made to wait for this long.
constexpr int64_t kFollowingRest = 10 * kSecond;

// A busy thread fills a large ring in a few milliseconds. If it does, it wakes the reader.
constexpr int64_t kShortSleep = kMillisecond;
constexpr int64_t kLongSleep = 50 * kMillisecond;
constexpr size_t kFewEvents = 64;
constexpr size_t kManyEvents = 8192;
constexpr int64_t kFlushInterval = kSecond;
constexpr int64_t kEventCostNs = 50;  // To the target, with stacks as deep as Python's.

}  // namespace

LibrarySource::LibrarySource(std::shared_ptr<TracedProcess> traced, ThreadRenames& renames,
                             Plan plan)
    : traced_(std::move(traced)),
      plan_(std::move(plan)),
      process_(traced_->process.pid),
      pause_ns_(kFirstPause),
      sink_(*traced_, renames) {
  // It has inherited what was left of its parent's lease.
  if (plan_.was_held_at_fork) holds_children_until_ = plan_.born_ns + kFollowingLease / 2;
  // If this program has ended, `process_` may already refer to the program that replaced it.
  if (!traced_->IsCurrent()) {
    NoteIfChildWentUnseen();
    return;
  }
  // Recording must have begun by the time that attach returns.
  if (const auto control =
          plan_.arrival == Arrival::kDormant ? RemoteControl::Find(process_) : std::nullopt) {
    control->AskForSession(true);
    KeepFollowingChildren(*control);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      Run(stop);
    } catch (const std::exception& error) {
      traced_->tally.Note({warning_code::kLibraryFailed, Caveat::kHeap, Caveat::Effect::kPartial,
                           std::string("reading the in-process library failed: ") + error.what()});
    }
  });
}

std::optional<std::string> LibrarySource::Failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

std::string LibrarySource::MissedAllocator() const {
  std::unique_lock lock(mutex_);
  const ControlState state = offered_state_;
  const int64_t time = offered_at_;
  lock.unlock();
  return FindMissedAllocator(*traced_, state, time);
}

void LibrarySource::Fail(std::string reason) {
  std::unique_lock lock(mutex_);
  failure_ = std::move(reason);
  lock.unlock();
  if (plan_.on_failure) plan_.on_failure();
}

void LibrarySource::Flush(ChannelReader& reader) {
  if (traced_->IsCurrent()) sink_.NameThreads();
  reader.FlushCounts();
  sink_.NoteLosses(reader.losses());
}

void LibrarySource::Run(const std::stop_token& stop) {
  const std::optional<RemoteControl> control = AwaitLibrary(stop);
  if (control) AwaitOffer(*control, stop);
  // Once a vfork child's program is over, `control` is still its parent's.
  if (IsOver()) return NoteIfChildWentUnseen();
  if (control && plan_.is_service) StopFollowingChildren(*control);
}

void LibrarySource::KeepFollowingChildren(const RemoteControl& control) {
  if (!plan_.is_service || Now() < next_renewal_at_) return;
  const std::optional<ControlState> state = control.Read();
  if (!state || state->version == 0) return;
  next_renewal_at_ = Now() + kFollowingLease / 4;
  if (!state->heeds_follow_until) return;
  const int64_t until = Now() + kFollowingLease;
  control.FollowChildrenUntil(Heartbeat() + kFollowingLease / kMillisecond);
  const std::lock_guard lock(mutex_);
  if (holds_children_until_ < Now()) holds_children_since_ = Now();
  holds_children_until_ = until;
}

void LibrarySource::StopFollowingChildren(const RemoteControl& control) {
  std::unique_lock lock(mutex_);
  holds_children_until_ = std::min(holds_children_until_, Now());
  lock.unlock();
  control.FollowChildrenUntil(0);
}

bool LibrarySource::HeldChildAt(int64_t fork_time) const {
  const std::lock_guard lock(mutex_);
  return fork_time >= holds_children_since_ && fork_time < holds_children_until_;
}

// A service's child that has ended without a session either never allocated, or did not wait for
// us.
void LibrarySource::NoteIfChildWentUnseen() {
  if (!plan_.is_service || plan_.arrival != Arrival::kInherited || had_session_) return;
  if (plan_.was_held_at_fork && Now() - looked_at_ < channel::kChildPatienceMs * kMillisecond)
    return;
  traced_->tally.Note(
      {warning_code::kAllocationsMissed, Caveat::kHeap, Caveat::Effect::kPartial,
       "some allocations were missed: a forked child may have run before the daemon reached it"});
}

// A vfork child's memory is its parent's and stays readable after its exec, so both tests are
// needed.
bool LibrarySource::IsOver() const { return process_.Ended() || !traced_->IsCurrent(); }

// A preloaded library makes its offer when all the program's libraries are mapped.
std::string LibrarySource::ReasonToDecline() {
  if (plan_.arrival != Arrival::kPreloaded) return "";
  traced_->Rescan();
  return WhyLibraryIsBypassed(*traced_);
}

bool LibrarySource::Pause(const std::stop_token& stop) {
  const int64_t pause_ns = pause_ns_;
  pause_ns_ = std::min(pause_ns + pause_ns / 4, kLongestPause);
  return SleepUnlessStopped(stop, pause_ns);
}

// After an exec, the dynamic linker may not have mapped the library yet.
std::optional<RemoteControl> LibrarySource::AwaitLibrary(const std::stop_token& stop) {
  const int64_t deadline = Now() + kLongestLoad;
  do {
    const bool too_late = (plan_.arrival != Arrival::kInherited || plan_.inject) &&
                          (Now() > deadline || IsPastPreloading(process_));
    if (const auto control = RemoteControl::Find(process_)) return control;
    const std::string reason = too_late ? WhyNotPreloaded(process_.pid()) : "";
    if (IsOver()) break;
    if (too_late && plan_.inject) return InjectLate(stop);
    if (too_late) {
      Fail(reason);
      break;
    }
  } while (Pause(stop));
  return std::nullopt;
}

std::optional<RemoteControl> LibrarySource::InjectLate(const std::stop_token& stop) {
  const std::string& name = traced_->process.name;
  traced_->tally.Note(
      {warning_code::kAllocationsMissed, Caveat::kHeap, Caveat::Effect::kPartial,
       "some allocations were missed: " + name +
           " began during the recording, and ran for a moment before it could be injected"});
  if (!SleepUnlessStopped(stop, kInjectionDelay) || IsOver()) return std::nullopt;
  try {
    traced_->Rescan();
    plan_.inject(stop);
  } catch (const Error& error) {
    if (!IsOver() && !stop.stop_requested()) Fail(error.what());
    return std::nullopt;
  }
  if (stop.stop_requested()) return std::nullopt;
  std::optional<RemoteControl> control = RemoteControl::Find(process_);
  if (control) control->AskForSession(true);
  pause_ns_ = kFirstPause;
  return control;
}

void LibrarySource::AwaitOffer(const RemoteControl& control, const std::stop_token& stop) {
  do {
    const std::optional<ControlState> state = control.Read();
    if (IsOver()) return;
    if (!state || state->version == 0) continue;
    looked_at_ = Now();
    KeepFollowingChildren(control);
    if (state->half_hooked) {
      traced_->tally.Note({warning_code::kSavedAllocatorPointers, Caveat::kHeap,
                           Caveat::Effect::kPartial,
                           traced_->process.name +
                               " may hold saved pointers to its allocator, and calls through those "
                               "are missed; preload the library, or use --heap-source uprobes"});
    }
    if (TryOffer(control, *state, stop)) return;
    if (state->gate != channel::kGateIdle && state->IsKnownVersion()) continue;
    if (!state->Obstacle().empty()) return Fail(state->Obstacle());
    traced_->tally.Note({warning_code::kAllocationsMissed, Caveat::kHeap, Caveat::Effect::kPartial,
                         "some allocations were missed: a process ran on before its library had "
                         "been started"});
    if (state->no_room) return Fail("it has no address space to spare");
    control.AskForSession(true);
  } while (Pause(stop));
  Withdraw(control, stop);
}

// Takes back the request for a session, or the library would wait for an answer. A session that it
// has begun to offer meanwhile is declined.
void LibrarySource::Withdraw(const RemoteControl& control, const std::stop_token& stop) {
  constexpr int kTries = 100;
  control.AskForSession(false);
  for (int tries = 0; tries < kTries; ++tries) {
    const std::optional<ControlState> state = control.Read();
    if (!state || state->gate != channel::kGateChanging || TryOffer(control, *state, stop)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// Returns true once the offered session has been declined, or accepted and read to its end.
bool LibrarySource::TryOffer(const RemoteControl& control, const ControlState& state,
                             const std::stop_token& stop) {
  if (state.region == 0 || !state.IsKnownVersion()) return false;
  const MappedRegion region = MapRegion(LiveThread(process_.pid()), state.region,
                                        plan_.takes_region_file ? state.region_file : 0);
  // A vfork child shares its parent's memory, and so shows a session that has an owner already.
  if (!region || region->owner.load() != 0 || IsOver()) return false;
  const std::string reason = ReasonToDecline();
  const bool declines =
      plan_.arrival == Arrival::kUnwanted || !reason.empty() || stop.stop_requested();
  if (!declines) {
    traced_->tally.SetHeapSource(UsedHeapSource::kLibrary);
    traced_->library_region = channel::Layout::AddressIn(state.region);
    sink_.WatchRenames(traced_->library_region);
    const std::lock_guard lock(mutex_);
    offered_state_ = state;
    offered_at_ = Now();
  }
  ScriptService scripts(*region, control, *traced_, plan_.scripts);
  if (!declines) scripts.Serve(sink_.code_generation());
  // The process may run to its end as soon as the region has an owner.
  const DrainRequests::Session session(drains_, region->doorbell);
  std::optional<Ownership> ownership(std::in_place, *region,
                                     declines ? channel::Settings{} : plan_.settings);
  if (!*ownership) return false;
  had_session_ = true;
  if (!reason.empty()) Fail(reason);
  if (declines) return true;

  ChannelReader reader(*region, LayoutOf(region), plan_.settings, plan_.start_ns, sink_);
  const bool affordable = Read(control, region, reader, scripts, stop);
  if (affordable) region->process_ended = !traced_->IsCurrent();
  ownership.reset();
  if (!affordable) control.AskForSession(true);
  reader.Poll();
  scripts.Serve(sink_.code_generation());
  Flush(reader);
  if (affordable) return true;
  FallBackToSampling();
  traced_->tally.Note({warning_code::kAllocationsMissed, Caveat::kHeap, Caveat::Effect::kPartial,
                       "some allocations were missed: " + traced_->process.name +
                           " holds an earlier profd's library, which pauses when it changes to "
                           "sampling; restart it, or attach with --heap sampled"});
  return false;
}

void LibrarySource::FallBackToSampling() {
  const std::string text =
      "recording every allocation would cost more than --max-overhead, so stacks were sampled and "
      "what is in use is unknown; attach with --heap exact or --heap sampled";
  traced_->tally.Note(
      {warning_code::kOverheadSampled, Caveat::kAllocations, Caveat::Effect::kSampled, text});
  traced_->tally.Note(
      {warning_code::kOverheadSampled, Caveat::kLedger, Caveat::Effect::kWithheld, text});
  traced_->tally.CloseLedger();
  plan_.settings.mode = channel::Mode::kSampled;
  plan_.charge = nullptr;
  pause_ns_ = kFirstPause;
}

bool LibrarySource::Read(const RemoteControl& control, const MappedRegion& region,
                         ChannelReader& reader, ScriptService& scripts,
                         const std::stop_token& stop) {
  const std::stop_callback wake(stop, [&] { RingDoorbell(region->doorbell); });
  RuleService rules(*region, LayoutOf(region), *traced_);
  int64_t flushed_at = Now();
  int64_t busy_at = flushed_at;
  for (uint32_t pass = 1;; ++pass) {
    const bool rung = region->doorbell.exchange(0) != 0;
    if (stop.stop_requested()) return true;
    const uint32_t lost_children = region->lost_children.load();
    if (plan_.is_service && std::exchange(lost_children_, lost_children) != lost_children) {
      StopFollowingChildren(control);
      next_renewal_at_ = Now() + kFollowingRest;
    }
    KeepFollowingChildren(control);
    const bool answered = rules.Serve();
    size_t events = reader.Poll();
    scripts.Serve(sink_.code_generation());
    const bool drained = drains_.Serve([&] {
      events += reader.Poll();
      Flush(reader);
    });
    if (Now() - flushed_at > kFlushInterval) {
      reader.FlushCounts();
      flushed_at = Now();
    }
    if (plan_.charge && events > 0 && !plan_.charge(kEventCostNs * static_cast<int64_t>(events))) {
      if (!region->can_switch) return false;
      FallBackToSampling();
      region->sample_instead.store(true);
    }

    // Samples come so slowly that short sleeps would cost more than reading them does.
    const bool sampled = plan_.settings.mode == channel::Mode::kSampled;
    if (events >= (sampled ? kManyEvents : kFewEvents)) busy_at = Now();
    const bool quiet = Now() - busy_at > kLongSleep;
    region->tick.store(2 * pass + (quiet ? 1 : 0));
    // A process that keeps waking us with nothing to read must not keep a processor busy.
    if (rung && events == 0 && !answered && !drained) SleepUnlessStopped(stop, kShortSleep / 5);
    if (events < kManyEvents) FutexWait(region->doorbell, 0, quiet ? kLongSleep : kShortSleep);
  }
}

}  // namespace profd
