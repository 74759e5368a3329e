#pragma once

#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "daemon/base/bpf_map.h"

namespace profd {

// Stands in for a BPF hash map, in a daemon without privileges and in tests.
class MemoryMap final : public MapStorage {
 public:
  MemoryMap(size_t key_bytes, size_t value_bytes)
      : key_bytes_(key_bytes), value_bytes_(value_bytes) {}

  // While it is full it takes no new key.
  void SetFull(bool full) {
    const std::lock_guard lock(mutex_);
    full_ = full;
  }

  size_t size() const {
    const std::lock_guard lock(mutex_);
    return entries_.size();
  }

  bool Find(const void* key, void* value) override {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(Copy(key, key_bytes_));
    if (found != entries_.end()) std::memcpy(value, found->second.data(), value_bytes_);
    return found != entries_.end();
  }

  bool Store(const void* key, const void* value, bool may_replace) override {
    const std::lock_guard lock(mutex_);
    const bool exists = entries_.contains(Copy(key, key_bytes_));
    if (exists ? !may_replace : full_) {
      errno = exists ? EEXIST : E2BIG;
      return false;
    }
    entries_[Copy(key, key_bytes_)] = Copy(value, value_bytes_);
    return true;
  }

  void Erase(const void* keys, size_t count) override {
    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < count; i++) {
      entries_.erase(Copy(static_cast<const char*>(keys) + i * key_bytes_, key_bytes_));
    }
  }

  void ForEach(const Visitor& visit) override {
    std::unique_lock lock(mutex_);
    const std::map<std::string, std::string> entries = entries_;
    lock.unlock();
    for (const auto& [key, value] : entries) visit(key.data(), value.data());
  }

 private:
  static std::string Copy(const void* bytes, size_t size) {
    return {static_cast<const char*>(bytes), size};
  }

  const size_t key_bytes_;
  const size_t value_bytes_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string> entries_;
  bool full_ = false;
};

}  // namespace profd
