#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace profd {

// Lets other threads have a session's reader bring its Tally up to date. Only the reader touches
// the channel, so it needs no lock, and a busy reader cannot starve a request.
class DrainRequests {
 public:
  // Waits until the reader has drained all that was written before the call.
  void Request();

  // The reader holds one until after its last drain. Requests ring `doorbell` meanwhile, and have
  // nothing to wait for otherwise.
  class Session {
   public:
    Session(DrainRequests& requests, std::atomic<uint32_t>& doorbell);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

   private:
    DrainRequests& requests_;
  };

  // For the reader. Calls `drain` if some thread is waiting for that, and tells whether it did.
  template <typename Drain>
  bool Serve(Drain drain) {
    const uint64_t request = requested_.load();
    if (request == served_) return false;
    drain();
    MarkServed(request);
    return true;
  }

 private:
  void MarkServed(uint64_t request);

  std::mutex mutex_;  // Held to change any of these.
  std::condition_variable progress_;
  std::atomic<uint32_t>* doorbell_ = nullptr;
  std::atomic<uint64_t> requested_ = 0;
  uint64_t served_ = 0;
};

}  // namespace profd
