#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "daemon/model/stacks/script_codes.h"
#include "interpreters/cpython/process.h"
#include "interpreters/interleave.h"

namespace profd::test {
namespace {

using Words = std::vector<uint64_t>;

constexpr uint64_t kEvaluatorAddress = 0x5000;
constexpr uint64_t kColdAddress = 0x100;

cpython::Process PythonOfVersion(uint16_t minor) {
  return {{.cpython = {.minor = minor}},
          {.evaluator = {kEvaluatorAddress, 0x100}, .cold_evaluator = {kColdAddress, 0x10}}};
}

// A stack whose true order is known, and the two lists that a source would give for it.
struct MadeUpMix {
  MadeUpMix(std::mt19937& random, bool has_anchors) {
    // It may wrap around, as the low half of an address can.
    uint32_t stack_pointer = random() % 2 == 0 ? random() : -static_cast<uint32_t>(random() % 4096);
    for (size_t depth = 0, size = 3 + random() % 40; depth < size; ++depth) {
      const bool evaluates = depth == 1 || (depth + 1 < size && random() % 3 == 0);
      const uint32_t bytes = 16 * (1 + random() % 30);
      for (size_t frames = has_anchors ? 1 + random() % 4 : 1; evaluates && frames > 0; --frames) {
        words.push_back(script_frame_word(2 + random() % 1000, random() % 50));
        whole.push_back(words.back());
      }
      if (evaluates && has_anchors)
        words.push_back(script_anchor_word(stack_pointer + random() % bytes));
      const uint64_t evaluator = random() % 5 == 0 ? kColdAddress : kEvaluatorAddress;
      native.push_back(evaluates ? evaluator : 0x10000 + random() % 1000);
      whole.push_back(native.back());
      stack_pointers.push_back(stack_pointer);
      stack_pointer += bytes;
    }
  }

