#include "daemon/base/bpf_map.h"

#include <bpf/bpf.h>

#include <cstdint>
#include <mutex>
#include <vector>

#include "common/error.h"

namespace profd {
namespace {

class MapInKernel final : public MapStorage {
 public:
  MapInKernel(int fd, size_t key_bytes, size_t value_bytes)
      : fd_(fd), key_bytes_(key_bytes), value_bytes_(value_bytes) {}

  bool Find(const void* key, void* value) override {
    return bpf_map_lookup_elem(fd_, key, value) == 0;
  }

  bool Store(const void* key, const void* value, bool may_replace) override {
    return bpf_map_update_elem(fd_, key, value, may_replace ? BPF_ANY : BPF_NOEXIST) == 0;
  }

  void Erase(const void* keys, size_t count) override {
    // Arrays have no batch operations.
    if (count == 1) {
      bpf_map_delete_elem(fd_, keys);
      return;
    }
    // A batch stops at the first key that is missing, and says how many came before it.
    for (size_t next = 0; next < count;) {
      auto erased = static_cast<uint32_t>(count - next);
      const std::byte* rest = static_cast<const std::byte*>(keys) + next * key_bytes_;
      if (bpf_map_delete_batch(fd_, rest, &erased, nullptr) != -ENOENT) return;
      next += erased + 1;
    }
  }

  void ForEach(const Visitor& visit) override {
    constexpr uint32_t kBatch = 1024;
    if (fd_ < 0) return;
    const std::lock_guard lock(batch_mutex_);
    keys_.resize(kBatch * key_bytes_);
    values_.resize(kBatch * value_bytes_);
    uint64_t cursor = 0;
    for (void* from = nullptr;; from = &cursor) {
      uint32_t count = kBatch;
      const int result =
          bpf_map_lookup_batch(fd_, from, &cursor, keys_.data(), values_.data(), &count, nullptr);
      if (result != 0 && result != -ENOENT) ThrowErrno("cannot read a BPF map", -result);
      for (size_t i = 0; i < count; i++) visit(&keys_[i * key_bytes_], &values_[i * value_bytes_]);
      if (result == -ENOENT) return;
    }
  }

 private:
  const int fd_;
  const size_t key_bytes_;
  const size_t value_bytes_;
  std::mutex batch_mutex_;
  std::vector<std::byte> keys_;
  std::vector<std::byte> values_;
};

}  // namespace

std::shared_ptr<MapStorage> KernelMapStorage(int fd, size_t key_bytes, size_t value_bytes) {
  return std::make_shared<MapInKernel>(fd, key_bytes, value_bytes);
}

}  // namespace profd
