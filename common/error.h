#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace profd {

// A failure whose message is shown to the user unchanged. It is one line with the cause and the
// remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The user asked for something that makes no sense; programs exit with 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

inline std::string ErrnoText(int code = errno) { return std::generic_category().message(code); }

[[noreturn]] inline void ThrowErrno(const std::string& what, int code = errno) {
  throw Error(what + ": " + ErrnoText(code));
}

}  // namespace profd
