#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "daemon/model/stacks/stack_store.h"
#include "interpreters/interpreter.h"

namespace profd {

// The codes that one source has described, by their keys. A script can make new ones for ever, so
// only the last two generations are kept, and the source describes its codes anew in each. For one
// thread at a time.
class ScriptCodes {
 public:
  explicit ScriptCodes(StackStore& store) : store_(store) {}

  // The part is not trusted. It begins a generation if the present one has grown too large.
  void Add(const script_part& part);
  void BeginGeneration();
  uint32_t generation() const { return generation_; }

  // The frame for a frame word. Its function is [unknown] if the code was not described.
  Frame Locate(uint64_t word, const Interpreter& interpreter, count_kind kind);

 private:
  struct Described {
    struct Field {
      std::string bytes;
      uint32_t whole_bytes = UINT32_MAX;
      uint8_t character_bytes = 0;
    };
    std::array<Field, SCRIPT_FIELDS> fields;
    uint32_t first_line = 0;
    std::optional<CodeId> id;
    absl::flat_hash_map<uint32_t /*position*/, uint32_t> lines;
  };
  using Generation = absl::node_hash_map<uint64_t /*key*/, Described>;

  // Null if it is unknown. Moves it to the present generation.
  Described* Find(uint64_t key);

  StackStore& store_;
  Generation current_;
  Generation previous_;
  size_t current_bytes_ = 0;
  uint32_t generation_ = 0;
};

}  // namespace profd
