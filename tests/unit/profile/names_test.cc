#include <doctest/doctest.h>

#include <array>

#include "profile/allocation_filter.h"
#include "profile/function_name.h"
#include "profile/text.h"

namespace profd::test {

TEST_CASE("a name splits into scope, name and parameters") {
  const std::vector<std::array<std::string, 3>> cases{
      {"main", "main", ""},
      {"f(int)", "f", ""},
      {"foo<(kind)0>::bar", "foo<(kind)0>::bar", "foo<(kind)0>"},
      {"std::pair<int, int> ns::Box<T>::get<a::b>(long) const", "ns::Box<T>::get<a::b>",
       "ns::Box<T>"},
      {"(anonymous namespace)::A::f(B::C)", "(anonymous namespace)::A::f",
       "(anonymous namespace)::A"},
      {"A::operator<(A const&)", "A::operator<", "A"},
      {"A::operator->()", "A::operator->", "A"},
      {"A::operator std::string() const", "A::operator std::string", "A"},
      {"operator new[](unsigned long)", "operator new[]", ""},
      {"f(int) const::{lambda()#1}::operator()() const", "f(int) const::{lambda()#1}::operator()",
       "f(int) const::{lambda()#1}"},
      {"<a::B as c::D>::next", "<a::B as c::D>::next", "<a::B as c::D>"},
      {"net/http.(*conn).serve", "net/http.(*conn).serve", "net/http.(*conn)"},
      {"libz.so.1+0x3f00", "libz.so.1+0x3f00", ""}};
  for (const auto& [name, qualified, scope] : cases) {
    CHECK(std::string(SplitFunctionName(name).qualified) == qualified);
    CHECK(std::string(SplitFunctionName(name).scope) == scope);
  }
}

TEST_CASE("allocator entries are told from functions that resemble them") {
  for (const std::string name :
       {"malloc", "__libc_calloc", "__GI___libc_realloc", "je_mallocx", "_rjem_malloc",
        "tc_newarray", "mi_zalloc", "operator new(unsigned long)", "__rust_alloc_zeroed",
        "operator new[](unsigned long, std::align_val_t, std::nothrow_t const&)"}) {
    CHECK_MESSAGE(IsAllocatorEntry(name), name);
  }
  for (const std::string name :
       {"xmalloc", "zmalloc", "malloc_small", "free", "strdup", "Pool::operator new(unsigned long)",
        "operator new(unsigned long, void*)"}) {
    CHECK_MESSAGE(!IsAllocatorEntry(name), name);
  }
}

TEST_CASE("globs match with or without parameters, but never by the return type") {
  CHECK(MatchesFunctionGlob("wrap", "wrap(unsigned long)"));
  CHECK(MatchesFunctionGlob("wrap(int)", "wrap(int)"));
  CHECK(MatchesFunctionGlob("A::operator[](char*)", "A::operator[](char*)"));
  CHECK(MatchesFunctionGlob("std::*", "void std::vector<int>::grow<int>(int)"));
  CHECK_FALSE(MatchesFunctionGlob("std::*", "std::string mine<int>(int)"));
  CHECK_FALSE(MatchesFunctionGlob("wrap", "wrapper(int)"));
}

TEST_CASE("the filter drops allocators and wrappers, and ignores only what it was given") {
  const AllocationFilter filter{{"wrap*"}, {"noise"}};
  CHECK(filter.Drops("malloc"));
  CHECK(filter.Drops("wrap1"));
  CHECK_FALSE(filter.Drops("noise"));
  CHECK(filter.Ignores("noise"));
  CHECK_FALSE(filter.Ignores("wrap1"));
}

TEST_CASE("text cannot steer a terminal") {
  CHECK(Printable("a\x1b[2J\n") == "a\\x1b[2J\\x0a");
  CHECK(Printable("größe 名前") == "größe 名前");
  CHECK(Printable("\xc2\x9b\xff") == "\\xc2\\x9b\\xff");
  CHECK(Printable(std::string{'\xe2', '\x80', '\xae'}) == "\\xe2\\x80\\xae");
}

}  // namespace profd::test
