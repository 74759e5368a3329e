#include "tests/e2e/fleet/version1.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "fleet/http.h"
#include "tests/support/hex.h"

namespace profd::test {

void ReplayVersion1(const TestCluster& cluster, const std::string& step) {
  std::istringstream lines(ReadFile(SourcePath("tests/e2e/fleet/version1/" + step + ".jsonl")));
  for (std::string line; std::getline(lines, line);) {
    CAPTURE(line);
    const auto sent = nlohmann::json::parse(line);
    const std::string body = sent.value("body", FromHex(sent.value("body_hex", "")));
    const HttpResponse response = HttpClient({cluster.Url(sent.at("shard"))})
                                      .Post({.path = "/",
                                             .parameters = sent.at("parameters"),
                                             .headers = sent.at("headers"),
                                             .body = body});
    REQUIRE_MESSAGE(response.status == 200, response.body);
    // Which frames and stacks the server has already depends on the earlier uploads.
    if (Contains(line, "toUInt16(seen)")) continue;
    std::string answer = FromHex(sent.at("answer_hex").get<std::string>());
    // Uploads and reports were recorded on the cluster. A single server gives an empty name.
    if (Contains(line, "SELECT version, cluster") &&
        cluster.Count("count() FROM system.tables WHERE name = 'samples_local'") == 0) {
      answer = absl::StrReplaceAll(answer, {{"\4pair", std::string(1, '\0')}});
    }
    // Only the query for stacks leaves the order of its rows open.
    CHECK((Contains(line, "SELECT id, frames") ? std::ranges::is_permutation(response.body, answer)
                                               : response.body == answer));
  }
}

std::string Version1Profile(const std::string& host) {
  return SourcePath("tests/e2e/fleet/version1/" + host + ".pb.gz");
}

}  // namespace profd::test
