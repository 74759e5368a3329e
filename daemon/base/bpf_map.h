#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>

namespace profd {

// Where a map's entries are kept: in the kernel, or for a test in memory. Keys and values are
// bytes of the map's own sizes. Thread-safe.
class MapStorage {
 public:
  using Visitor = std::function<void(const void* key, const void* value)>;

  virtual ~MapStorage() = default;

  virtual bool Find(const void* key, void* value) = 0;
  // Sets errno on failure.
  virtual bool Store(const void* key, const void* value, bool may_replace) = 0;
  // Skips the keys that are not there.
  virtual void Erase(const void* keys, size_t count) = 0;
  // An entry that is added or erased meanwhile may be missed. `visit` must not call ForEach.
  virtual void ForEach(const Visitor& visit) = 0;
};

// Does not own the descriptor. With a negative one, the map is empty and rejects every write.
std::shared_ptr<MapStorage> KernelMapStorage(int fd, size_t key_bytes, size_t value_bytes);

// A typed view of a map that is shared with the BPF programs.
template <typename Key, typename Value>
class BpfMap {
 public:
  BpfMap() : BpfMap(-1) {}
  explicit BpfMap(int fd) : storage_(KernelMapStorage(fd, sizeof(Key), sizeof(Value))) {}
  explicit BpfMap(std::shared_ptr<MapStorage> storage) : storage_(std::move(storage)) {}

  std::optional<Value> Find(const Key& key) const {
    Value value;
    if (!storage_->Find(&key, &value)) return std::nullopt;
    return value;
  }

  // False if the map is full, or memory is short.
  [[nodiscard]] bool Set(const Key& key, const Value& value) const {
    return storage_->Store(&key, &value, /*may_replace=*/true);
  }

  // Also false, with errno EEXIST, if the key is there already.
  [[nodiscard]] bool Insert(const Key& key, const Value& value) const {
    return storage_->Store(&key, &value, /*may_replace=*/false);
  }

  // For hash maps. It reads in batches, and throws an Error if the kernel refuses.
  void ForEach(const std::function<void(const Key&, const Value&)>& visit) const {
    storage_->ForEach([&](const void* key, const void* value) {
      visit(*static_cast<const Key*>(key), *static_cast<const Value*>(value));
    });
  }

  void Erase(const Key& key) const { storage_->Erase(&key, 1); }
  // For hash maps. It takes one system call if all the keys are there.
  void EraseAll(std::span<const Key> keys) const { storage_->Erase(keys.data(), keys.size()); }

 private:
  std::shared_ptr<MapStorage> storage_;
};

}  // namespace profd
