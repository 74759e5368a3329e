#include "daemon/sources/waits/wait_feed.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "daemon/model/stacks/frame_functions.h"
#include "daemon/sources/waits/wait_causes.h"

namespace profd {
namespace {

int64_t TimeOfEvent(const auto& event) { return static_cast<int64_t>(event.header.time); }

std::string_view NameInEvent(const auto& event) {
  return {event.name, strnlen(event.name, PROFD_NAME_BYTES)};
}

ThreadKey ThreadOfEvent(Tally& tally, const auto& event) {
  return tally.InternThread(static_cast<int32_t>(event.header.tid), NameInEvent(event));
}

bool IsBlocked(const thread_event& event) {
  return event.state != THREAD_RUNNING && event.state != THREAD_RUNNABLE;
}

thread_event BirthOf(const thread_event& event) {
  thread_event birth{.header = event.header, .state = THREAD_RUNNING};
  birth.header.time = event.start_time;
  return birth;
}

}  // namespace

void WaitFeed::Add(const thread_event& event, StackId stack) {
  if (has_ended_) return;
  if (first_pass_ == 0) first_pass_ = event.header.time;
  const uint32_t tid = event.header.tid;
  const auto [entry, is_new] = threads_.try_emplace(tid);
  Thread& thread = entry->second;
  if (!is_new) {
    Account(thread.last, event);
  } else if (event.start_time > first_pass_) {
    Account(BirthOf(event), event);
  }
  // For its waits that no sample saw.
  if (is_new) traced_.tally.NameThread(static_cast<int32_t>(tid), NameInEvent(event));
  if (event.state == THREAD_ENDED) {
    if (!is_new) Finish(thread, TimeOfEvent(event));
    threads_.erase(entry);
    return;
  }
  // A stack that there was no room for comes with a later pass.
  const bool was_pending = !is_new && thread.last.stack == STACK_LOST &&
                           event.state != THREAD_RUNNING && thread.last.state == event.state &&
                           thread.last.switches == event.switches;
  if (is_new) thread.charged_to = TimeOfEvent(event);
  if (!is_new) Leave(thread, was_pending ? thread.charged_to : TimeOfEvent(event));
  thread.last = event;
  if (event.state == THREAD_RUNNING) return;
  thread.wait = {{ThreadOfEvent(traced_.tally, event), stack}, CauseOf(event, stack)};
  if (thread.wait.cause != WaitCause::kLock || !NeedsFunctions(THREAD_SLEEPING, event.wait)) return;
  has_seen_lock_ = true;
  thread.futex = event.wait.arguments[0];
  lock_waiters_[thread.futex].insert(tid);
}

// A release wakes one waiter, but it had kept all of them waiting.
void WaitFeed::AddRelease(const release_event& event, StackId stack) {
  const auto waiters = lock_waiters_.find(event.futex);
  if (waiters == lock_waiters_.end()) return;
  const ThreadStack holder{ThreadOfEvent(traced_.tally, event), stack};
  for (const uint32_t tid : waiters->second) {
    // It has had the lock since it was sampled, and so was let in by a release that was missed.
    if (tid == event.header.tid) continue;
    Thread& thread = threads_.at(tid);
    thread.wait.holder = holder;
    // If this release lets it in, one of the next passes finds it gone.
    thread.holder_until = TimeOfEvent(event) + 4 * static_cast<int64_t>(thread.last.interval_ns);
    Charge(thread, TimeOfEvent(event));
  }
}

WaitCause WaitFeed::CauseOf(const thread_event& event, StackId stack) {
  const auto state = static_cast<thread_state>(event.state);
  const WaitCause guess = CauseOfWait(state, event.wait);
  if (IsPolling(state, event.wait)) {
    const auto [entry, is_new] = causes_.try_emplace(stack);
    if (is_new && CauseInStack(stack) == WaitCause::kLock) entry->second = WaitCause::kLock;
    return entry->second.value_or(guess);
  }
  if (!NeedsFunctions(state, event.wait)) return guess;
  const std::shared_ptr<const Interpreter> interpreter = traced_.interpreter.ForFrames();
  if (interpreter && interpreter->IsGlobalLock(event.wait.arguments[0]))
    return WaitCause::kGlobalLock;
  const auto [entry, is_new] = causes_.try_emplace(stack);
  if (is_new && interpreter) entry->second = CauseInScript(*interpreter, stack);
  if (is_new && !entry->second) entry->second = CauseInStack(stack);
  return entry->second.value_or(guess);
}

std::optional<WaitCause> WaitFeed::CauseInScript(const Interpreter& interpreter,
                                                 StackId stack) const {
  const StackStore& store = *traced_.stacks;
  ScriptWait wait;
  std::vector<std::string_view> functions;
  StackNode node = traced_.tally.NodeOf(stack);
  for (size_t depth = 0; depth < 3 * kFramesOfAWait && node != kEmptyStack; ++depth) {
    const Frame& frame = store.tree.frame(store.tree.FrameOf(node));
    if (frame.kind == FrameKind::kScript) {
      wait = {.function = store.code(frame.code).function.name,
              .file = store.code(frame.code).path};
      break;
    }
    std::ranges::copy(FunctionsAt(store, frame), std::back_inserter(functions));
    node = store.tree.ParentOf(node);
  }
  wait.native_functions = functions;
  return interpreter.CauseOf(wait);
}

std::optional<WaitCause> WaitFeed::CauseInStack(StackId stack) const {
  const StackStore& store = *traced_.stacks;
  std::optional<WaitCause> innermost;
  StackNode node = traced_.tally.NodeOf(stack);
  for (size_t depth = 0; depth < kFramesOfAWait && node != kEmptyStack; ++depth) {
    const std::optional<WaitCause> cause =
        CauseInFunctions(FunctionsAt(store, store.tree.frame(store.tree.FrameOf(node))), depth);
    if (cause == WaitCause::kLock) return cause;
    if (!innermost) innermost = cause;
    node = store.tree.ParentOf(node);
  }
  return innermost;
}

void WaitFeed::Account(const thread_event& from, const thread_event& to) {
  ThreadTimes gain{.running = static_cast<int64_t>(to.running_ns - from.running_ns),
                   .runnable = static_cast<int64_t>(to.runnable_ns - from.runnable_ns)};
  const bool has_blocked = IsBlocked(from) || to.voluntary_switches != from.voluntary_switches;
  (has_blocked ? gain.blocked : gain.stolen) =
      TimeOfEvent(to) - TimeOfEvent(from) - gain.running - gain.runnable;
  traced_.tally.AddThreadTimes(static_cast<int32_t>(to.header.tid), gain);
}

void WaitFeed::Extrapolate(Thread& thread, int64_t time) {
  if (time <= TimeOfEvent(thread.last)) return;
  thread_event now = thread.last;
  now.header.time = time;
  if (now.state == THREAD_RUNNING) now.running_ns += time - TimeOfEvent(thread.last);
  if (now.state == THREAD_RUNNABLE) now.runnable_ns += time - TimeOfEvent(thread.last);
  Account(thread.last, now);
  thread.last = now;
}

void WaitFeed::Charge(Thread& thread, int64_t until) {
  if (until <= thread.charged_to) return;
  if (until > thread.holder_until.value_or(until)) thread.wait.holder = {};
  const auto time = static_cast<uint64_t>(until - std::exchange(thread.charged_to, until));
  if (thread.last.state != THREAD_RUNNING) traced_.tally.AddWait(thread.wait, {1, time});
}

void WaitFeed::Leave(Thread& thread, int64_t time) {
  Charge(thread, time);
  thread.holder_until.reset();
  const auto waiters = lock_waiters_.find(std::exchange(thread.futex, 0));
  if (waiters == lock_waiters_.end()) return;
  waiters->second.erase(thread.last.header.tid);
  if (waiters->second.empty()) lock_waiters_.erase(waiters);
}

// A sample stands for the whole time until the next pass. That makes up for the time before a
// thread's first sample, and for the threads that end without one.
void WaitFeed::Finish(Thread& thread, int64_t time) {
  const auto interval = std::max<int64_t>(1, static_cast<int64_t>(thread.last.interval_ns));
  const int64_t since = TimeOfEvent(thread.last);
  Leave(thread, since + (std::max<int64_t>(0, time - since) / interval + 1) * interval);
}

void WaitFeed::Settle(int64_t time) {
  absl::flat_hash_map<uint32_t, ThreadStack> places;
  for (const auto& [tid, thread] : threads_) {
    if (!lock_waiters_.empty() && thread.last.state != THREAD_RUNNING) {
      places[thread.last.own_tid] = thread.wait.waiter;
    }
  }
  for (auto& [tid, thread] : threads_) {
    Extrapolate(thread, time);
    if (thread.futex == 0 || thread.holder_until) {
      Charge(thread, time);
      continue;
    }
    // No release has come, and in a deadlock none will. A mutex knows its owner.
    const auto owner = places.find(thread.last.wait.lock_owner);
    if (WaitsForGlibcMutex(thread.last.wait) && owner != places.end())
      thread.wait.holder = owner->second;
    Charge(thread, time);
    thread.wait.holder = {};
  }
}

void WaitFeed::End(int64_t time) {
  for (auto& [tid, thread] : threads_) {
    Finish(thread, time);
    Extrapolate(thread, time);
  }
  threads_.clear();
  has_ended_ = true;
}

}  // namespace profd
