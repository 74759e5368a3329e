// Decisions rest on warnings' codes and on typed provenance, also for what the first release
// stored.

#include "profile/warning_codes.h"

#include <doctest/doctest.h>

#include <set>

#include "client/report/report.h"
#include "fleet/selection.h"
#include "profile/diff.h"
#include "profile/formats/pprof.h"
#include "profile/formats/uncoded_warnings.h"
#include "profile/merge.h"
#include "tests/support/files.h"
#include "tests/unit/profile/sketch.h"

namespace profd::test {
namespace {

// From each line of a file that has this start, the text between the first two `quote`s.
std::set<std::string> QuotedInLines(const std::string& file, const std::string& start, char quote) {
  std::set<std::string> found;
  for (const std::string& line : Split(ReadFile(SourcePath(file)), '\n')) {
    if (line.starts_with(start)) found.insert(Split(line, quote).at(1));
  }
  return found;
}

Profile HeapProfileIn(UsedHeapMode mode, int64_t allocations) {
  Profile profile = ProfileOf("alloc_objects", {{"main;grow", allocations}});
  profile.provenance.heap_modes = {mode};
  return profile;
}

TEST_CASE("the docs list every warning code, and no other") {
  const auto codes = QuotedInLines("profile/warning_codes.h", "inline constexpr WarningCode", '"');
  const auto documented = QuotedInLines("docs/warnings.md", "| `", '`');
  CHECK(codes.contains("stacks_lost"));
  for (const std::string& code : codes) CHECK_MESSAGE(documented.contains(code), code);
  for (const std::string& code : documented) CHECK_MESSAGE(codes.contains(code), code);
}

TEST_CASE("JSON has a code for each warning, in reports and in diffs") {
  Profile profile = ProfileOf("cpu", {{"main", 5}});
  profile.warnings = {{warning_code::kStacksLost, "one"},
                      {warning_code::kCallsMissed, "of another metric", {"calls"}},
                      {WarningCode("from_a_later_version"), "two", {"cpu"}}};
  profile = ReadPprof(WritePprof(profile));
  const ViewOptions json{.format = Format::kJson};
  CHECK(Contains(
      RenderReport(profile, json, {}),
      R"("warnings":["one","two"],"warning_codes":["stacks_lost","from_a_later_version"])"));
  Profile later = ProfileOf("cpu", {{"main", 6}});
  CHECK(Contains(RenderReport(later, json, {}), R"("warnings":[],"warning_codes":[])"));
  later.warnings = {{warning_code::kNamesMissing, "three"}};
  CHECK(Contains(RenderDiff(profile, later, json, {}).text,
                 R"("warnings":["old: one","old: two","new: three"],)"
                 R"("warning_codes":["stacks_lost","from_a_later_version","names_missing"])"));
}

TEST_CASE("a profile that the first release saved gets codes and a typed heap mode") {
  const Profile profile =
      ReadPprof(ReadFile(SourcePath("tests/e2e/reports/released/pipeline.profd")));
  REQUIRE(profile.warnings.size() == 1);
  CHECK(profile.warnings[0].code == "allocations_missed");
  CHECK(profile.provenance.heap_modes.contains(UsedHeapMode::kExact));
  CHECK(profile.provenance.heap_sources.contains(UsedHeapSource::kUprobes));
}

TEST_CASE("the first release's texts get their codes, whatever names they quote") {
  const std::map<std::string, std::string> texts = {
      {"12 samples are counted under [unknown]: there was no room for their stacks", "stacks_lost"},
      {"3 heap events were lost to a full ring; calls and bytes are right, but what is in use is "
       "not",
       "heap_events_lost"},
      {"only 2 of the 3 merged profiles have calls", "merge_lacks_metric"},
      {"the peak is the sum of the merged profiles' peaks", "merge_sums_peaks"},
      {"no names for /merged profiles have/a.out: it is damaged", "names_missing"},
      {"no names for /x is a 32-bit program: it is damaged", "names_missing"},
      {"some allocations were missed: the process calls xallocx, which profd cannot count",
       "allocator_function_unknown"},
      {"old is a 32-bit program: its samples have no function names or callers", "program_32_bit"},
      {"\xff\xfe could not be read, so it got no probes", "code_not_probed"},
      {"", "unknown"},
      {"something new", "unknown"}};
  for (const auto& entry : texts) {
    CHECK_MESSAGE(CodeOfStoredText(entry.first).name() == entry.second, entry.first);
  }
}

TEST_CASE("a warning about the merge outlasts commoner ones by its code, not by its words") {
  Profile sum = ProfileOf("cpu", {{"main", 5}});
  for (size_t i = 0; i < 2 * (kMaxSelectionWarnings + 1); ++i) {
    sum.warnings.emplace_back(warning_code::kNamesMissing,
                              "no names for /merged profiles/" + std::to_string(i / 2));
  }
  sum.warnings.emplace_back(warning_code::kMergeLacksMetric, "reworded");
  DescribeSum({}, {.profiles = 2, .first_start = 0}, sum);
  CHECK(sum.warnings.front().text == "reworded");
  CHECK(sum.warnings.back().Is(warning_code::kMoreWarnings));
}

TEST_CASE("the heap modes of a saved merge decide a diff's noise and the view of sizes") {
  const auto saved_merge = [](UsedHeapMode second) {
    Profile part = HeapProfileIn(second, 100);
    part.metrics[0].accuracy = Accuracy::kPartial;
    if (second == UsedHeapMode::kSampled) part.provenance.sample_bytes = 16;
    part.sizes = {{0, 16, 100, 1600}};
    return ReadPprof(WritePprof(MergeProfiles({HeapProfileIn(UsedHeapMode::kExact, 100), part})));
  };
  const Profile exact = saved_merge(UsedHeapMode::kExact);
  const Profile mixed = saved_merge(UsedHeapMode::kSampled);
  CHECK(mixed.provenance.heap_modes.ToText() == "exact, sampled");
  CHECK(DiffProfiles(exact, exact, {}, "alloc_objects").total.noise == 0);
  CHECK(DiffProfiles(mixed, mixed, {}, "alloc_objects").total.noise > 0);
  const ViewOptions sizes{.format = Format::kJson, .view = View::kSizes};
  CHECK(!Contains(RenderReport(exact, sizes, {}), "sizes_partial"));
  CHECK(Contains(RenderReport(mixed, sizes, {}), "sizes_partial"));
}

TEST_CASE("a merge names a command that is part of another's") {
  std::vector<Profile> parts;
  for (const char* command : {"make -j8", "make", "make -j8", ""}) {
    parts.emplace_back(ProfileOf("cpu", {{"main", 5}})).provenance.command = command;
  }
  CHECK(MergeProfiles(parts).provenance.command == "make -j8, make");
}

}  // namespace
}  // namespace profd::test
