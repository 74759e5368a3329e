#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <utility>

#include "daemon/model/tally.h"

namespace profd {

// Translates the BPF programs' IDs of one process's stacks. Those change with every unmapping of
// code, so they must not be kept for ever. The programs send a stack again in each era in which
// they use it, and an era's counts have all been read before the next has ended.
class KernelStackIds {
 public:
  void Add(uint64_t kernel_id, uint32_t era, StackId stack) {
    if (static_cast<int32_t>(era - era_) > 0 || current_.empty()) {
      era_ = era;
      previous_ = std::exchange(current_, {});
    }
    current_[kernel_id] = stack;
  }

  StackId Find(uint64_t kernel_id) const {
    for (const Ids* ids : {&current_, &previous_}) {
      if (const auto found = ids->find(kernel_id); found != ids->end()) return found->second;
    }
    return Tally::kLostStack;
  }

  void ForgetCopies() {
    for (Ids* ids : {&current_, &previous_}) {
      absl::erase_if(*ids, [](const auto& id) { return (id.first & STACK_COPIED) != 0; });
    }
  }

 private:
  using Ids = absl::flat_hash_map<uint64_t, StackId>;

  uint32_t era_ = 0;
  Ids current_;
  Ids previous_;
};

}  // namespace profd
