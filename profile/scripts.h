#pragma once

// A profile's Python frames. Each lies just below the native frame of the interpreter that ran it.

#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace profd {

inline constexpr std::string_view kPythonObject = "[python]";
// Under -X perf, each call of the evaluator goes through generated code.
inline constexpr std::string_view kScriptStubFrame = "py::stub";

inline bool IsScript(const Profile& profile, const Function& function) {
  return profile.objects[function.object].path == kPythonObject;
}

bool HasScripts(const Profile& profile);

// By NodeId: whether the stack has a frame of a script. Empty if the profile has none.
std::vector<bool> FindNodesInScripts(const Profile& profile);
// By SampleId: whether the stack has such a frame that could not be read.
std::vector<bool> FindSamplesLackingScriptFrames(const Profile& profile);

// Such as app.py, or json/__init__.py.
std::string_view ShortScriptPath(std::string_view path);

// These two keep every SampleId. The first leaves the native stacks.
void RemoveScriptFrames(Profile& profile);
// Takes the interpreter's own frames out of the stacks that have a script's, so that their cost is
// their caller's. It expands inlined frames.
void FoldInterpreter(Profile& profile);

}  // namespace profd
