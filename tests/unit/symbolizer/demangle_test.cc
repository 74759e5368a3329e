#include "symbolizer/names/demangle.h"

#include <doctest/doctest.h>

#include "symbolizer/kernel_symbols.h"

namespace profd {

TEST_CASE("C++ names keep their parameters and lose their return types") {
  CHECK(FunctionName("_ZN3fooIL4kind0EE3barEv") == "foo<(kind)0>::bar()");
  CHECK(FunctionName("_Z3maxIiET_S0_S0_") == "max<int>(int, int)");
  CHECK(FunctionName("_Z3runPFivE") == "run(int (*)())");
  CHECK(FunctionName("_ZNKSt8functionIFviEEclEi") ==
        "std::function<void (int)>::operator()(int) const");
  CHECK(FunctionNameWithoutParameters("_ZNK3Box4AreaEPKc") == "Box::Area");
}

TEST_CASE("Rust names lose their hashes") {
  CHECK(FunctionName("_ZN4core3fmt5write17h0123456789abcdefE") == "core::fmt::write");
  CHECK(FunctionName("_ZN4core3fmt5write17h0123456789abcdefE.llvm.123") == "core::fmt::write");
  CHECK(FunctionName("_ZN24_$LT$a..part..B$u20$$GT$3run17h0123456789abcdefE") ==
        "<a::part::B >::run");
  CHECK(FunctionName("_RNvNtCs1234_7mycrate3foo3bar") == "mycrate::foo::bar");
}

TEST_CASE("a clone has the name of its function") {
  for (const char* suffix : {".cold", ".cold.1", ".part.0", ".isra.0", ".constprop.0.isra.0",
                             ".lto_priv.0", ".llvm.1234", ".part.0.cold", ".localalias"}) {
    CHECK(FunctionName(std::string("f") + suffix) == "f");
    CHECK(FunctionName(std::string("_Z1fi") + suffix) == "f(int)");
  }
  CHECK(FunctionName("_Z1fi.17") == "f(int)");
  CHECK(IsSplitPart("f.isra.0.cold"));
  CHECK_FALSE(IsSplitPart("f.isra.0"));
}

TEST_CASE("what is not mangled stays as it is") {
  for (const char* name : {"", "i", "_Z", "_Rust", ".cold", "main.partition", "_GLOBAL__I_a"}) {
    CHECK(FunctionName(name) == name);
  }
}

TEST_CASE("kernel addresses find their functions") {
  const KernelSymbols symbols(
      "ffffffffc0000000 t in_module\t[module]\n"
      "ffffffff81000000 T first\n"
      "ffffffff81000000 D data_alias\n"
      "ffffffff81000100 t second.isra.0\n"
      "malformed\n\n"
      "ffffffff81000200 T _etext");
  CHECK(symbols.Find(0xffffffff80ffffff).empty());
  CHECK(symbols.Find(0xffffffff810000ff) == "first");
  CHECK(symbols.Find(0xffffffff81000100) == "second");
  CHECK(symbols.Find(0xffffffff81000200).empty());
  CHECK(symbols.Find(0xffffffffc0000010) == "in_module");
  CHECK(symbols.Find(0xffffffffd0000000).empty());
  CHECK(KernelSymbols("0000000000000000 T hidden\n").Find(16).empty());
}

}  // namespace profd
