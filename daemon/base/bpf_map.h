#pragma once

#include <bpf/bpf.h>

#include <optional>
#include <vector>

namespace profd {

// A typed view of a BPF map that is owned elsewhere.
template <typename Key, typename Value>
class BpfMap {
 public:
  BpfMap() = default;
  explicit BpfMap(int fd) : fd_(fd) {}

  int fd() const { return fd_; }

  std::optional<Value> Find(const Key& key) const {
    Value value;
    if (bpf_map_lookup_elem(fd_, &key, &value) != 0) return std::nullopt;
    return value;
  }

  // False if the map is full, or memory is short.
  [[nodiscard]] bool Set(const Key& key, const Value& value) const {
    return bpf_map_update_elem(fd_, &key, &value, BPF_ANY) == 0;
  }

  // Also false, with errno EEXIST, if the key is there already.
  [[nodiscard]] bool Insert(const Key& key, const Value& value) const {
    return bpf_map_update_elem(fd_, &key, &value, BPF_NOEXIST) == 0;
  }

  std::vector<Key> Keys() const {
    std::vector<Key> keys;
    for (Key next; bpf_map_get_next_key(fd_, keys.empty() ? nullptr : &keys.back(), &next) == 0;) {
      keys.push_back(next);
    }
    return keys;
  }

  void Erase(const Key& key) const { bpf_map_delete_elem(fd_, &key); }

 private:
  int fd_ = -1;
};

}  // namespace profd
