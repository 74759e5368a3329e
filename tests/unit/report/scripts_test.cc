#include <doctest/doctest.h>

#include "client/report/report.h"
#include "profile/diff.h"
#include "tests/unit/profile/sketch.h"

namespace profd::test {
namespace {

std::string InScript(const std::string& function, const std::string& file) {
  return "_PyEval_EvalFrameDefault@/usr/bin/python3.11;" + function + "@[python]@" + file + "@1";
}

std::string ChargedFor(const std::string& stack, const ViewOptions& options = {},
                       const std::string& metric = "alloc_objects") {
  return CostsOf(ApplyView(ProfileOf(metric, {{stack, 1}}), options), metric).begin()->first;
}

const std::string kInApp = "Py_BytesMain@/usr/bin/python3.11;" + InScript("load", "/srv/app.py");
const std::string kInJson = InScript("decode", "/usr/lib/python3.11/json/decoder.py");
const std::string kInPackage = InScript("parse", "/srv/env/lib/python3.11/site-packages/yaml.py");

TEST_CASE("the interpreter's cost is its caller's, and a library keeps its own") {
  const auto charged = [](const std::string& stack, const ViewOptions& options = {}) {
    return ChargedFor(stack, options, "samples");
  };
  const std::string in_interpreter = ";lookdict@/usr/bin/python3.11";
  CHECK(charged(kInApp + in_interpreter) == "load");
  CHECK(charged(kInApp + in_interpreter + ";memcpy@/lib/libc.so.6") == "memcpy");
  CHECK(charged(kInApp + ";x@[anonymous]") == "load");
  CHECK(charged(kInApp + ";dispatch@/srv/ext.so;x@[anonymous]") == "x");
  CHECK(charged(kInApp + ";add@/srv/ext.so" + in_interpreter) == "add");
  CHECK(charged("Py_BytesMain@/usr/bin/python3.11" + in_interpreter) == "lookdict");
  CHECK(charged(kInApp + in_interpreter, {.format = Format::kFolded}) == "lookdict");
  CHECK(charged(kInApp, {.python = false}) == "_PyEval_EvalFrameDefault");

  const std::string hosted = "_PyEval_EvalFrameDefault@/bin/host;load@[python]@a.py;";
  CHECK(charged(hosted + "Draw@/bin/host;PyLong_FromLong@/bin/host") == "Draw");
}

TEST_CASE("a script's own code is outside the standard library and the packages") {
  const std::string launcher = InScript("<module>", "/srv/env/bin/tool");
  CHECK(ChargedFor(kInApp + ";" + kInPackage + ";" + kInJson + ";inflate@/usr/lib/libz.so.1") ==
        "load");
  CHECK(ChargedFor(kInApp + ";grow@/srv/ext.so") == "grow");
  CHECK(ChargedFor(kInApp + ";" + kInJson, {.own_code = false}) == "decode");
  CHECK(ChargedFor("main;" + launcher + ";" + kInPackage + ";" + kInJson) == "parse");
  CHECK(ChargedFor("main;" + kInJson + ";inflate@/usr/lib/libz.so.1") == "decode");
  CHECK(ChargedFor("main;inflate@/usr/lib/libz.so.1") == "inflate");
}

TEST_CASE("functions of one name in two files are two rows, which a diff finds in any folder") {
  const auto deployed_in = [](const std::string& folder, int64_t cost) {
    return ProfileOf("alloc_objects", {{InScript("<module>", folder + "/a/__init__.py"), cost},
                                       {InScript("<module>", folder + "/b/__init__.py"), 5}});
  };
  const Diff diff = DiffProfiles(deployed_in("/v1", 1), deployed_in("/v2", 9), {}, "alloc_objects");
  CHECK(diff.rows.at(0).name == "<module> (a/__init__.py)");
  CHECK(diff.rows.at(0).self.delta() == 8);
  const std::string table = RenderReport(deployed_in("/v1", 1), {}, {});
  CHECK(table.find("<module> (a/__init__.py)") != std::string::npos);
  CHECK(table.find("<module> (b/__init__.py)") != std::string::npos);
}

}  // namespace
}  // namespace profd::test
