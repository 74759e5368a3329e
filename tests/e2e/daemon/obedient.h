#pragma once

#include <string>

#include "tests/support/daemon.h"

namespace profd::test {

// A running programs/obedient.c.
class Obedient : public Child {
 public:
  explicit Obedient(const Args& command = {Program("obedient")}, const ChildOptions& options = {})
      : Child(command, options) {
    AwaitReady(*this);
  }

  std::string Do(const std::string& order) {
    Write(order + "\n");
    return ReadLine();
  }

  std::string id() const { return std::to_string(pid()); }
};

// `profctl attach ARGUMENTS...`.
inline Recorded AttachTo(const DaemonClient& daemon, const Args& arguments) {
  const std::string id = daemon.ProfctlOk(Concat({"attach"}, arguments));
  return {daemon.socket(), id.substr(0, id.find('\n'))};
}

}  // namespace profd::test
