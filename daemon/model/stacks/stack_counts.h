#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <tuple>
#include <vector>

#include "bpf/shared.h"
#include "daemon/model/stacks/frame_tree.h"
#include "daemon/model/stacks/stack_detail.h"

namespace profd {

// Numbers one process's stacks densely from 0.
using StackId = uint32_t;

// Identifies the thread that a count belongs to. It is the thread's ID if the source does not know
// the thread's name, and otherwise a negative number that stands for the thread under one of its
// names.
using ThreadKey = int32_t;

struct NumberedStack {
  StackNode node = kEmptyStack;
  StackDetail detail = StackDetail::kFull;
  bool ignored = false;  // By --ignore-fn.
};

// One process's stacks, and their counts by kind and thread.
class StackCounts {
 public:
  // With the slack of the containers.
  static constexpr size_t kBytesPerStack = 48;
  static constexpr size_t kBytesPerFurtherCount = 56;

  size_t size() const { return entries_.size(); }
  StackId Add(const NumberedStack& stack) {
    entries_.push_back({.node = stack.node, .detail = stack.detail, .ignored = stack.ignored});
    return entries_.size() - 1;
  }
  NumberedStack operator[](StackId id) const {
    const Entry& entry = entries_[id];
    return {entry.node, entry.detail, entry.ignored};
  }

  // Null if that sum would need more memory.
  amount* Find(count_kind kind, ThreadKey thread, StackId stack) {
    Entry& entry = entries_[stack];
    if (entry.kind == COUNT_KINDS) {
      entry.kind = kind;
      entry.thread = thread;
    }
    if (entry.kind == kind && entry.thread == thread) return &entry.sum;
    const auto found = further_.find({kind, thread, stack});
    return found == further_.end() ? nullptr : &found->second;
  }
  amount& Insert(count_kind kind, ThreadKey thread, StackId stack) {
    return further_[{kind, thread, stack}];
  }

  // Calls `visit(kind, thread, stack, sum)`.
  void ForEach(const auto& visit) const {
    for (StackId id = 0; id < entries_.size(); id++) {
      const Entry& entry = entries_[id];
      if (entry.kind == COUNT_KINDS) continue;
      visit(static_cast<count_kind>(entry.kind), entry.thread, id, entry.sum);
    }
    for (const auto& [key, sum] : further_) {
      visit(std::get<count_kind>(key), std::get<ThreadKey>(key), std::get<StackId>(key), sum);
    }
  }
  // No fewer than ForEach visits.
  size_t sum_count() const { return entries_.size() + further_.size(); }

 private:
  // Most stacks are seen by one thread and one metric, so the first sum needs no hash table.
  struct Entry {
    amount sum{};
    ThreadKey thread = 0;
    StackNode node = kEmptyStack;
    uint8_t kind = COUNT_KINDS;  // Until there is a sum.
    StackDetail detail = StackDetail::kFull;
    bool ignored = false;
  };

  std::vector<Entry> entries_;
  absl::flat_hash_map<std::tuple<count_kind, ThreadKey, StackId>, amount> further_;
};

}  // namespace profd
