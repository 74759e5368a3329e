#include <doctest/doctest.h>

#include "profile/waits.h"
#include "tests/unit/profile/sketch.h"

namespace profd::test {

TEST_CASE("an unknown holder is not shown as its waiter's process") {
  Sketch sketch;
  const SampleId waiter = sketch.Add("main;[wait: lock]", {{"wait", 5}});
  sketch.OnThread({});
  const SampleId holder = sketch.Add("[truncated];[unknown]", {{"blocking", 5}});
  Profile profile = sketch.Finish();
  profile.lock_waits = {{waiter, holder, 5}};
  const RowIndex threads(profile, {RowKind::kThread});
  CHECK(threads.names()[SumLockHolders(threads).begin()->second.at(0).row].name == "[unknown]");
  CHECK(SumLockHolders(RowIndex(profile, {RowKind::kProcess})).empty());
}

}  // namespace profd::test
