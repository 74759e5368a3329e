#include "daemon/report/stack_shaper.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace profd {
namespace {

// The C library keeps what is allocated below these until the process ends.
constexpr auto kKeepingFunctions = std::to_array<std::string_view>({
    "_IO_file_doallocate",
    "_IO_wfile_doallocate",
    "_dl_allocate_tls",
    "_dl_non_dynamic_init",
    "_dl_init_static_paths",
    "__libc_init_first",
    "setlocale",
    "tzset",
    "tzset_internal",
    "__tz_convert",
    "getpwuid",
    "getpwuid_r",
    "getpwnam",
    "getpwnam_r",
    "getgrgid",
    "getgrgid_r",
    "getgrnam",
    "getgrnam_r",
    "__new_exitfn",
    "_GLOBAL__sub_I_eh_alloc.cc",
});

std::string_view FileNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsDynamicLinker(std::string_view path) { return FileNameOf(path).starts_with("ld-linux"); }

bool IsLanguageRuntime(std::string_view path) {
  const std::string_view name = FileNameOf(path);
  return name.starts_with("libstdc++") || name.starts_with("libc++") ||
         name.starts_with("libgcc_s") || name.starts_with("libc.so");
}

constexpr NodeId kUntranslated = UINT32_MAX;

}  // namespace

StackShaper::StackShaper(ProfileBuilder& builder, const FrameTree& tree, const FrameNames& names,
                         AllocationFilter filter)
    : builder_(builder),
      tree_(tree),
      names_(names),
      filter_(std::move(filter)),
      translated_(tree.node_count(), kUntranslated),
      roles_(names.size()),
      callees_(names.size()) {
  translated_[kEmptyStack] = kRootNode;
}

NodeId StackShaper::Translate(StackNode node) {
  for (; translated_[node] == kUntranslated; node = tree_.ParentOf(node)) pending_.push_back(node);
  NodeId result = translated_[node];
  for (; !pending_.empty(); pending_.pop_back()) {
    const FrameNames::Named& named = NameOf(pending_.back());
    if (!named.is_ours) result = builder_.AddNode(result, named.location);
    translated_[pending_.back()] = result;
  }
  return result;
}

bool StackShaper::IsCode(StackNode node) const {
  if (node == kEmptyStack) return false;
  const Frame& frame = FrameAt(node);
  return frame.kind != FrameKind::kSynthetic || frame == Frame::Of(Marker::kUnmapped) ||
         frame == Frame::Of(Marker::kBeforeAttach) || frame == Frame::Of(Marker::kScriptStub);
}

NodeId StackShaper::TranslateWhole(StackNode leaf) {
  while (leaf != kEmptyStack && NameOf(leaf).is_ours) leaf = tree_.ParentOf(leaf);
  const NodeId node = Translate(leaf);
  return IsCode(leaf) ? node : builder_.AddNode(node, builder_.AddNamedFrame(kUnknownFrame));
}

NodeId StackShaper::ForLostStack() {
  const NodeId root = builder_.AddNode(kRootNode, builder_.AddNamedFrame(kTruncatedFrame));
  return builder_.AddNode(root, builder_.AddNamedFrame(kUnknownFrame));
}

NodeId StackShaper::ForSample(StackNode leaf) {
  bool is_ours = false;
  StackNode user = leaf;
  for (; user != kEmptyStack; user = tree_.ParentOf(user)) {
    is_ours |= NameOf(user).is_ours;
    if (FrameAt(user).kind != FrameKind::kKernel) break;
  }
  if (!is_ours) return TranslateWhole(leaf);
  return builder_.AddNode(Translate(user), builder_.AddNamedFrame(kProbeFrame));
}

NodeId StackShaper::ForCall(StackNode leaf) {
  while (leaf != kEmptyStack && NameOf(leaf).is_ours) leaf = tree_.ParentOf(leaf);
  if (!IsCode(leaf)) return TranslateWhole(leaf);
  std::optional<LocationId>& callee = callees_[tree_.FrameOf(leaf)];
  if (!callee) {
    // The call is to the function itself, even if it begins with another that was inlined.
    Location location = builder_.profile().locations[NameOf(leaf).location];
    location.lines.erase(location.lines.begin(), location.lines.end() - 1);
    callee = builder_.AddLocation(location);
  }
  return builder_.AddNode(Translate(tree_.ParentOf(leaf)), *callee);
}

