#include "profile/scripts.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "profile/allocation_filter.h"
#include "profile/stack_tree.h"
#include "profile/text.h"
#include "profile/transforms.h"

namespace profd {
namespace {

// By LocationId.
template <typename Predicate>
std::vector<bool> FindLocationsOf(const Profile& profile, Predicate predicate) {
  std::vector<bool> functions(profile.functions.size());
  std::transform(profile.functions.begin(), profile.functions.end(), functions.begin(), predicate);
  std::vector<bool> locations(profile.locations.size());
  for (LocationId id = 0; id < locations.size(); ++id) {
    locations[id] = functions[profile.locations[id].lines.front().function];
  }
  return locations;
}

// A program that embeds the interpreter in its own file keeps the functions that are its own.
std::vector<bool> FindInterpreterLocations(const Profile& profile) {
  static const RE2 whole_object(R"re(^(lib|platform-)?python[\d.]*[a-z]?(\.so[\d.]*|-dbg)?$)re");
  static const RE2 name("^_?Py");
  static const RE2 source(R"re((^|/)(Python|Objects|Modules|Include|Parser)/)re");
  enum class Share : uint8_t { kNone, kPart, kAll };
  std::vector<Share> shares(profile.objects.size());
  for (const Function& function : profile.functions) {
    if (!function.name.starts_with("_PyEval_EvalFrameDefault")) continue;
    const std::string base(BaseName(profile.objects[function.object].path));
    shares[function.object] = RE2::PartialMatch(base, whole_object) ? Share::kAll : Share::kPart;
  }
  return FindLocationsOf(profile, [&](const Function& function) {
    if (function.name == kScriptStubFrame) return true;
    if (shares[function.object] != Share::kPart) return shares[function.object] == Share::kAll;
    return IsNameless(function.name) || RE2::PartialMatch(function.name, name) ||
           RE2::PartialMatch(profile.files[function.file], source);
  });
}

// From the stacks that have a script's frame. `removed` is by LocationId.
// So is `inlined`, for frames that go only where a script's frame calls them.
void RemoveFromScriptStacks(Profile& profile, const std::vector<bool>& removed,
                            const std::vector<bool>& inlined) {
  const std::vector<bool> in_scripts = FindNodesInScripts(profile);
  std::vector<Node> nodes(1);
  NodeInterner interner(nodes);
  NodeMapper keep(profile.nodes, [&](NodeId parent, NodeId node) {
    return interner.Add(parent, profile.nodes[node].location);
  });
  NodeMapper thin(profile.nodes, [&](NodeId parent, NodeId node) {
    const LocationId at = profile.nodes[node].location;
    const bool is_inlined = inlined[at] && parent != kRootNode &&
                            IsScript(profile, InnermostFunction(profile, nodes[parent].location));
    return removed[at] || is_inlined ? parent : interner.Add(parent, at);
  });
  for (Sample& sample : profile.samples) {
    sample.node = in_scripts[sample.node] ? thin(sample.node) : keep(sample.node);
  }
  profile.nodes = std::move(nodes);
}

std::vector<bool> FindScriptLocations(const Profile& profile) {
  return FindLocationsOf(profile, [&](auto& function) { return IsScript(profile, function); });
}

}  // namespace

bool HasScripts(const Profile& profile) {
  return std::ranges::count(profile.objects, kPythonObject, &Object::path) != 0;
}

std::vector<bool> FindNodesInScripts(const Profile& profile) {
  if (!HasScripts(profile)) return {};
  const std::vector<bool> scripts = FindScriptLocations(profile);
  std::vector<bool> nodes(profile.nodes.size());
  for (NodeId id = 1; id < nodes.size(); ++id) {
    nodes[id] = nodes[profile.nodes[id].parent] || scripts[profile.nodes[id].location];
  }
  return nodes;
}

std::vector<bool> FindSamplesLackingScriptFrames(const Profile& profile) {
  if (!HasScripts(profile)) return std::vector<bool>(profile.samples.size());
  return FindSamplesThrough(profile, FindLocationsOf(profile, [&](const Function& function) {
                              return IsScript(profile, function) && function.name == kUnknownFrame;
                            }));
}

std::string_view ShortScriptPath(std::string_view path) {
  constexpr std::string_view kFrozen = "<frozen ";
  if (path.starts_with(kFrozen) && path.ends_with('>')) {
    return path.substr(kFrozen.size(), path.size() - kFrozen.size() - 1);
  }
  const std::string_view base = BaseName(path);
  if (!base.starts_with("__") || base.size() == path.size()) return base;
  const std::string_view folder = BaseName(path.substr(0, path.size() - base.size() - 1));
  return path.substr(path.size() - base.size() - 1 - folder.size());
}

void RemoveScriptFrames(Profile& profile) {
  if (HasScripts(profile))
    RemoveFromScriptStacks(profile, FindScriptLocations(profile),
                           std::vector<bool>(profile.locations.size()));
}

void FoldInterpreter(Profile& profile) {
  if (!HasScripts(profile)) return;
  ExpandInlinedFrames(profile);
  // What Python's JIT has compiled.
  const std::vector<bool> nameless = FindLocationsOf(profile, [&](const Function& function) {
    return profile.objects[function.object].path == "[anonymous]";
  });
  RemoveFromScriptStacks(profile, FindInterpreterLocations(profile), nameless);
}

}  // namespace profd
