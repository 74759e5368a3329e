#include "profile/library_code.h"

#include <re2/re2.h>

#include <array>
#include <utility>

#include "profile/function_name.h"
#include "profile/scripts.h"
#include "profile/text.h"

namespace profd {
namespace {

bool HasMatch(std::string_view text, const RE2& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern);
}

bool IsRuntimeObject(std::string_view path) {
  static const RE2 names(
      R"re(^(lib(c|m|dl|rt|pthread|resolv|nss_\w+|stdc\+\+|c\+\+|c\+\+abi|gcc_s|unwind))re"
      R"re((-[\d.]+)?\.so|ld-(linux|musl|2\.)|libc\.musl-|\[vdso\]|libstd-[0-9a-f]+\.so))re");
  return HasMatch(BaseName(path), names);
}

bool IsPackagedScript(std::string_view path) {
  // A launcher in a bin folder belongs to the package that it starts.
  static const RE2 paths(R"re(/(site|dist)-packages/|/s?bin/[^/.]+$)re");
  return HasMatch(path, paths);
}

bool IsRuntimeSource(std::string_view path) {
  static const RE2 paths(
      // The headers and sources of libstdc++ and libc++.
      R"re(/include/([^/]+/)?c\+\+/(v1|[\d.]+)/|(^|/)libstdc\+\+-v3/|/libcxx(abi)?/(src|include)/|)re"
      // glibc's inline functions, and the sources of a glibc or musl that was linked in.
      R"re(^/usr/include/([^/]+/)?bits/|^/usr/include/std(io|lib)\.h$|/(glibc|musl)-\d[^/]*/|)re"
      // Rust's libraries, as rustup and distributions place them.
      R"re((^|/rustc[-/][^/]*/|/rustlib/src/rust/)(\./)?library/\w+/.*\.rs$|^/rust/deps/|)re"
      R"re(/hashbrown(-\d[^/]*)?/src/)re");
  return HasMatch(path, paths);
}

// Without debug information, a callback that was inlined has only its invoker's name.
bool HoldsInlinedCallback(std::string_view name) {
  static const RE2 invokers(
      R"re(^std::(_Function_handler<.*>::_M_invoke|thread::_State_impl<.*>::_M_run|)re"
      R"re(__future_base::_Task_(state|setter)<.*|__1::__function::__func<.*>::operator\(\)|)re"
      R"re(__1::__thread_proxy.*|(__1::)?(for_each|transform|generate|accumulate)<.*(lambda|\$_\d).*)$)re");
  return HasMatch(name, invokers);
}

// In Rust's <Type as Trait>::method the type decides, unless it is a primitive or a parameter.
bool IsRustLibraryName(std::string_view name) {
  static const RE2 names(
      R"re(^(<(&(mut )?|\*(const|mut) |dyn |\[)*|<[^:]* as )?(core|alloc|std|hashbrown)::)re");
  return HasMatch(name, names);
}

bool IsRuntimeName(std::string_view name) {
  static const RE2 cxx(R"re(^(std|__gnu_cxx|__cxxabiv1)::)re");
  // Those of a C library that was linked in.
  static const RE2 helpers(
      R"re(^(_start$|__|_(IO|dl|nl|nss)_|(strn?dup|wcsdup|v?(as|f|s|sn|d)?printf|getline|getdelim|)re"
      R"re(f(d|mem|re)?open(64)?|fgets|fputs|fread|fwrite|puts|open_memstream|(fd)?opendir|scandir|)re"
      R"re(realpath|getcwd|qsort(_r)?|regcomp|regexec|getaddrinfo|glob|tsearch|setenv|putenv|)re"
      R"re(start_thread|clone3?|pthread_create)(@.*)?$))re");
  // Compilers begin these names of the user's code with two underscores too.
  static const RE2 generated(
      R"re(^__([Pp]yx_|\w+_MOD_|static_initialization|cxx_global_var_init))re");
  if (HasMatch(name, generated)) return false;
  const FunctionName parts = SplitFunctionName(name);
  // Only C++ names have parameters, and there `core` and `alloc` are the user's namespaces.
  const bool is_cxx = parts.qualified.size() < parts.signature.size();
  if (!is_cxx) return IsRustLibraryName(name) || HasMatch(name, helpers);
  return HasMatch(parts.qualified, cxx) && !HoldsInlinedCallback(parts.qualified);
}

// Keeps the leading bracket of Rust's <Type as Trait>, which opens no template.
std::string WithoutTemplateArguments(std::string_view name) {
  std::string plain;
  size_t depth = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    if (depth == 0 && plain.ends_with("operator")) {
      return plain.append(name.substr(i, name.find_first_of("< ", i + 2) - i));
    }
    const bool opens = name[i] == '<' && i > 0;
    if (depth == 0 && !opens) plain += name[i];
    if (opens) ++depth;
    if (name[i] == '>' && depth > 0 && name[i - 1] != '-') --depth;
  }
  return plain;
}

}  // namespace