std::optional<NodeId> StackShaper::ForAllocation(StackNode leaf) {
  StackNode site = leaf;
  while (IsCode(site) && !RoleOf(site).site) site = tree_.ParentOf(site);
  for (StackNode node = site; !filter_.ignore_fns.empty() && IsCode(node);
       node = tree_.ParentOf(node)) {
    const Role& role = RoleOf(node);
    if (role.is_ignored) return std::nullopt;
    if (role.site && !role.is_nameless) break;
  }
  const NodeId node = IsCode(site)
                          ? builder_.AddNode(Translate(tree_.ParentOf(site)), *RoleOf(site).site)
                          : TranslateWhole(leaf);
  if (!IsRuntimeBlock(leaf)) return node;
  StackNode root = leaf;
  while (tree_.ParentOf(root) != kEmptyStack) root = tree_.ParentOf(root);
  return FrameAt(root) == Frame::Of(Marker::kTruncated) ? node : UnderRuntimeRoot(node);
}

StackNode StackShaper::FindMapper(StackNode leaf) const {
  constexpr size_t kSearchedFrames = 4;
  static const RE2 wrappers("_*(GI_+)?(mmap(64)?|mremap|syscall)");
  const Profile& profile = builder_.profile();
  StackNode mapper = leaf;
  for (size_t depth = 0; depth < kSearchedFrames && IsCode(leaf); ++depth) {
    const Line& outermost = profile.locations[NameOf(leaf).location].lines.back();
    leaf = tree_.ParentOf(leaf);
    if (IsCode(leaf) && RE2::FullMatch(profile.functions[outermost.function].name, wrappers))
      mapper = leaf;
  }
  return mapper;
}

NodeId StackShaper::ForMapping(StackNode leaf) {
  const StackNode mapper = FindMapper(leaf);
  return ForAllocation(mapper).value_or(TranslateWhole(mapper));
}

StackShaper::Origin StackShaper::OriginOf(StackNode leaf) {
  if (leaf == kEmptyStack) return Origin::kProgram;
  if (NameOf(leaf).is_ours) return Origin::kOwnLibrary;
  for (StackNode node = leaf; node != kEmptyStack; node = tree_.ParentOf(node)) {
    if (NameOf(node).is_ours) return Origin::kBelowHook;
  }
  return RoleOf(leaf).is_dynamic_linker ? Origin::kDynamicLinker : Origin::kProgram;
}

NodeId StackShaper::UnderRuntimeRoot(NodeId node) {
  std::vector<LocationId> stack;
  for (const LocationId location : builder_.profile().Stack(node)) stack.push_back(location);
  node = builder_.AddNode(kRootNode, builder_.AddNamedFrame(kRuntimeFrame));
  for (; !stack.empty(); stack.pop_back()) node = builder_.AddNode(node, stack.back());
  return node;
}

const StackShaper::Role& StackShaper::RoleOf(StackNode node) {
  Role& role = roles_[tree_.FrameOf(node)];
  if (std::exchange(role.is_known, true) || NameOf(node).is_ours) return role;
  const Profile& profile = builder_.profile();
  const auto name_of = [&](const Line& line) -> const std::string& {
    return profile.functions[line.function].name;
  };
  Location location = profile.locations[NameOf(node).location];
  const ObjectId object = profile.functions[location.lines.back().function].object;
  role.is_dynamic_linker = IsDynamicLinker(profile.objects[object].path);
  role.is_language_runtime = IsLanguageRuntime(profile.objects[object].path);
  role.keeps_blocks = std::ranges::any_of(location.lines, [&](const Line& line) {
    return std::ranges::count(kKeepingFunctions, name_of(line)) > 0;
  });
  const auto kept = std::ranges::find_if(
      location.lines, [&](const Line& line) { return !filter_.Drops(name_of(line)); });
  if (kept == location.lines.end()) return role;
  role.is_ignored = filter_.Ignores(name_of(*kept));
  role.is_nameless = IsNameless(name_of(*kept));
  location.lines.erase(location.lines.begin(), kept);
  role.site = builder_.AddLocation(location);
  return role;
}

// The dynamic linker's own blocks, those of a runtime's constructor, and the C library's caches.
bool StackShaper::IsRuntimeBlock(StackNode leaf) {
  constexpr size_t kSearchedFrames = 8;
  bool only_runtime = true;
  size_t searched = 0;
  for (; leaf != kEmptyStack && searched < kSearchedFrames; leaf = tree_.ParentOf(leaf)) {
    if (NameOf(leaf).is_ours) continue;
    const Role& role = RoleOf(leaf);
    if (role.keeps_blocks || (only_runtime && role.is_dynamic_linker)) return true;
    only_runtime &= role.is_language_runtime;
    searched++;
  }
  return false;
}

}  // namespace profd
