#include "daemon/recording/client_tie.h"

#include <poll.h>

#include <algorithm>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/base/log.h"

namespace profd {

Answer ClientTie::Serve(const Request& request) {
  if (request.command != Command::kAttach) return profiler_.Serve(request, peer_);
  if (request.duration_ns && !request.detach_on_hangup) {
    throw Error(R"("duration_ns" needs "detach_on_hangup", and the connection kept open)");
  }
  if (request.detach_on_hangup && holds_recording()) {
    throw Error("this connection already holds " + held_ + "; open another");
  }
  const bool may_cancel = request.cancel_on_hangup || request.detach_on_hangup;
  Answer answer = profiler_.Serve(request, peer_, [&] { return may_cancel && HasHungUp(); });
  const std::string& id = answer.reply.recordings.front().id;
  if (may_cancel) cancellable_ = id;
  if (request.detach_on_hangup) {
    held_ = id;
    held_since_ = Now();
    duration_ns_ = request.duration_ns;
  }
  return answer;
}

void ClientTie::AwaitInput() {
  while (holds_recording()) {
    int64_t wait_ms = INT32_MAX;
    if (duration_ns_) {
      const int64_t left = *duration_ns_ - (Now() - held_since_);
      if (left <= 0) return Detach();
      wait_ms = std::min(wait_ms, left / kMillisecond + 1);
    }
    pollfd input{.fd = socket_, .events = POLLIN};
    if (poll(&input, 1, static_cast<int>(wait_ms)) > 0) return;
  }
}

void ClientTie::OnReplyLost() {
  if (cancellable_.empty()) return;
  if (held_ == cancellable_) held_.clear();
  profiler_.Discard(std::exchange(cancellable_, {}));
}

// A client that has only shut down its sending side still waits for the reply.
bool ClientTie::HasHungUp() const {
  pollfd state{.fd = socket_};
  return poll(&state, 1, 0) > 0;
}

void ClientTie::Detach() {
  if (!holds_recording()) return;
  try {
    profiler_.Serve({.command = Command::kDetach, .recording = std::exchange(held_, {})}, peer_);
  } catch (const std::exception& error) {
    // It may have ended by itself, and been evicted since.
    LogDebug(error.what());
  }
}

}  // namespace profd
