#include <doctest/doctest.h>

#include "daemon/base/cgroups.h"

namespace profd {
namespace {

TEST_CASE("a cgroup's path gives its unit and its container") {
  const std::string id(64, 'a');
  CHECK(LabelsOfCgroupPath("/") == Labels{{"cgroup", "/"}});
  CHECK(LabelsOfCgroupPath("/system.slice/api.service/workers").at("unit") == "api.service");
  CHECK(LabelsOfCgroupPath("/user.slice/user@1.service/app.slice/x.scope").at("unit") == "x.scope");
  for (const std::string& path : {"/docker/" + id, "/system.slice/docker-" + id + ".scope",
                                  "/kubepods.slice/pod1.slice/cri-containerd-" + id + ".scope",
                                  "/machine.slice/libpod-" + id + ".scope/container"}) {
    CHECK(LabelsOfCgroupPath(path).at("container") == id);
  }
  CHECK_FALSE(LabelsOfCgroupPath("/docker/" + id + "a").contains("container"));
}

}  // namespace
}  // namespace profd
