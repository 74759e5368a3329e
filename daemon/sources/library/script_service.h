#pragma once

#include <memory>

#include "daemon/model/traced_process.h"
#include "daemon/sources/library/remote_control.h"
#include "preload/channel.h"

namespace profd {

// Keeps the library of one session informed of its process's interpreter.
class ScriptService {
 public:
  struct Wishes {
    bool frames = false;
    bool objects = false;
  };

  ScriptService(channel::Header& region, const RemoteControl& control, TracedProcess& traced,
                Wishes wishes)
      : region_(region), control_(control), traced_(traced), wishes_(wishes) {}

  // `code_generation` is that of the ScriptCodes that the session feeds.
  void Serve(uint32_t code_generation);

 private:
  channel::Header& region_;
  const RemoteControl& control_;
  TracedProcess& traced_;
  const Wishes wishes_;
  std::shared_ptr<const Interpreter> told_;
  uint32_t changes_ = 0;
};

}  // namespace profd
