#include <doctest/doctest.h>

#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "client/report/report.h"
#include "common/error.h"
#include "profile/formats/pprof.h"
#include "profile/merge.h"
#include "tests/support/files.h"
#include "tests/support/report.h"
#include "tests/unit/profile/dump.h"
#include "tests/unit/profile/sketch.h"

namespace profd::test {
namespace {

// Collapses runs of spaces, so that tests need not know the columns' widths.
std::string Shown(const Profile& profile, const ViewOptions& options = {}) {
  std::string text = RenderReport(profile, options, {});
  text.erase(
      std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
      text.end());
  return text;
}

JsonReport AsJson(const Profile& profile, ViewOptions options) {
  options.format = Format::kJson;
  return JsonReport::Parse(RenderReport(profile, options, {}));
}

void CheckHas(const std::string& text, const std::vector<std::string>& parts) {
  for (const std::string& part : parts)
    CHECK_MESSAGE(Contains(text, part), part, " is not in:\n", text);
}

}  // namespace

TEST_CASE("the default table has CPU beside mallocs, under a header") {
  CheckHas(Shown(FullProfile()),
           {"app --work (pid 100, 2.00 s)\n",
            "4 samples of cpu-clock at 100 Hz, 75.0% complete stacks\n",
            "Heap (exact): 102 malloc calls, 2.57 KiB", "warning: the ring overflowed\n",
            "10.0 ms 25.0% 100.0% - - parse app\n",
            " 101 1.57 KiB xmalloc app\n called by grow 99%", "(--alloc-fn xmalloc)"});
}

TEST_CASE("each metric has its own share of complete stacks") {
  Sketch sketch;
  sketch.Add("main;spin", {{"cpu", 1000}, {"samples", 1}, {"calls", 9999}});
  sketch.Add("main;small", {{"alloc_objects", 1}, {"alloc_space", 90}, {"inuse_space", 30}});
  sketch.Add("[truncated];deep",
             {{"alloc_objects", 3}, {"alloc_space", 10}, {"inuse_space", 10}, {"calls", 1}});
  sketch.profile().provenance.event = "cpu-clock";
  const Profile profile = sketch.Finish();
  CheckHas(RenderReport(profile, {}, {200}),
           {"cpu-clock, 100.0% complete stacks\n", "25.0% complete stacks (90.0% by bytes)\n",
            "calls: 10,000 (exact), 99.9% complete stacks\n"});
  CheckHas(Shown(profile, {.metric = "inuse_space"}),
           {"inuse_space: 40 bytes (exact), 75.0% complete stacks\n"});
  CheckHas(Shown(profile, {.format = Format::kHtml}), {R"("complete":0.25)"});
}

TEST_CASE("a sum of peaks is called one wherever it is shown") {
  Profile other = FullProfile();
  SUBCASE("of two processes") { other.processes[0].pid = 200; }
  SUBCASE("of one process that was recorded twice") {}
  const Profile sum = ReadPprof(WritePprof(MergeProfiles({FullProfile(), other})));
  CheckHas(Shown(sum, {.metric = "peak_space"}),
           {"peak 2.57 KiB in the largest process", "sum of 2 peaks 5.14 KiB", "at peaks",
            "peak_space: 5,264 bytes (exact), a sum of 2 peaks"});
  CheckHas(AsJson(sum, {.metric = "peak_space"}).text,
           {R"("total":5264)", R"("peak_is_sum":true,"largest_peak":2632,"largest_peak_pid":100)"});
  CheckHas(Shown(sum, {.format = Format::kHtml}), {R"("largestPeak":2632)", R"("sumsPeaks":true)"});
  CheckHas(Shown(sum, {.format = Format::kCallgrind}), {"peak, summed"});
  const DiffReport diff =
      RenderDiff(FullProfile(), sum, {.metric = "peak_space", .fail_above = 10}, {200});
  CheckHas(diff.failure, {"peak_space, a sum of peaks, went from 2.57 KiB to 5.14 KiB"});
  CheckHas(diff.text, {"The largest process's peak went from 2.57 KiB to 2.57 KiB"});
}

TEST_CASE("one peak is no sum, and without timelines the largest is not claimed") {
  Profile profile = FullProfile();
  CheckHas(Shown(profile), {"peak 2.57 KiB,"});
  CHECK_FALSE(Contains(Shown(profile, {.metric = "peak_space"}), "sum"));
  profile.timelines.clear();
  CheckHas(Shown(profile), {"sum of peaks 2.57 KiB"});
  CHECK_FALSE(Contains(AsJson(profile, {}).text, "largest_peak"));
}

TEST_CASE("processes that are not listed are counted, through saving and merging") {
  Profile profile = FullProfile();
  profile.processes.push_back({0, "app"});
  CheckHas(Shown(profile), {"(at least 2 processes"});
  profile.provenance.unlisted_processes = 10'000;
  CheckHas(Shown(ReadPprof(WritePprof(profile))), {"(10,001 processes"});
  CheckHas(AsJson(MergeProfiles({profile, profile}), {}).text, {R"("processes":20001)"});
}

TEST_CASE("the default table fits a screen, and shows an allocator that uses no CPU") {
  Sketch sketch;
  for (int i = 0; i < 100; ++i) {
    const std::string name =
        "void ns::Work<std::map<int, std::vector<long, std::allocator<long> > > >::step" +
        std::to_string(i) + "<int>(std::string const&, int)";
    sketch.Add("main;" + name, {{"cpu", 1'000'000'000 + i}, {"samples", 100}});
  }
  sketch.Add("main;often", {{"alloc_objects", 123'456'789}, {"alloc_space", 1 << 20}});
  sketch.Add("main;big", {{"alloc_objects", 1}, {"alloc_space", 1 << 30}});
  sketch.profile().provenance.command = std::string(300, 'x');
  const Profile profile = sketch.Finish();
  for (const size_t width : {80, 100, 120}) {
    const std::string text = RenderReport(profile, {}, {width});
    CheckHas(text, {"often", "big", "step99", "--limit 0"});
    CHECK(Split(text, '\n').size() < 24);
    for (const std::string& line : Split(text, '\n')) CHECK(line.size() <= width);
  }
  CHECK(Split(Shown(profile, {.limit = 0}), '\n').size() > 103);
}

TEST_CASE("a chain of wrappers gets one option that folds it all") {
  const Profile profile = ProfileOf(
      "alloc_objects",
      {{"main;load;std::vector<int>::push_back(int);std::allocator<int>::allocate(unsigned long)",
        3}});
  CheckHas(Shown(profile, {.own_code = false}), {"called by load 100% (--alloc-fn 'std::*')"});
  const JsonReport folded = AsJson(profile, {.alloc_fns = {"std::*"}});
  CHECK(folded.Self("load") == 3);
  CHECK(folded.warnings.empty());
}

TEST_CASE("a site whose only caller is another wrapper is looked through") {
  const Profile profile = ProfileOf(
      "alloc_objects", {{"main;load;dbMalloc;db+0x10", 3}, {"main;save;dbMalloc;db+0x10", 1}});
  CheckHas(Shown(profile),
           {"called by load 75%, save 25%", "(--alloc-fn db+0x10 --alloc-fn '*Malloc*')"});
}

TEST_CASE("the runtime's blocks do not read as leaks") {
  CheckHas(Shown(FullProfile(), {.metric = "inuse_space"}),
           {"stdio_buffer [runtime]", "(1.00 KiB the runtime's)"});
  const std::string leaks = Shown(FullProfile(), {.view = View::kLeaks});
  CheckHas(leaks, {"Not freed: 160 bytes in 10 blocks", "[runtime] 1,024 bytes in 1 block",
                   "grow app.c:12"});
  CHECK_FALSE(Contains(leaks, "stdio_buffer"));
}

TEST_CASE("sizes, timeline, tree, callers and labels") {
  const Profile profile = FullProfile();
  CheckHas(Shown(profile, {.view = View::kSizes}),
           {"16 B 100 1.56 KiB 98.0% ########## xmalloc 100%"});
  CheckHas(Shown(profile, {.view = View::kTimeline}),
           {"102 allocations, 1 reallocation, 91 frees, 2 ignored blocks, 7 snapshots (3 kept), 3 "
            "cullings",
            "Peak (#) at 2.93 KiB: 2.57 KiB useful", "1.57 KiB 61.1% xmalloc"});
  CheckHas(RenderReport(profile, {.view = View::kTree, .depth = 3}, {}),
           {"-  _start", "-   main", "-    parse", "1 past --depth 3"});
  CheckHas(
      Shown(profile, {.view = View::kCallers, .pattern = "^parse$"}),
      {"75.0% called by main", "25.0% called by [truncated]", "25.0% itself", "75.0% calls peek"});
  CHECK_THROWS_WITH(Shown(profile, {.view = View::kCallers, .pattern = "absent"}),
                    doctest::Contains("matches absent"));
  CHECK(AsJson(profile, {.rows = {RowKind::kLabel, "region"}, .metric = "alloc_objects"})
            .Self("eu") == 102);
}

TEST_CASE("source has CPU and mallocs beside each line") {
  const TempDir dir;
  const std::string file =
      dir.Write("f.c", "void f() {\r\n\tspin();\r\n\tp = xmalloc(8);\r\n}\r\n");
  Sketch sketch;
  sketch.Add("main;f@@" + file + "@2;f@@" + file + "@2", {{"cpu", 5'000'000}});
  sketch.Add("main;f@@" + file + "@3;xmalloc@@/dev/zero@1", {{"alloc_objects", 1200}});
  const Profile profile = sketch.Finish();
  CheckHas(Shown(profile, {.view = View::kSource, .pattern = "^f$"}),
           {"5.00 ms 5.00 ms 2 spin();\n", " 1,200 3 p = xmalloc(8);\n"});
  CheckHas(Shown(profile, {.view = View::kSource, .pattern = "xmalloc"}),
           {"Cannot read the source"});
}

TEST_CASE("--focus and --ignore see groups and the frames inside them") {
  const Profile profile =
      ProfileOf("cpu", {{"main;a;malloc@/lib/libc.so.6;_int_malloc@/lib/libc.so.6", 1},
                        {"main;a", 2},
                        {"main;b", 4}});
  CHECK(AsJson(profile, {.focus = "_int_malloc"}).total == 1);
  CHECK(AsJson(profile, {.ignore = "<glibc-malloc>"}).total == 6);
  CHECK(AsJson(profile, {.focus = "^a$", .ignore = "malloc"}).total == 2);
  CHECK(AsJson(profile, {.cum = true}).rows[0].name == "main");
  CHECK(AsJson(profile, {.no_group = true}).Self("_int_malloc") == 1);
  CHECK(Dump::Of(ReadPprof(RenderReport(profile, {.format = Format::kPprof}, {}))) ==
        Dump::Of(profile));
}

TEST_CASE("--fail-above trips on growth that is more than noise") {
  const auto gate = [](const std::string& metric, int64_t after) {
    return RenderDiff(ProfileOf(metric, {{"f", 100}}), ProfileOf(metric, {{"f", after}}),
                      {.fail_above = 10}, {});
  };
  CHECK(gate("alloc_objects", 110).failure.empty());
  CheckHas(gate("alloc_objects", 111).failure, {"+11.0%", "look first at f"});
  CHECK(gate("alloc_objects", 1).failure.empty());
  CHECK(gate("samples", 120).failure.empty());
  CheckHas(gate("samples", 120).text, {"noise  f", "No significant change"});
  CHECK_FALSE(gate("samples", 200).failure.empty());
}

TEST_CASE("options that make no sense are usage errors") {
  for (const ViewOptions& options :
       std::vector<ViewOptions>{{.focus = "("},
                                {.threshold = 101},
                                {.depth = 0},
                                {.format = Format::kFolded, .view = View::kTree},
                                {.metric = "cpu", .view = View::kSizes}}) {
    CHECK_THROWS_AS(Validate(options), UsageError);
  }
}

TEST_CASE("a file's name gives its format") {
  CHECK(FormatOfFileName("/tmp/callgrind.out.12") == Format::kCallgrind);
  CHECK(FormatOfFileName("massif.out") == Format::kMassif);
  CHECK(FormatOfFileName("massif.JSON") == Format::kJson);
  CHECK(FormatOfFileName("a.pb.gz") == Format::kPprof);
  CHECK_THROWS_WITH(FormatOfFileName("flame.svg"), doctest::Contains(".html"));
  CHECK_FALSE(FormatOfFileName("callgrind/notes").has_value());
}

TEST_CASE("names and numbers are shortened without misleading") {
  CHECK(ShowTime(999'999'990) == "1.00 s");
  const std::string name = "void ns::Box<std::pair<int, int>, long>::put<char>(char const*)";
  CHECK(ShortenName(name, 56) == "ns::Box<std::pair<...>, long>::put<char>(char const*)");
  CHECK(ShortenName(name, 30) == "ns::Box<...>::put<...>(...)");
  CHECK(ShortenName("/usr/lib/x86_64-linux-gnu/libc.so.6", 16) == "...gnu/libc.so.6");
  CHECK(ShortenName("outer::inner::Box::put", 16) == "...::Box::put");
  CHECK(ShortenName("_json.cpython-311.so+0x7ba0", 16) == "_json....+0x7ba0");
  CHECK(ShowShare(99'999, 100'000) == "99.9%");
  CHECK(ShowShare(1, 100'000) == "<0.1%");
  CHECK(ShowCount(-123'456) == "-123,456");
}

}  // namespace profd::test
