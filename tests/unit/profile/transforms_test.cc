#include "profile/transforms.h"

#include <doctest/doctest.h>

#include "profile/formats/folded.h"
#include "profile/groups.h"
#include "profile/limits.h"
#include "profile/merge.h"
#include "tests/unit/profile/sketch.h"

namespace profd::test {
namespace {

std::string Grouped(const std::string& stack, const std::vector<Group>& groups = {}) {
  Profile profile = ProfileOf("cpu", {{stack, 1}});
  FoldGroups(profile, groups, true);
  const std::string line = WriteFolded(profile, profile.metrics[0], {});
  return line.substr(0, line.rfind(' '));
}

}  // namespace

TEST_CASE("allocators are known by object, source path and entry point") {
  CHECK(Grouped("main;malloc@/lib/libc.so.6;libc.so.6+0x95@/lib/libc.so.6;brk@[kernel]") ==
        "main;<glibc-malloc>");
  CHECK(Grouped("main;free@/lib/ld-musl-x86_64.so.1") == "main;<musl-malloc>");
  CHECK(Grouped("main;x+0x1@/lib/libjemalloc.so.2;memset@/lib/libc.so.6") == "main;<jemalloc>");
  CHECK(Grouped("main;x+0x1@/lib/libtcmalloc_minimal.so.4") == "main;<tcmalloc>");
  CHECK(Grouped("main;mi_malloc;helper") == "main;<mimalloc>");
  CHECK(Grouped("main;_rjem_mallocx;helper") == "main;<jemalloc>");
  CHECK(Grouped("main;user|fast_path@@deps/jemalloc/src/arena.c") == "main;user;<jemalloc>");
  CHECK(Grouped("main;malloc;_int_malloc") == "main;<glibc-malloc>");
}

TEST_CASE("what only resembles an allocator keeps its row") {
  CHECK(Grouped("main;memcpy@/lib/libc.so.6") == "main;memcpy");
  CHECK(Grouped("main;free") == "main;free");
  CHECK(Grouped("main@@/home/jemalloc-test/src/main.c;je_ne_sais_quoi") == "main;je_ne_sais_quoi");
  CHECK(Grouped("main;malloc@/lib/libc.so.6;<profd>") == "main;<profd>");
}

TEST_CASE("a static executable's allocator is the one that the recording found") {
  Profile profile = ProfileOf("cpu", {{"main;calloc;app+0x10", 1}});
  profile.objects[0].allocator = Allocator::kMusl;
  FoldGroups(profile, {}, true);
  CHECK(CostsOf(profile, "cpu", RowKind::kObject) == Values{{"<musl-malloc>", 1}});
}

TEST_CASE("a user's group folds each run of its frames") {
  CHECK(Grouped("main;json_a;json_b;callback;json_c", {ParseGroup("json=^json_")}) ==
        "main;<json>;callback;<json>");
  CHECK(Grouped("main;deflate@/lib/libz.so.1", {ParseGroup("zip=libz")}) == "main;<zip>");
  CHECK_THROWS_WITH(ParseGroup("json"), doctest::Contains("NAME=REGEX"));
  CHECK_THROWS_WITH(ParseGroup("json=("), doctest::Contains("regular expression"));
}

TEST_CASE("groups never change a total, nor the inclusive cost of a root") {
  for (uint32_t seed = 0; seed < 10; ++seed) {
    const Profile plain = RandomProfile(seed);
    Profile grouped = plain;
    FoldGroups(grouped, {ParseGroup("f=^f")}, true);
    CHECK(CostsOf(grouped, "cpu", RowKind::kThread) == CostsOf(plain, "cpu", RowKind::kThread));
    CHECK(CostsOf(grouped, "cpu", RowKind::kFunction, &Cost::inclusive).at("main") ==
          CostsOf(plain, "cpu", RowKind::kFunction, &Cost::inclusive).at("main"));
  }
}

TEST_CASE("refiltering moves allocations and leaves CPU time where it was") {
  Sketch sketch;
  sketch.Add("main;user|wrap", {{"cpu", 7}, {"alloc_objects", 3}});
  sketch.Add("main;noise;wrap", {{"cpu", 1}, {"alloc_objects", 5}});
  Profile profile = sketch.Finish();
  RefilterAllocations(profile, {{"wrap"}, {"noise"}}, {});
  CHECK(CostsOf(profile, "alloc_objects") == Values{{"user", 3}});
  CHECK(CostsOf(profile, "cpu") == Values{{"wrap", 8}});
}

TEST_CASE("--alloc-in charges the first caller outside the library") {
  Profile profile =
      ProfileOf("alloc_objects", {{"main;load;open@/lib/libz.so.1;init@/lib/libz.so.1", 1},
                                  {"main;load;open@/lib/libz.so.1;strdup@/lib/libc.so.6", 2},
                                  {"main;open@/lib/libz.so.1;callback", 4},
                                  {"main;strdup@/lib/libc.so.6", 8}});
  CHECK_THROWS_WITH(RefilterAllocations(profile, {}, {"libq"}),
                    doctest::Contains("no object libq"));
  RefilterAllocations(profile, {}, {"libz"});
  CHECK(CostsOf(profile, "alloc_objects") == Values{{"load", 3}, {"callback", 4}, {"strdup", 8}});
}

TEST_CASE("merging adds up, and marks a metric that only some have") {
  const Profile sum =
      MergeProfiles({ProfileOf("cpu", {{"other;parse", 5}}), FullProfile(), FullProfile()});
  CHECK(CostsOf(sum, "cpu") == Values{{"parse", 20'000'005}, {"peek", 60'000'000}});
  CHECK(FindMetric(sum, "cpu")->accuracy == Accuracy::kSampled);
  CHECK(FindMetric(sum, "alloc_objects")->accuracy == Accuracy::kPartial);
  CHECK(FindMetric(sum, "alloc_objects")->values[sum.sizes[0].sample] == 200);
  CHECK(
      FindMetric(sum, "alloc_objects")->values[sum.timelines[1].snapshots[1].holdings[0].sample] ==
      200);
}

TEST_CASE("merging refuses other units and overflow") {
  const Profile huge = ProfileOf("cpu", {{"main", kMaxTotal}});
  CHECK_THROWS_WITH(MergeProfiles({huge, huge}), doctest::Contains("limit"));
  Profile seconds = ProfileOf("cpu", {{"main", 1}});
  seconds.metrics[0].unit = "seconds";
  CHECK_THROWS_WITH(MergeProfiles({FullProfile(), seconds}), doctest::Contains("in seconds"));
}

}  // namespace profd::test
