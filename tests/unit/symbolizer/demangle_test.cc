#include "symbolizer/names/demangle.h"

#include <doctest/doctest.h>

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

TEST_CASE("Rust names keep their letters and signs, in both manglings") {
  const auto legacy = [](const std::string& part) {
    return FunctionName("_ZN1m" + std::to_string(part.size()) + part + "17h0123456789abcdefE");
  };
  CHECK(legacy("gr$uf6$$udf$e") == "m::größe");
  CHECK(legacy("_$u8a08$$u7b97$$u20000$") == "m::計算𠀀");
  CHECK(legacy("_$LT$$RF$$uf6$..B$C$$LP$$BP$$SP$$RP$$GT$") == "m::<&ö::B,(*@)>");
  CHECK(legacy("_$u7b$$u7b$closure$u7d$$u7d$") == "m::{{closure}}");
  for (const std::string part : {"a$u1b$", "a$u9b$", "a$ud800$", "a$u110000$", "a$u$", "a$X$b$"}) {
    CHECK(legacy(part) == "m::" + part);
  }
  CHECK(FunctionName("_RNvCs1234_1mu9gre_6ka8i") == "m::größe");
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

}  // namespace profd
