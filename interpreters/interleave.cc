#include "interpreters/interleave.h"

#include <algorithm>
#include <iterator>

namespace profd {
namespace {

// A longer step between two stack pointers is a change of stacks.
constexpr uint32_t kLargestFrame = 1 << 24;
// An evaluator with so few frames below it may be starting or returning.
constexpr size_t kFramesOfAPrologue = 1;

class Weaver {
 public:
  Weaver(std::span<const uint64_t> native, std::span<const uint64_t> words,
         std::vector<uint64_t>& mixed)
      : native_(native), words_(words), mixed_(mixed) {}

  size_t next_native() const { return next_native_; }
  bool has_frames_left() const {
    return std::ranges::any_of(words_.subspan(next_word_), IsScriptFrame);
  }

  // Says that the frames of this call of the evaluator are missing.
  void MarkUnknown(size_t native) {
    TakeUpTo(native, next_word_);
    mixed_.push_back(kUnknownScriptFrame);
  }

  // The native frames before `native`, and then the script's before `word`.
  void TakeUpTo(size_t native, size_t word) {
    const auto end = std::back_inserter(mixed_);
    std::ranges::copy(native_.first(native).subspan(next_native_), end);
    std::ranges::copy_if(words_.first(word).subspan(next_word_), end, IsScriptFrame);
    next_native_ = native;
    next_word_ = word;
  }

 private:
  const std::span<const uint64_t> native_;
  const std::span<const uint64_t> words_;
  std::vector<uint64_t>& mixed_;
  size_t next_native_ = 0;
  size_t next_word_ = 0;
};

// Frames whose anchor is in no native frame stay with those of the next anchor.
void WeaveByAnchors(Weaver& weaver, const ScriptStack& script, size_t native_depth,
                    std::span<const size_t> evaluators) {
  auto innermost = std::ranges::upper_bound(evaluators, kFramesOfAPrologue);
  const std::span pointers =
      script.stack_pointers.first(std::min(native_depth, script.stack_pointers.size()));
  for (size_t word = 0; word < script.words.size(); ++word) {
    if (IsScriptFrame(script.words[word])) continue;
    const auto anchor = static_cast<uint32_t>(script.words[word]);
    for (size_t frame = weaver.next_native(); frame + 1 < pointers.size(); ++frame) {
      const uint32_t size = pointers[frame + 1] - pointers[frame];
      if (size > kLargestFrame || anchor - pointers[frame] >= size) continue;
      // A call further in belongs to another interpreter on the same thread.
      if (innermost != evaluators.end() && *innermost < frame) weaver.MarkUnknown(*innermost);
      innermost = evaluators.end();
      weaver.TakeUpTo(frame, word);
      break;
    }
  }
}

void WeaveByCount(Weaver& weaver, const ScriptStack& script, std::span<const size_t> evaluators) {
  // The innermost call may have yet to link its frame, or have unlinked it.
  if (!script.is_broken && evaluators.size() == script.words.size() + 1 &&
      evaluators.front() <= kFramesOfAPrologue) {
    evaluators = evaluators.subspan(1);
  }
  for (size_t i = 0; i < std::min(evaluators.size(), script.words.size()); ++i) {
    weaver.TakeUpTo(evaluators[i], i + 1);
  }
  // Python 3.9 cuts its own chain while it throws into a generator.
  if (!script.is_broken && evaluators.size() > script.words.size()) {
    weaver.MarkUnknown(evaluators[script.words.size()]);
  }
}

}  // namespace

bool Interleave(const Interpreter& interpreter, std::span<const uint64_t> native, bool is_complete,
                const ScriptStack& script, std::vector<uint64_t>& mixed) {
  std::vector<size_t> evaluators;
  for (size_t i = 0; i < native.size(); ++i) {
    if (interpreter.IsInEvaluator(native[i])) evaluators.push_back(i);
  }
  mixed.clear();
  if (std::ranges::none_of(script.words, IsScriptFrame)) {
    mixed.assign(native.begin(), native.end());
    if (!evaluators.empty()) {
      mixed.insert(mixed.begin() + static_cast<ptrdiff_t>(evaluators.front()), kUnknownScriptFrame);
    }
    return is_complete;
  }

  Weaver weaver(native, script.words, mixed);
  if (interpreter.has_anchors()) {
    WeaveByAnchors(weaver, script, native.size(), evaluators);
  } else {
    WeaveByCount(weaver, script, evaluators);
  }
  // What is left belongs to the next call of the evaluator, or else beyond a native stack that
  // ends early.
  const bool has_placed_some = !mixed.empty();
  const auto next =
      std::ranges::lower_bound(evaluators, weaver.next_native() + (has_placed_some ? 1 : 0));
  if (weaver.has_frames_left()) {
    const size_t last = is_complete ? weaver.next_native() : native.size();
    weaver.TakeUpTo(next != evaluators.end() ? *next : last, script.words.size());
  }
  if (script.is_broken) return false;
  weaver.TakeUpTo(native.size(), script.words.size());
  return is_complete;
}

}  // namespace profd
