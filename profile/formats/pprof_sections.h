#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.h"
#include "profile/limits.h"

namespace profd::pprof {

// A pprof file's top-level fields, which may come in any order, sorted by kind and not yet decoded.
class Sections {
 public:
  explicit Sections(std::string_view file) : file_(file) {}

  void Scan();

  const std::vector<std::string_view>& messages(uint32_t tag) const { return messages_.at(tag); }
  uint64_t number(uint32_t tag) const { return numbers_.at(tag); }
  uint64_t version() const { return version_; }  // 0 for another profiler's file.
  std::string_view extras() const { return extras_; }
  ReadingBudget& budget() { return budget_; }

  // An entry of the string table; the copy is charged to the budget.
  std::string Text(uint64_t index);

  // Notes the message's position, which later errors report.
  std::string_view Enter(std::string_view message);
  size_t place() const { return place_; }

 private:
  static constexpr size_t kTags = 15;

  std::string_view file_;
  std::array<std::vector<std::string_view>, kTags> messages_;
  std::array<uint64_t, kTags> numbers_{};
  uint64_t version_ = 0;
  std::string_view extras_;
  ReadingBudget budget_;
  size_t place_ = 0;
};

// A message's numeric fields, by tag; 0 for those that are absent.
class Numbers {
 public:
  explicit Numbers(std::string_view message);
  uint64_t operator[](uint32_t tag) const { return tag < low_.size() ? low_.at(tag) : ours_; }
  bool has_ours() const { return has_ours_; }

 private:
  std::array<uint64_t, 8> low_{};
  uint64_t ours_ = 0;  // No such message has more than one field of ours.
  bool has_ours_ = false;
};

// Maps a file's IDs to their items. IDs may be any numbers, but usually count up from 1.
template <typename T>
class IdTable {
 public:
  explicit IdTable(const char* what) : what_(what) {}

  void Add(uint64_t id, const T& item) {
    if (id == 0 || id <= dense_.size() || sparse_.contains(id)) Fail(id, "is zero or used twice");
    if (id == dense_.size() + 1) {
      dense_.push_back(item);
    } else {
      sparse_.emplace(id, item);
    }
  }

  const T& At(uint64_t id) const {
    if (id != 0 && id <= dense_.size()) return dense_[id - 1];
    const auto found = sparse_.find(id);
    if (found == sparse_.end()) Fail(id, "is not defined");
    return found->second;
  }

 private:
  [[noreturn]] void Fail(uint64_t id, const char* why) const {
    throw Error(std::string(what_) + " ID " + std::to_string(id) + " " + why);
  }

  const char* what_;
  std::vector<T> dense_;
  absl::flat_hash_map<uint64_t, T> sparse_;
};

}  // namespace profd::pprof
