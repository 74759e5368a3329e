#include "common/protocol.h"

#include <doctest/doctest.h>

#include <random>

#include "common/error.h"

namespace profd {
namespace {

Request FullRequest() {
  return {.command = Command::kAttach,
          .pids = {1, 22},
          .scope = {Scope::Kind::kName, "^re\"dis\n"},
          .options = {.freq = 7,
                      .heap = HeapMode::kCount,
                      .max_overhead = 2.5,
                      .count_calls = {"f*"},
                      .timeline = {.time_unit = TimeUnit::kBytes, .stacks = true}},
          .launched = true};
}

TEST_CASE("a request is one line, and reads back") {
  const std::string line = Encode(FullRequest());
  CHECK(line.find('\n') == line.size() - 1);
  const Request read = DecodeRequest(line);
  CHECK(read.scope.value == FullRequest().scope.value);
  CHECK(read.options.timeline.time_unit == TimeUnit::kBytes);
  CHECK(Encode(read) == line);
}

TEST_CASE("bytes that are no text still make a valid reply") {
  const Reply read = DecodeReply(Encode(Reply{.recordings = {{.command = "a\xff"}}}));
  CHECK(read.recordings.at(0).command == "a\uFFFD");
}

TEST_CASE("a mistake names its field") {
  CHECK_THROWS_WITH(DecodeRequest(R"({"version":1})"), doctest::Contains("command"));
  CHECK_THROWS_WITH(DecodeRequest(R"({"version":1,"command":"list","options":{"heap":"all"}})"),
                    doctest::Contains(R"("heap" must be one of)"));
  CHECK_THROWS_WITH(DecodeRequest(R"({"version":1,"command":"list","pids":[4294967297]})"),
                    doctest::Contains("pids"));
}

TEST_CASE("a mutated request is read or refused, and nothing else") {
  const std::string original = Encode(FullRequest());
  const std::vector<std::string> pieces = {"null", "-1",  "1e999", "[",    "{",  "\"", "\\u0000",
                                           "\xff", "1.5", "true",  "[[]]", "{}", ",",  ":"};
  std::mt19937 random(1);
  int accepted = 0;
  int refused = 0;
  for (int round = 0; round < 3000; round++) {
    std::string line = original;
    // Most mutations begin at a value, where they have a chance of being well formed.
    const size_t at = std::min(line.find(':', random() % line.size()), line.size() - 1) + 1;
    const size_t length = random() % 2 == 0 ? random() % 8 : line.find_first_of(",}", at) - at;
    line.replace(at, length, pieces[random() % pieces.size()]);
    try {
      Validate(DecodeRequest(line).options);
      accepted++;
    } catch (const Error&) {
      refused++;
    }
  }
  CHECK(accepted > 0);
  CHECK(refused > 0);
}

}  // namespace
}  // namespace profd
