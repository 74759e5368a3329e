#include "daemon/base/job_pool.h"

#include <doctest/doctest.h>

#include <atomic>
#include <future>
#include <vector>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/base/event_loop.h"

namespace profd::test {
namespace {

TEST_CASE("jobs that wait hold up no later job") {
  std::promise<void> gate;
  const std::shared_future<void> opened = gate.get_future();
  std::atomic<int> done = 0;
  JobPool jobs("test", 8);
  for (int i = 0; i < 7; ++i) jobs.Post([&, opened] { opened.wait(), ++done; });
  jobs.Post([&] { gate.set_value(); });
  jobs.AwaitIdle();
  CHECK(done == 7);
}

TEST_CASE("a pool of one thread runs its jobs in order, and finishes them before it goes") {
  std::vector<int> order;
  {
    JobPool jobs("test", 1);
    jobs.Post([&] { order.push_back(1); });
    jobs.Post([] { throw Error("a failed job, which the test expects"); });
    jobs.Post([&] {
      jobs.Post([&] { order.push_back(3); });
      order.push_back(2);
    });
  }
  CHECK(order == std::vector{1, 2, 3});
}

TEST_CASE("a call on the loop gives its result, or its error") {
  EventLoop loop(-1, [] { return 100 * kSecond; });
  CHECK(loop.Call([] { return gettid(); }) != gettid());
  CHECK_THROWS_WITH(loop.Call([] { throw Error("refused"); }), "refused");
}

}  // namespace
}  // namespace profd::test
