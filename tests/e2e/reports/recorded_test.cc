#include <doctest/doctest.h>

#include "tests/support/daemon.h"

namespace profd::test {

TEST_CASE("the views of a real recording") {
  TestDaemon daemon;
  const Recorded run = daemon.Run({}, {Program("store"), "3000"});
  const auto check_shows = [&](const Args& view, const std::string& part) {
    const std::string text = run.Report(view);
    CHECK_MESSAGE(Contains(text, part), part, " is not in:\n", text);
  };
  check_shows({}, "called by Churn 100%, Leak <1% (--alloc-fn xmalloc)");
  check_shows({"--leaks"}, "Not freed: 1,000 bytes in 10 blocks");
  check_shows({"--source", "Churn"}, "free(xmalloc(16));");
  check_shows({"--timeline"}, "3,000 frees");
  CHECK(run.Json("alloc_objects", {"--alloc-fn", "xmalloc"}).Self("Churn") == 3000);
  CHECK(run.Json("alloc_objects", {"--sizes"}).Self("9-16") == 3000);

  const std::string massif = daemon.dir().File("massif.out");
  run.Report({"-o", massif});
  CHECK(Contains(RunOk({"ms_print", massif}).out, "Leak (store.c:"));

  const Recorded doubled = daemon.Run({}, {Program("store"), "6000"});
  const Args gate{"--alloc-objects", "--alloc-fn", "xmalloc", "--fail-above", "50"};
  CHECK(daemon.Profctl(Concat({"diff", run.source, run.source}, gate)).status == 0);
  const Outcome failed = daemon.Profctl(Concat({"diff", run.source, doubled.source}, gate));
  CHECK(failed.status == 1);
  CHECK(Contains(failed.err, "look first at Churn"));
}

}  // namespace profd::test
