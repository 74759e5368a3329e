#pragma once

// Tells the standard libraries and runtimes of C, C++, Rust and Python from the user's own code.

#include <string>
#include <string_view>

#include "profile/profile.h"

namespace profd {

// It goes by the function's object, then by its source path, and by its name only if it has no
// source. So a user's specialization of std::hash, or implementation of Display, is theirs.
bool IsLibraryCode(const Profile& profile, const Function& function);

// Whether a script's file is of the standard library, and not of an installed package.
bool IsStandardScript(std::string_view path);
// Whether native code that a script calls comes from the system or from a package.
bool IsInstalledObject(std::string_view path);

// What users call the container that a library function belongs to, such as std::string or Vec.
// Empty for any other function.
std::string_view ContainerOf(std::string_view function_name);

// The name without parameters, template arguments and internal prefixes, such as strdup.
std::string PlainName(std::string_view function_name);

}  // namespace profd
