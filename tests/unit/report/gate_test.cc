#include <doctest/doctest.h>

#include "client/report/report.h"
#include "common/clock.h"
#include "common/error.h"
#include "profile/diff.h"
#include "profile/formats/pprof.h"
#include "profile/leaks.h"
#include "profile/windows.h"
#include "tests/support/files.h"
#include "tests/support/report.h"
#include "tests/unit/profile/sketch.h"

namespace profd::test {
namespace {

Profile Stretch(int64_t seconds, const Values& allocations) {
  Profile profile = ProfileOf("alloc_objects", allocations);
  profile.provenance.duration_ns = seconds * kSecond;
  profile.provenance.attached = true;
  profile.provenance.heap_modes = {UsedHeapMode::kExact};
  return profile;
}

Profile InWindows(const Values& allocations) {
  Profile profile = Stretch(10, allocations);
  profile.provenance.heap_modes = {UsedHeapMode::kWindows};
  profile.provenance.unobserved_ns = 9 * kSecond + kSecond / 2;
  profile.warnings.emplace_back(warning_code::kOverheadWindows, "short windows",
                                std::vector<std::string>{"alloc_objects"});
  return profile;
}

Profile Timed(int64_t own_samples, int64_t probe_samples, int64_t allocations) {
  Sketch sketch;
  sketch.Add("main;work", {{"cpu", own_samples * kMillisecond},
                           {"samples", own_samples},
                           {"alloc_objects", allocations}});
  sketch.Add("main;work;<profd>",
             {{"cpu", probe_samples * kMillisecond}, {"samples", probe_samples}});
  return sketch.Finish();
}

}  // namespace

TEST_CASE("a --focus that matches nothing cannot pass a regression") {
  const Profile before = Stretch(1, {{"main;parse", 10}});
  const auto judge = [&](const Values& after, const std::string& focus) {
    return RenderDiff(before, Stretch(1, after), {.focus = focus, .fail_above = 5}, {}).failure;
  };
  CHECK(Contains(judge({{"main;parse", 1000}}, "prase"), "matches no stack of either"));
  CHECK(Contains(judge({{"main;read", 1000}}, "parse"), "as after a renaming"));
  CHECK(judge({{"main;read", 1}}, "parse").empty());
  CHECK(judge({{"main;parse", 10}, {"main;read", 1000}}, "parse").empty());
}

TEST_CASE("tracing is in no diff and no table's rows, but in the header and in JSON") {
  for (const Format format : {Format::kTable, Format::kJson}) {
    CHECK(
        RenderDiff(Timed(1000, 0, 1), Timed(1000, 750, 1), {.format = format, .fail_above = 5}, {})
            .failure.empty());
  }
  const std::string table = RenderReport(Timed(1000, 750, 1), {}, {});
  CHECK(Contains(table, "not counting 750 ms of profd's tracing"));
  CHECK(!Contains(table, "<profd>"));
  CHECK(Contains(RenderReport(Timed(1000, 750, 1), {.format = Format::kJson}, {}), "<profd>"));
}

TEST_CASE("the gate names what it judged, and the exact metrics that grew besides") {
  const DiffReport report =
      RenderDiff(Timed(1000, 0, 10), Timed(1000, 0, 1000), {.fail_above = 5}, {200});
  CHECK(report.failure.empty());
  CHECK(Contains(report.text, "Passed --fail-above 5%, judged by cpu"));
  CHECK(Contains(report.text, "alloc_objects +9900.0%"));
  CHECK(!Contains(RenderDiff(Timed(1000, 0, 10), Timed(1000, 0, 10), {.fail_above = 5}, {}).text,
                  "warning"));
}

TEST_CASE("--per-second makes unequal stretches comparable, and is suggested for them") {
  const Profile brief = Stretch(2, {{"main;a", 200}, {"main;b", 1}});
  const Profile lengthy = Stretch(8, {{"main;a", 800}, {"main;b", 4}});
  const DiffReport plain = RenderDiff(brief, lengthy, {.fail_above = 5}, {200});
  CHECK(!plain.failure.empty());
  CHECK(Contains(plain.text, "--per-second"));
  const DiffReport scaled =
      RenderDiff(brief, lengthy, {.per_second = true, .fail_above = 5}, {200});
  CHECK(scaled.failure.empty());
  CHECK(!Contains(scaled.text, "warning"));
  CHECK(Contains(RenderReport(brief, {.per_second = true}, {}), "0.5/s"));
  CHECK(Contains(RenderReport(brief, {.format = Format::kJson, .per_second = true}, {}),
                 R"("total":100.5)"));
  CHECK(RenderReport(lengthy, {.format = Format::kFolded, .per_second = true}, {}) ==
        "main;a 100\nmain;b 1\n");
  CHECK_THROWS_AS(RenderReport(Stretch(0, {{"main", 1}}), {.per_second = true}, {}), Error);
}

TEST_CASE("counts from windows are shares in every table, diff and gate") {
  const Profile before = ReadPprof(WritePprof(InWindows({{"main;a", 300}, {"main;b", 100}})));
  const Profile after = InWindows({{"main;a", 2000}, {"main;b", 2000}});
  CHECK(*ObservedShare(before, "alloc_objects") == doctest::Approx(0.05));
  const std::string table = RenderReport(before, {}, {200});
  CHECK(Contains(table, "in 5.0% of the time"));
  CHECK(!Contains(table, "300"));
  const DiffReport diff = RenderDiff(before, after, {.fail_above = 5000}, {});
  CHECK(Contains(diff.failure, "cannot judge"));
  CHECK(Contains(diff.text, "-25.0%"));
  CHECK(!Contains(diff.text, "went from"));
  CHECK(Contains(RenderDiff(before, after, {.format = Format::kJson}, {}).text, R"("total":null)"));
  CHECK(Contains(RenderReport(before, {.format = Format::kHtml}, {}), R"("unit":"share")"));
  CHECK_THROWS_AS(RenderDiff(before, after, {.format = Format::kHtml}, {}), Error);
}

TEST_CASE("counts from windows are never added to totals") {
  const Profile windows = InWindows({{"main;a", 300}});
  const Profile exact = Stretch(10, {{"main;a", 7}});
  for (const Profile& sum : {MergeProfiles({windows, exact}), MergeProfiles({exact, windows})}) {
    CHECK(Total(ChooseMetric(sum, "alloc_objects")) == 7);
    CHECK(ChooseMetric(sum, "alloc_objects").accuracy == Accuracy::kPartial);
    CHECK(!HasOnlyShares(sum, "alloc_objects"));
    CHECK(std::ranges::count(sum.warnings, "windows_left_out", &Warning::code) == 1);
  }
  const Profile both = MergeProfiles({windows, windows});
  CHECK(Total(ChooseMetric(both, "alloc_objects")) == 600);
  CHECK(*ObservedShare(both, "alloc_objects") == doctest::Approx(0.05));
}

TEST_CASE("a gate cannot pass because the regression itself fell to windows") {
  const Profile exact = Stretch(10, {{"main;a", 100}});
  const Profile mixed = MergeProfiles({exact, InWindows({{"main;a", 9000}})});
  CHECK(!ObservedShare(mixed, "alloc_objects"));
  CHECK(LacksWindowedParts(mixed, "inuse_space"));
  for (const bool per_second : {false, true}) {
    CHECK(Contains(RenderDiff(MergeProfiles({exact, exact}), mixed,
                              {.per_second = per_second, .fail_above = 5}, {})
                       .failure,
                   "cannot judge"));
  }
}

TEST_CASE("--per-second divides by the time for which the metric was recorded") {
  Profile cpu_only = ProfileOf("cpu", {{"main", 1}});
  cpu_only.provenance.duration_ns = 90 * kSecond;
  cpu_only.provenance.attached = true;
  const Profile heap = Stretch(10, {{"main;a", 1000}});
  const Profile sum = ReadPprof(WritePprof(MergeProfiles({cpu_only, heap})));
  ViewOptions options{.metric = "alloc_objects", .per_second = true};
  for (const Profile& profile : {sum, MergeProfiles({sum, heap, cpu_only})}) {
    options.format = Format::kFolded;
    CHECK(RenderReport(profile, options, {}) == "main;a 100\n");
    CHECK(DiffProfiles(profile, heap, {}, "alloc_objects", {.per_second = true}).total.delta() ==
          0);
  }
}

TEST_CASE("unequal stretches get a warning for what is in use, which cannot be scaled") {
  Profile brief = ProfileOf("inuse_space", {{"main", 1}});
  brief.provenance.attached = true;
  brief.provenance.duration_ns = kSecond;
  for (const bool per_second : {false, true}) {
    CHECK(Contains(
        RenderDiff(brief, MergeProfiles({brief, brief}), {.per_second = per_second}, {200}).text,
        "compare equal times"));
  }
}

TEST_CASE("a gate's verdict does not depend on its format") {
  const Profile before = Stretch(1, {{"main;f;strdup@/lib/libc.so.6", 1}, {"main;g", 1}});
  const Profile after = Stretch(1, {{"main;f;strdup@/lib/libc.so.6", 9}, {"main;g", 1}});
  for (const Format format : {Format::kTable, Format::kJson}) {
    ViewOptions options{.format = format, .ignore_fns = {"f"}, .fail_above = 5};
    CHECK(!RenderDiff(before, after, options, {}).failure.empty());
    options.own_code = true;
    CHECK(RenderDiff(before, after, options, {}).failure.empty());
  }
}

TEST_CASE("one stored profile keeps its growth, and a sum says that it has none") {
  Profile live = LiveProfile();
  live.timelines[0].lacks_growth = false;
  ProfileMerger merger;
  merger.Add(live);
  const Profile one = merger.Finish();
  CHECK(HasLiveHeap(one));
  CHECK(one.retentions.size() == live.retentions.size());
  const Profile two = MergeProfiles({live, live});
  CHECK(!HasLiveHeap(two));
  CHECK(Contains(RenderReport(two, {.view = View::kLeaks}, {400}), "growth is unknown in a sum"));
}

TEST_CASE("beside a live process, what an ended one left is not said to be held") {
  Profile profile = LiveProfile();
  profile.timelines[0].lacks_growth = false;
  CHECK(BytesLeftAtExit(profile) == 0);
  profile.timelines[0].is_live = false;
  profile.timelines.push_back(
      {.process = static_cast<ProcessId>(profile.processes.size()), .is_live = true});
  profile.processes.push_back({99, "live"});
  CHECK(BytesLeftAtExit(profile) > 0);
  CHECK(Contains(RenderReport(profile, {.view = View::kLeaks}, {400}), "held no longer"));
}

TEST_CASE("the warning on a report's --alloc-fn is given where it applies, and once") {
  const auto warnings = [](const std::string& text) {
    size_t count = 0;
    for (size_t at = 0; (at = text.find("only refilter", at + 1)) != std::string::npos;) ++count;
    return count;
  };
  ViewOptions options{.alloc_fns = {"xmalloc"}};
  CHECK(warnings(RenderReport(FullProfile(), options, {200})) == 0);
  CHECK(warnings(RenderDiff(FullProfile(), FullProfile(), options, {200}).text) == 0);
  options.metric = "peak_space";
  CHECK(warnings(RenderReport(FullProfile(), options, {200})) == 1);
  CHECK(warnings(RenderDiff(FullProfile(), FullProfile(), options, {200}).text) == 1);
}

}  // namespace profd::test
