#pragma once

// The programs of the release with version 1 of the schema (7cf9dda), as ClickHouse sees them. Each
// .jsonl file in version1/ has the HTTP requests of one step, and the answers that they got:
//
//   init_single, init_cluster     profctl fleet init, for one server and for the cluster "pair"
//   upload_first, upload_second   a daemon ships first.pb.gz (host=first) or second.pb.gz
//   report_first                  profctl report --fleet URL --where host=first --sizes
//
// They were recorded from those programs through a proxy, and must never change.

#include <string>

#include "tests/e2e/fleet/rig.h"

namespace profd::test {

// Sends the step's requests again, and checks that they get the same answers.
void ReplayVersion1(const TestCluster& cluster, const std::string& step);

// The profile that upload_HOST sends.
std::string Version1Profile(const std::string& host);

}  // namespace profd::test
