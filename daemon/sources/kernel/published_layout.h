#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "daemon/model/code/interpreter_watch.h"
#include "daemon/sources/kernel/kernel.h"

namespace profd {

// A traced process's mappings as the BPF programs see them. Stacks through any that is left out are
// copied, and walked here.
class PublishedLayout {
 public:
  PublishedLayout(Kernel& kernel, uint32_t serial) : kernel_(kernel), serial_(serial) {}
  PublishedLayout(const PublishedLayout&) = delete;
  PublishedLayout& operator=(const PublishedLayout&) = delete;
  ~PublishedLayout() { Withdraw(); }

  // Leaves out the files whose tables are not loaded.
  void Publish(std::span<const Mapping> live, uint32_t epoch, InterpreterWatch& interpreter);
  // Tells the programs to leave the process alone.
  void Mute();
  void Withdraw();

 private:
  void EraseList();

  Kernel& kernel_;
  const uint32_t serial_;
  uint32_t list_ = 0;
  std::vector<code_mapping> entries_;
};

}  // namespace profd
