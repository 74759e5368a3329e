#include <doctest/doctest.h>

#include "daemon/base/memory_map.h"
#include "tests/support/child.h"
#include "tests/unit/stacks/rig.h"

namespace profd::test {

TEST_CASE("without BPF, a scan after an exec adds nothing to the earlier program") {
  Child shell({"sh", "-c", "echo first; read -r line; exec sh -c 'echo second; read -r line'"});
  shell.AwaitLine("first");
  StackRig rig;
  rig.settings.has_bpf = false;
  rig.maps.targets =
      BpfMap<target_key, target>(std::make_shared<MemoryMap>(sizeof(target_key), sizeof(target)));
  TracedProcess& traced = rig.AddProcess(shell.pid()).traced;
  REQUIRE(rig.maps.targets.Set(rig.settings.KeyOf(shell.pid()), {.serial = traced.id}));
  traced.Rescan();
  const size_t mappings = traced.space.History().size();
  CHECK(mappings > 0);
  shell.Write("\n");
  shell.AwaitLine("second");
  traced.Rescan();
  CHECK(traced.space.History().size() == mappings);
}

}  // namespace profd::test
