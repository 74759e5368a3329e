#include <doctest/doctest.h>

#include "profile/call_tree.h"
#include "tests/unit/profile/sketch.h"

namespace profd::test {

TEST_CASE("the builder adds up equal stacks") {
  Sketch sketch;
  const SampleId first = sketch.Add("main;a", {{"cpu", 1}});
  sketch.Add("main;b", {{"calls", 5}});
  CHECK(sketch.Add("main;a", {{"cpu", 2}}) == first);
  const Profile profile = sketch.Finish();
  CHECK(profile.nodes.size() == 4);  // The root, main, a and b.
  CHECK(profile.metrics[0].values == std::vector<int64_t>{3, 0});
  CHECK(profile.metrics[1].values == std::vector<int64_t>{0, 5});
}

TEST_CASE("a recursive function counts once, and overloads apart") {
  const Profile profile =
      ProfileOf("cpu", {{"main;f(int);g;f(int);f(float)", 5}, {"main;f(int)", 2}});
  CHECK(CostsOf(profile, "cpu", RowKind::kFunction, &Cost::inclusive) ==
        Values{{"main", 7}, {"f(int)", 7}, {"g", 5}, {"f(float)", 5}});
}

TEST_CASE("each kind of row") {
  const Profile profile = ProfileOf("cpu", {{"main@@m.c@1;A::f()@@a.cc@7|A::g()@@a.h@2", 1},
                                            {"main@@m.c@1;A::f()@@a.cc@8", 2},
                                            {"main@@m.c@2;deflate@/lib/libz.so", 4}});
  CHECK(CostsOf(profile, "cpu") == Values{{"A::g()", 1}, {"A::f()", 2}, {"deflate", 4}});
  CHECK(CostsOf(profile, "cpu", RowKind::kObject) == Values{{"/bin/app", 3}, {"/lib/libz.so", 4}});
  CHECK(CostsOf(profile, "cpu", RowKind::kFile) ==
        Values{{"a.h", 1}, {"a.cc", 2}, {"[no source: libz.so]", 4}});
  CHECK(CostsOf(profile, "cpu", RowKind::kLine) ==
        Values{{"a.h:2", 1}, {"a.cc:8", 2}, {"deflate:?", 4}});
  CHECK(CostsOf(profile, "cpu", RowKind::kClass) == Values{{"A", 3}, {"[no class]", 4}});
  CHECK(CostsOf(profile, "cpu", RowKind::kProcess) == Values{{"app (100)", 7}});
  CHECK(CostsOf(FullProfile(), "alloc_objects", RowKind::kThread) == Values{{"worker (101)", 102}});
}

TEST_CASE("rows and trees add up to the total, whatever the profile") {
  for (uint32_t seed = 0; seed < 10; ++seed) {
    const Profile profile = RandomProfile(seed);
    const Metric& metric = ChooseMetric(profile, "cpu");
    for (int kind = 0; kind <= static_cast<int>(RowKind::kLabel); ++kind) {
      const RowIndex index(profile, {static_cast<RowKind>(kind)});
      int64_t rows = 0;
      int64_t nodes = 0;
      int64_t largest = 0;
      for (const Cost& cost : SumRows(index, metric)) {
        rows += cost.self;
        largest = std::max(largest, cost.inclusive);
      }
      const auto is_last = [](RowId /*row*/, size_t depth) { return depth == 4; };
      for (const CallNode& node : BuildCallTree(index, metric, is_last)) nodes += node.cost.self;
      CHECK(rows == Total(metric));
      CHECK(nodes == Total(metric));
      CHECK(largest <= Total(metric));
    }
  }
}

TEST_CASE("a missing metric is explained") {
  CHECK_THROWS_WITH(ChooseMetric(FullProfile(), "temp_objects"),
                    doctest::Contains("(the ring overflowed): record with --heap exact"));
  CHECK_THROWS_WITH(ChooseMetric(Profile{}, ""), doctest::Contains("no measurements"));
}

}  // namespace profd::test
