#include "profile/formats/tree_encoding.h"

#include <doctest/doctest.h>

#include "common/error.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/limits.h"
#include "tests/support/files.h"
#include "tests/unit/profile/dump.h"
#include "tests/unit/profile/sketch.h"

namespace profd::test {
namespace {

// A sample at every depth of one recursion.
Profile RecursionOfDepth(size_t depth) {
  Sketch sketch;
  ProfileBuilder& builder = sketch.builder();
  const LocationId frame = builder.AddNamedFrame("recurse");
  const MetricId calls = builder.AddMetric("calls", Accuracy::kExact);
  for (NodeId node = kRootNode; depth > 0; --depth) {
    node = builder.AddNode(node, frame);
    builder.AddValue(calls, builder.AddSampleAt(0, node), 1);
  }
  return sketch.Finish();
}

void CheckTreeRefused(const char* why, void (*spoil)(Profile&)) {
  Profile profile = FullProfile();
  spoil(profile);
  CHECK_THROWS_WITH(ReadTree(WriteTree(profile)), doctest::Contains(why));
}

}  // namespace

TEST_CASE("the tree encoding reads back whole, and saves as the same pprof") {
  std::vector<Profile> profiles{Profile{}, FullProfile(), LiveProfile(),
                                ProfileOf("delta", {{"a", -5}, {"", 3}})};
  for (uint32_t seed = 0; seed < 20; ++seed) profiles.push_back(RandomProfile(seed));
  for (const Profile& profile : profiles) {
    const Profile read = ReadTree(WriteTree(profile));
    CHECK(Dump::Of(read) == Dump::Of(profile));
    CHECK(Gunzip(WritePprof(read)) == Gunzip(WritePprof(profile)));
  }
}

TEST_CASE("a reply may hold the tree encoding or pprof, and a newer encoding is refused") {
  for (const std::string& bytes : {ReadFile(SourcePath("tests/unit/profile/version1.tree")),
                                   ReadFile(SourcePath("tests/unit/profile/version1.pb.gz"))}) {
    CHECK(Dump::Of(ReadTreeOrPprof(bytes)) == Dump::Of(FullProfile()));
  }
  CHECK_THROWS_WITH(ReadTreeOrPprof(std::string(kTreeMagic) + "\x02"),
                    doctest::Contains("version 2"));
}

TEST_CASE("the tree encoding grows with the nodes, whatever their depth") {
  constexpr size_t kDepth = 10'000;
  CHECK(WriteTree(RecursionOfDepth(kDepth)).size() < 6 * kDepth);
}

TEST_CASE("a tree encoding that is cut short or runs on is refused") {
  const std::string whole = WriteTree(FullProfile());
  for (size_t size = 0; size < whole.size(); ++size) {
    CHECK_THROWS_WITH(ReadTree(whole.substr(0, size)), doctest::Contains("cut short"));
  }
  CHECK_THROWS_WITH(ReadTree(whole + "x"), doctest::Contains("after the end"));
  // Version 1 and 2^35 objects, for which no memory must be taken.
  CHECK_THROWS_WITH(ReadTree(std::string(kTreeMagic) + "\x01\x80\x80\x80\x80\x80\x01"),
                    doctest::Contains("cut short"));
}

TEST_CASE("the tree reader checks every ID and limit") {
  CheckTreeRefused("function's object", [](Profile& p) { p.functions[0].object = 99; });
  CheckTreeRefused("function's file", [](Profile& p) { p.functions[0].file = 99; });
  CheckTreeRefused("line's function", [](Profile& p) { p.locations[0].lines[0].function = 99; });
  CheckTreeRefused("line's file", [](Profile& p) { p.locations[0].lines[0].file = 99; });
  CheckTreeRefused("has no function", [](Profile& p) { p.locations[0].lines.clear(); });
  CheckTreeRefused("node's parent", [](Profile& p) { p.nodes[2].parent = 2; });
  CheckTreeRefused("node's location", [](Profile& p) { p.nodes[2].location = 99; });
  CheckTreeRefused("node appears twice", [](Profile& p) { p.nodes.push_back(p.nodes[2]); });
  CheckTreeRefused("sample's node", [](Profile& p) { p.samples[0].node = 99; });
  CheckTreeRefused("sample's thread", [](Profile& p) { p.samples[0].thread = 99; });
  CheckTreeRefused("size's sample", [](Profile& p) { p.sizes[0].sample = 99; });
  CheckTreeRefused("metric appears twice", [](Profile& p) { p.metrics.push_back(p.metrics[0]); });
  CheckTreeRefused("count of metrics", [](Profile& p) { p.metrics.resize(kMaxMetrics + 1); });
  CheckTreeRefused("2^61", [](Profile& p) { p.metrics[0].values[0] = kMaxTotal; });
  CHECK(ReadTree(WriteTree(RecursionOfDepth(kMaxStackDepth))).samples.size() == kMaxStackDepth);
  CHECK_THROWS_WITH(ReadTree(WriteTree(RecursionOfDepth(kMaxStackDepth + 1))),
                    doctest::Contains("depth of a stack"));
}

}  // namespace profd::test