bool IsStandardScript(std::string_view path) {
  static const RE2 paths(R"re(^<frozen |/lib(64)?/python3[\d.]*t?(/|\.zip/))re");
  return HasMatch(path, paths) && !IsPackagedScript(path);
}

bool IsInstalledObject(std::string_view path) {
  static const RE2 paths(R"re(/lib(64)?/|/(site|dist)-packages/)re");
  return HasMatch(path, paths);
}

bool IsLibraryCode(const Profile& profile, const Function& function) {
  const std::string& source = profile.files[function.file];
  if (IsScript(profile, function)) return IsStandardScript(source) || IsPackagedScript(source);
  if (IsRuntimeObject(profile.objects[function.object].path)) return true;
  return source.empty() ? IsRuntimeName(function.name) : IsRuntimeSource(source);
}

std::string PlainName(std::string_view function_name) {
  static const RE2 internal(R"re(^(__GI_)?_*(IO_new_|IO_)?|__cxx11::|__1::|\[abi:\w+\]|@.*)re");
  std::string name = WithoutTemplateArguments(SplitFunctionName(function_name).qualified);
  RE2::GlobalReplace(&name, internal, "");
  return name;
}

std::string_view ContainerOf(std::string_view function_name) {
  // The first match wins. A pattern is for a part of the function's path.
  static const std::array<std::pair<RE2, std::string_view>, 26> kContainers{{
      {R"(^std::basic_\w?string(stream|buf)::)", "std::stringstream"},
      {R"(^std::basic_string::)", "std::string"},
      {R"(^std::(vector|_Vector_base)::)", "std::vector"},
      {R"(^std::(deque|_Deque_base)::)", "std::deque"},
      {R"(^std::(forward_)?list::)", "std::list"},
      {R"(^std::(multi)?map::)", "std::map"},
      {R"(^std::(multi)?set::)", "std::set"},
      {R"(^std::(_Rb_tree|__tree)::)", "std::map or set"},
      {R"(^std::(unordered_(multi)?map|__detail::_Map_base)::)", "std::unordered_map"},
      {R"(^std::unordered_(multi)?set::)", "std::unordered_set"},
      {R"(^std::(_Hashtable|__hash_table)::)", "std::unordered_map or set"},
      {R"(^std::(function|_Function_base)::)", "std::function"},
      {R"(^std::(make_shared$|(shared_ptr|__shared_count)::))", "std::shared_ptr"},
      {R"(^std::make_unique$)", "std::unique_ptr"},
      {R"(^std::(basic_regex::|regex_))", "std::regex"},
      {R"(^std::thread::)", "std::thread"},
      {R"(^alloc::fmt::format)", "format!"},
      {R"(\balloc::(string|str)::)", "String"},
      {R"(\b(hashbrown|collections::hash)::set::)", "HashSet"},
      {R"(\b(hashbrown|collections::hash)::)", "HashMap"},
      {R"(\bcollections::btree::)", "BTreeMap"},
      {R"(\bcollections::vec_deque::)", "VecDeque"},
      {R"(\balloc::(vec|raw_vec|slice)::)", "Vec"},
      {R"(\balloc::boxed::)", "Box"},
      {R"(\balloc::rc::)", "Rc"},
      {R"(\balloc::sync::)", "Arc"},
  }};
  const std::string name = PlainName(function_name);
  for (const auto& [pattern, container] : kContainers) {
    if (HasMatch(name, pattern)) return container;
  }
  return {};
}

}  // namespace profd
