// These use the system's Python, whichever the rest of the suite tests.

#include "tests/e2e/python/python.h"

namespace profd::test {
namespace {

TEST_SUITE_BEGIN("long");

TEST_CASE_FIXTURE(TestDaemon, "an embedded libpython is read too") {
  const Recorded run = Run({"--freq=0"}, Script("shapes", {Program("embedder")}));
  CheckShapes(run);
  CHECK(run.Json("alloc_objects").Inclusive("RunHostedScript") > 0);
  CheckShares(AttachAndRun({"--freq=999", "--heap=off"}, Script("spin", {Program("embedder")})));
}

TEST_CASE_FIXTURE(TestDaemon, "and one that is loaded, unloaded and loaded again") {
  const Recorded run =
      Run({"--freq=0", "--python-objects"}, Script("objects", {Program("plugin_host")}));
  CHECK(run.Json("alloc_objects").Self("make_objects") >= 200'000);
}

TEST_CASE_FIXTURE(TestDaemon, "so is a script in namespaces of its own") {
  const Args contained{"unshare", "--pid", "--fork", "--mount-proc", Python()};
  CheckShapes(Run({"--freq=0"}, Script("shapes", contained)));
  CheckShares(Run({"--freq=999", "--heap=off"}, Script("spin", contained)));
}

TEST_CASE_FIXTURE(TestDaemon, "an unknown version has native frames and a warning") {
  const JsonReport samples = Run({"--freq=999"}, {Program("future")}).Json("samples");
  CHECK(samples.Self("PyEval_EvalCode") > 0);
  CHECK(samples.Warns("future runs Python 3.99, so it has only native frames"));
  CHECK_FALSE(samples.Warns("uprobes are used"));
}

TEST_SUITE_END();

}  // namespace
}  // namespace profd::test
