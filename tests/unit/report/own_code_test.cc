#include <doctest/doctest.h>

#include <set>

#include "client/report/report.h"
#include "profile/library_code.h"
#include "tests/support/files.h"
#include "tests/support/report.h"
#include "tests/unit/profile/sketch.h"

namespace profd::test {
namespace {

bool IsLibraryFrame(const std::string& frame) {
  const Profile profile = ProfileOf("alloc_objects", {{frame, 1}});
  return IsLibraryCode(profile, profile.functions.back());
}

Values OwnCosts(const Profile& profile, const ViewOptions& options = {},
                const std::string& metric = "alloc_objects") {
  return CostsOf(ApplyView(profile, options), metric);
}

}  // namespace

TEST_CASE("library code is known by its object, then its source, then its name") {
  for (const char* frame :
       {"strdup@/lib/libc.so.6", "x@/lib/libstdc++.so.6.0.30", "x@/lib/libc++.so.1",
        "x@/lib/ld-musl-x86_64.so.1", "push_back@@/usr/include/c++/12/bits/stl_vector.h",
        "f@@/usr/lib/llvm-14/bin/../include/c++/v1/map",
        "f@@/usr/include/x86_64-linux-gnu/c++/12/bits/gthr.h",
        "f@@/rustc/0a1b/library/alloc/src/vec/mod.rs",
        "f@@/usr/src/rustc-1.63.0/vendor/hashbrown/src/raw/mod.rs", "f@@library/std/src/rt.rs",
        "void std::vector<int>::grow(int)", "alloc::raw_vec::finish_grow",
        "<T as alloc::string::ToString>::to_string", "<&mut core::fmt::Adapter as app::Sink>::put",
        "__strdup", "asprintf"}) {
    CHECK_MESSAGE(IsLibraryFrame(frame), frame);
  }
  for (const char* frame :
       {"main", "x@/lib/libcrypto.so.3", "x@/lib/libmine.so",
        "std::hash<Key>::operator()(Key) const@@key.h", "std::string app::name()",
        "core::Engine::start(int)", "alloc::Pool::take()", "getline@@reader.c",
        "<app::Rec as core::clone::Clone>::clone", "f@@/home/me/library/core/src/lib.rs",
        "f@@library/books/shelf.cc", "__pyx_pf_3app_load", "__solver_MOD_step",
        "std::_Function_handler<void (), main::{lambda()#1}>::_M_invoke(std::_Any_data const&)"}) {
    CHECK_MESSAGE(!IsLibraryFrame(frame), frame);
  }
}

TEST_CASE("own code is the default for people, and leaves CPU time where it was") {
  Sketch sketch;
  sketch.Add("main;parse;std::vector<int>::grow(int)", {{"alloc_objects", 5}, {"cpu", 7}});
  const Profile profile = sketch.Finish();
  const Values direct{{"std::vector<int>::grow(int)", 5}};
  CHECK(OwnCosts(profile) == Values{{"parse", 5}});
  CHECK(OwnCosts(profile, {.format = Format::kHtml}) == Values{{"parse", 5}});
  CHECK(OwnCosts(profile, {.own_code = false}) == direct);
  for (const Format format : {Format::kJson, Format::kFolded, Format::kCallgrind, Format::kPprof}) {
    CHECK(OwnCosts(profile, {.format = format}) == direct);
  }
  CHECK(OwnCosts(profile, {}, "cpu") == Values{{"std::vector<int>::grow(int)", 7}});
  CHECK(OwnCosts(profile, {.focus = "vector"}) == Values{{"parse", 5}});
  CHECK(OwnCosts(profile, {.focus = "vector"}, "cpu") ==
        Values{{"std::vector<int>::grow(int)", 7}});
  CHECK(OwnCosts(profile, {.alloc_fns = {"parse"}}) == Values{{"main", 5}});
  CHECK(OwnCosts(profile, {.ignore_fns = {"parse"}}).empty());
}

TEST_CASE("an allocation with no known caller of the user's stays where it was made") {
  const Profile profile = ProfileOf("alloc_objects", {{"[truncated];strdup@/lib/libc.so.6", 1},
                                                      {"main;[omitted];fopen@/lib/libc.so.6", 2},
                                                      {"[runtime];main;buffer@/lib/libc.so.6", 3}});
  CHECK(OwnCosts(profile) == Values{{"strdup", 1}, {"fopen", 2}, {"buffer", 3}});
}

TEST_CASE("charging own code changes no total") {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    const Profile profile = RandomProfile(seed);
    const Profile shown = ApplyView(profile, {});
    for (const Metric& metric : profile.metrics)
      CHECK(Total(ChooseMetric(shown, metric.name)) == Total(metric));
  }
}

TEST_CASE("only a wrapper gets the hint to hide it") {
  const std::string table =
      RenderReport(ProfileOf("alloc_objects", {{"main;a;xmalloc", 10},
                                               {"main;a;allocate_session", 10},
                                               {"main;a;parse", 10},
                                               {"main;b;parse", 10}}),
                   {}, {});
  CHECK(Contains(table, "--alloc-fn xmalloc"));
  CHECK(!Contains(table, "--alloc-fn parse"));
  CHECK(!Contains(table, "--alloc-fn allocate_session"));
}

TEST_CASE("a wrapper is known by the last part of its name") {
  const auto is_hinted = [](const std::string& frames) {
    const Profile profile =
        ProfileOf("alloc_objects", {{"main;a;" + frames, 2}, {"main;b;" + frames, 1}});
    return Contains(RenderReport(profile, {}, {200}), "--alloc-fn");
  };
  for (const char* name : {"zmalloc_usable", "sqlite3MemMalloc", "xreallocarray", "g_strdup",
                           "ngx_palloc", "AllocSetAlloc", "Arena::allocate(int)"}) {
    CHECK_MESSAGE(is_hinted(name), name);
  }
  for (const char* name : {"preallocate_rows", "StoreAllocation", "TeamAllocator::assign(int)",
                           "allocate_seats", "allocation::plan(int)", "malloc_stats::Add(int)",
                           "Seats::allocate(int);std::vector<int>::push_back(int)"}) {
    CHECK_MESSAGE(!is_hinted(name), name);
  }
}

TEST_CASE("a program's own allocator is looked through, even where it has no name") {
  const Profile profile = ProfileOf(
      "alloc_objects", {{"main;plan;palloc;app+0x10", 3}, {"main;scan;ContextAlloc;app+0x10", 1}});
  CHECK(Contains(RenderReport(profile, {}, {}), "called by plan 75%, scan 25%"));
}

TEST_CASE("no two rows look alike, at any width") {
  const std::string stem = "app::Table<std::basic_string<char, std::char_traits<char> >, ";
  const Profile profile = ProfileOf("cpu", {{stem + "app::Order>::insert(int)", 5},
                                            {stem + "app::Customer>::insert(int)", 5},
                                            {stem + "app::Customer>::insert(long)", 5},
                                            {"run@/lib/liba.so", 5},
                                            {"run@/lib/libb.so", 5}});
  for (size_t width = 40; width < 160; width += 7) {
    const std::vector<std::string> lines = Split(RenderReport(profile, {}, {width}), '\n');
    CHECK_MESSAGE(std::set(lines.begin(), lines.end()).size() == lines.size(), width);
  }
  CHECK(Contains(RenderReport(profile, {}, {70}), "[Order]"));
}

}  // namespace profd::test
