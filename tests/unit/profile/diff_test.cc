#include "profile/diff.h"

#include <doctest/doctest.h>

#include "tests/unit/profile/sketch.h"

namespace profd::test {
namespace {

// Twenty functions, sampled at random; function 7 does `factor` times its usual work.
Profile SampledRun(std::mt19937& random, double factor) {
  Sketch sketch;
  for (int i = 1; i <= 20; ++i) {
    const int64_t samples =
        std::poisson_distribution<int64_t>(20.0 * i * (i == 7 ? factor : 1))(random);
    sketch.Add("main;f" + std::to_string(i), {{"samples", samples}, {"cpu", samples * 1'001'001}});
  }
  return sketch.Finish();
}

}  // namespace

TEST_CASE("the same work is rarely significant, and doubled work is the top row") {
  std::mt19937 random(1);
  int alarms = 0;
  for (int round = 0; round < 50; ++round) {
    const Profile before = SampledRun(random, 1);
    for (const DiffRow& row : DiffProfiles(before, SampledRun(random, 1), {}, "").rows) {
      alarms += row.self.significant() ? 1 : 0;
    }
    const Diff doubled = DiffProfiles(before, SampledRun(random, 2), {}, "");
    CHECK(doubled.rows[0].name == "f7");
    CHECK(doubled.rows[0].self.significant());
  }
  CHECK(alarms == 0);
}

TEST_CASE("exact metrics have no noise, and rows match across rebuilds") {
  const Profile before = ProfileOf("alloc_objects", {{"f@/old/libx.so", 1000}, {"gone", 3}});
  const Profile after = ProfileOf("alloc_objects", {{"f@/new/libx.so", 1001}});
  const Diff diff = DiffProfiles(before, after, {}, "");
  REQUIRE(diff.rows.size() == 2);
  CHECK(diff.rows[0].self.delta() == -3);
  CHECK(diff.rows[1].self.delta() == 1);
  CHECK(diff.rows[1].self.significant());
  CHECK(DiffProfiles(before, after, {RowKind::kObject}, "").rows[1].name == "libx.so");
  CHECK_THROWS_WITH(DiffProfiles(before, ProfileOf("cpu", {{"f", 1}}), {}, ""),
                    doctest::Contains("no metric in common"));
}

TEST_CASE("a lone count is no sampling period") {
  const auto folded = [](int64_t count) { return ProfileOf("samples", {{"main;hot", count}}); };
  CHECK(DiffProfiles(folded(20'011), folded(60'107), {}, "").total.significant());
}

TEST_CASE("values without a unit are compared with a recording only when asked") {
  std::mt19937 random(1);
  const Profile folded = ProfileOf("samples", {{"main;f1", 5'000'000'000}});
  CHECK_THROWS_WITH(DiffProfiles(folded, SampledRun(random, 1), {}, ""),
                    doctest::Contains("names no unit"));
  CHECK(DiffProfiles(folded, SampledRun(random, 1), {}, "samples").metric == "samples");
}

TEST_CASE("a sampled heap's noise follows the samples, not the bytes") {
  const auto sampled = [](int64_t mebibytes) {
    Profile profile = ProfileOf("alloc_space", {{"f", mebibytes << 20}});
    profile.metrics[0].accuracy = Accuracy::kSampled;
    profile.provenance.sample_bytes = 1 << 19;
    return profile;
  };
  CHECK_FALSE(DiffProfiles(sampled(4), sampled(6), {}, "").total.significant());
  CHECK(DiffProfiles(sampled(400), sampled(600), {}, "").total.significant());
}

}  // namespace profd::test