  Words whole, native, words;
  std::vector<uint32_t> stack_pointers;
};

Words Only(Words words, bool scripts) {
  std::erase_if(words, [=](uint64_t word) { return IsScriptFrame(word) != scripts; });
  return words;
}

void Describe(ScriptCodes& codes, uint64_t key, script_field field, std::string_view bytes,
              uint8_t character_bytes = 1) {
  script_part part{key,
                   10,
                   static_cast<uint32_t>(bytes.size()),
                   0,
                   0,
                   static_cast<uint8_t>(field),
                   character_bytes};
  do {
    part.bytes = bytes.copy(reinterpret_cast<char*>(part.data), SCRIPT_PART_BYTES, part.offset);
    codes.Add(part);
    part.offset += part.bytes;
  } while (part.offset < bytes.size());
}

TEST_CASE("a script's frames are put back where they ran") {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    INFO("seed ", seed);
    std::mt19937 random(seed);
    const cpython::Process python = PythonOfVersion(seed % 2 == 0 ? 9 : 12);
    const MadeUpMix mix(random, python.has_anchors());
    Words mixed;
    REQUIRE(Interleave(python, mix.native, true, {mix.words, mix.stack_pointers}, mixed));
    REQUIRE(mixed == mix.whole);

    // A native stack that ends early loses none of the script's frames.
    const Words fewer(mix.native.begin(), mix.native.begin() + 1 +
                                              static_cast<int>(random() % (mix.native.size() - 1)));
    REQUIRE_FALSE(Interleave(python, fewer, false, {mix.words, mix.stack_pointers}, mixed));
    REQUIRE(Only(mixed, true) == Only(mix.whole, true));
    REQUIRE(Only(mixed, false) == fewer);

    // A chain that breaks leaves the inner end of the true stack.
    const Words torn(mix.words.begin(),
                     mix.words.begin() + 1 + static_cast<int>(random() % mix.words.size()));
    REQUIRE_FALSE(Interleave(python, mix.native, true, {torn, mix.stack_pointers, true}, mixed));
    REQUIRE(mixed.size() <= mix.whole.size());
    REQUIRE(std::equal(mixed.begin(), mixed.end(), mix.whole.begin()));
  }
}

TEST_CASE("an evaluator without frames is marked, unless it is only starting") {
  const cpython::Process python = PythonOfVersion(9);
  const uint64_t frame = script_frame_word(7, 1);
  const Words native{kEvaluatorAddress, 0x10000, kEvaluatorAddress, 0x10001};
  Words mixed;
  CHECK(Interleave(python, native, true, {}, mixed));
  CHECK(mixed.front() == kUnknownScriptFrame);
  CHECK(Interleave(python, native, true, {.words = {&frame, 1}}, mixed));
  CHECK(mixed == Words{kEvaluatorAddress, 0x10000, frame, kEvaluatorAddress, 0x10001});
}

TEST_CASE("a call of the evaluator that the chain does not cover is marked") {
  const uint64_t frame = script_frame_word(7, 1);
  const Words native{0x10000, 0x10001, kEvaluatorAddress, kEvaluatorAddress, 0x10002};
  const std::vector<uint32_t> stack_pointers{0, 16, 32, 48, 64};
  Words mixed;
  Interleave(PythonOfVersion(11), native, true,
             {Words{frame, script_anchor_word(50)}, stack_pointers}, mixed);
  CHECK(Only(mixed, true) == Words{kUnknownScriptFrame, frame});
  Interleave(PythonOfVersion(9), native, true, {Words{frame}}, mixed);
  CHECK(Only(mixed, true) == Words{frame, kUnknownScriptFrame});
}

TEST_CASE("a code is named from its parts, for two generations after its last use") {
  const cpython::Process python = PythonOfVersion(10);
  StackStore store;
  ScriptCodes codes(store);
  const auto name_of = [&](uint64_t key) {
    return store.code(codes.Locate(script_frame_word(key, 0), python, COUNT_SAMPLES).code)
        .function.name;
  };
  const std::string path(1500, 'p');
  Describe(codes, 5, SCRIPT_NAME, std::string("\xf6\x00\x0d\x54\x00\xd8", 6), 2);
  CHECK(name_of(5) == "[unknown]");
  Describe(codes, 5, SCRIPT_FILE, path);
  Describe(codes, 5, SCRIPT_LINES, "\x04\x01\x02\x03");
  CHECK(name_of(5) == "ö名\ufffd");
  const Frame frame = codes.Locate(script_frame_word(5, 3), python, COUNT_SAMPLES);
  CHECK(store.code(frame.code).path == path);
  CHECK(frame.offset == 14);

  Describe(codes, 5, SCRIPT_NAME, "another");
  Describe(codes, 5, SCRIPT_FILE, "b.py");
  codes.BeginGeneration();
  CHECK(name_of(5) == "another");
  codes.BeginGeneration();
  codes.BeginGeneration();
  CHECK(name_of(5) == "[unknown]");
}

TEST_CASE("random parts and words always give a frame") {
  std::mt19937_64 random(1);
  StackStore store;
  ScriptCodes codes(store);
  for (int round = 0; round < 20'000; ++round) {
    const cpython::Process python = PythonOfVersion(9 + round % 6);
    script_part part{2 + random() % 8, static_cast<uint32_t>(random())};
    part.bytes = random() % 600;
    part.offset = random() % 4 == 0 ? random() : 0;
    part.field_bytes = random() % 4 == 0 ? random() : part.bytes;
    part.field = random() % 4;
    part.character_bytes = random() % 6;
    for (uint8_t& byte : part.data) byte = random();
    codes.Add(part);
    const Frame frame =
        codes.Locate(script_frame_word(part.key, random() % 300), python, COUNT_SAMPLES);
    REQUIRE(frame.kind == FrameKind::kScript);
    REQUIRE(frame.offset <= INT32_MAX);
  }
}

}  // namespace
}  // namespace profd::test
